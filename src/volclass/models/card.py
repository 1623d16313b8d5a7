"""A trained model's folder, and the card on which it describes itself."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field, PositiveInt, SerializeAsAny, model_validator

from volclass.core.errors import InputError
from volclass.core.files import content_hash
from volclass.core.records import Arrays, Json, Location, Record, Summary, Table, Text
from volclass.core.settings import Settings
from volclass.learn.settings import SPLITS, GroupedBy, stored_network
from volclass.models import model_family

if TYPE_CHECKING:
    from volclass.learn.held_out import HeldOut

SYNTHETIC_WARNING = (
    "This model was trained on synthetic data. What it says about real files means nothing."
)
# A bootstrap of fewer gives an interval that is far too narrow.
_FEWEST_ITEMS = 15
_SHOWN = ("macro_f1", "accuracy", "ece")
_MOST_LISTED = 20
_ROLES = {"train": "Training folds", "validation": "Validation fold", "test": "Test fold"}

GROUPING = {
    "sample": "Whole samples are held out, so the scores are for samples that a fit never saw.",
    "time": "Whole periods of time are held out, so that repeating events do not inflate a score.",
    "item": (
        "Items were split one by one, for want of three samples or more. Only that score is "
        "known; on a new sample, expect less."
    ),
}
NARROW_INTERVALS = (
    "An interval from three samples or periods or fewer, as one fold usually has, covers only the "
    "draw of items. Another sample or period may well score outside it."
)


class Card(Settings):
    """What a model is, what it was trained on, and how well it does."""

    format: Literal[3] = 3
    kind: str
    model: str
    family: str
    settings: SerializeAsAny[Settings]
    """Of the family's own type."""
    data_set: str
    data_hash: str
    synthetic: bool
    classes: tuple[str, ...]
    items: int
    class_items: dict[str, int] = Field(default_factory=dict)
    grouped_by: GroupedBy
    groups: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """The samples or periods that had each role."""
    caveats: tuple[str, ...] = ()
    seed: int
    temperature: float
    metrics: dict[str, float]
    preprocessing: PositiveInt = 1
    """The version of the steps from a file to the model's input."""
    preprocessor: dict[str, Any] = Field(default_factory=dict)
    """The settings of those steps."""
    features: tuple[str, ...] = ()
    version: int = Field(0, exclude=True)
    """Its number in MLflow's registry, or 0 if this copy is not from there."""

    def __eq__(self, other: object) -> bool:
        """A model is the same whether or not it is registered."""
        return isinstance(other, Card) and self.model_dump() == other.model_dump()

    @model_validator(mode="before")
    @classmethod
    def _read_settings(cls, card: Any) -> Any:
        if isinstance(card, dict) and card.get("format") == 2:
            card = _from_format_2(dict(card))
        match card:
            case {"family": str(family), "settings": dict(settings)}:
                settings = stored_network(settings) if family == "network" else settings
                return card | {"settings": model_family(family).settings_type(**settings)}
        return card

    @property
    def title(self) -> str:
        notes = [f"version {self.version}"] * bool(self.version) + ["synthetic"] * self.synthetic
        return f"{self.model} on {self.data_set}" + f" ({', '.join(notes)})" * bool(notes)

    @property
    def fingerprint(self) -> str:
        """Such as `xgboost-3fa2b1c4`. Its run in MLflow has this as a tag."""
        facts = f"{self.data_hash}{self.temperature}{sorted(self.metrics.items())}"
        return f"{self.model}-{content_hash(facts.encode())[:8]}"

    @property
    def model_version(self) -> str:
        """What a table of results says of the model: its `version`, or else its `fingerprint`."""
        return str(self.version or self.fingerprint)

    def score(self, split: str, metric: str = "macro_f1") -> str:
        """With its 95% confidence interval, as in `0.62 (0.52-0.71)`."""
        if (name := f"{split}_{metric}") not in self.metrics:
            return "-"
        value, low, high = (self.metrics[name + end] for end in ("", "_low", "_high"))
        if (items := self.metrics[f"{split}_items"]) < _FEWEST_ITEMS:
            return f"{value:.2f} (only {items:.0f} items)"
        return f"{value:.2f} ({low:.2f}-{high:.2f})"

    def describe(self, *notes: str) -> str:
        """Markdown: the data, classes, scores and limits."""
        scores = [
            f"| {split}: {meaning} | {' | '.join(self.score(split, m) for m in _SHOWN)} |"
            for split, meaning in SPLITS.items()
            if f"{split}_accuracy" in self.metrics
        ]
        limits = [
            *(self.caveats or [GROUPING[self.grouped_by]]),
            *([] if self.grouped_by == "item" else [NARROW_INTERVALS]),
            "Chance alone gives some calibration error, the more so the fewer the items.",
            "The scores come from fits on part of the data; this model is a refit on all of it.",
            "It gives every item one of its classes. Distrust those that it marks `unfamiliar`.",
            *filter(None, notes),
        ]
        classes = [f"{name} ({count:,})" for name, count in self.class_items.items()]
        backbone = getattr(self.settings, "backbone", "")
        lines = [
            f"# {self.title}\n",
            *([f"**{SYNTHETIC_WARNING}**\n"] if self.synthetic else []),
            f"Trained on {self.items:,} items (data hash `{self.data_hash[:12]}`).",
            *([f"It starts from `{Path(backbone).name}`."] if backbone else []),
            f"Classes: {', '.join(classes)}.\n",
            *(
                f"- {title}: {_listed(self.groups[r])}"
                for r, title in _ROLES.items()
                if self.groups
            ),
            "",
            "| Scored on | Macro-F1 (95% CI) | Accuracy | Calibration error |\n|---|---|---|---|",
            *scores,
            "",
            *(f"- {limit}" for limit in limits),
        ]
        return "\n".join(lines)


class _CardFile(Summary[Card]):
    def read(self, path: Path) -> Card:
        try:
            card, model = super().read(path), ModelFolder(path.parent)
            number = int(model.version) if model.has("version") else 0
            return card.model_copy(update={"version": number})
        except FileNotFoundError:
            problem = f"{path.parent} is not a volclass model: it has no {path.name}."
        except ValueError:
            problem = f"{path} is damaged, or from a newer volclass."
        raise InputError(problem)


class ModelFolder(Record):
    """Its family and its preprocessor add files of their own. The card is written last."""

    card = _CardFile("card.json", Card)
    description = Text("README.md")
    skipped = Text("skipped.txt")
    """In place of all else, why the model was not trained."""
    version = Text("version.txt")
    """Only in the registry's copy, and in exports of that."""
    timing = Json("timing.json")
    """When training `started`, in Unix time, and the `seconds` that it took."""
    curves = Table("curves.parquet")
    """By `step`, a column for each score that was followed during a fit."""
    trials = Table("trials.parquet")
    explanations = Arrays("explanations.npz")
    """Permutation `importance`, and some `items`' `features` and `shap_values`."""
    attention = Arrays("attention.npz")
    """Some `items`, their `labels`, and a transformer's attention `maps`."""
    held_out_path = Location("predictions.parquet")

    def held_out(self) -> "HeldOut":
        from volclass.learn.held_out import HeldOut

        return HeldOut.load(self.held_out_path, self.card.classes)

    @classmethod
    def within(cls, mlflow_model: Path) -> "ModelFolder | None":
        cards = sorted(mlflow_model.glob(f"artifacts/*/{cls.card.name}"))
        return cls(cards[0].parent) if cards else None


def _from_format_2(card: dict[str, Any]) -> dict[str, Any]:
    window, trees, network = (card.pop(key, None) for key in ("window", "xgboost", "network"))
    return card | {
        "format": 3,
        "family": "network" if network else "xgboost",
        "settings": network or trees,
        "preprocessor": {"window": window} if window else {},
        "grouped_by": "item" if card.get("grouped_by") == "grain" else card.get("grouped_by"),
    }


def _listed(names: Sequence[str]) -> str:
    """As code, so that a name stays text in MLflow's Markdown."""
    shown = [f"`{' '.join(name.replace('`', ' ').split())}`" for name in names[:_MOST_LISTED]]
    more = len(names) - len(shown)
    return ", ".join(shown) + f" and {more:,} more" * bool(more)
