"""What a model folder says of itself."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, PositiveInt, ValidationError, model_validator

from volclass.ash import preprocessing as ash_preprocessing
from volclass.core.errors import InputError
from volclass.core.files import write_text
from volclass.core.items import Kind
from volclass.core.settings import Settings
from volclass.learn.settings import UNTONED, VitSettings, XGBoostSettings
from volclass.seismic import preprocessing as seismic_preprocessing
from volclass.seismic.settings import WindowSettings

CARD_FILE = "card.json"
PREDICTIONS_FILE = "predictions.parquet"
TRIALS_FILE = "trials.parquet"
STATION_TERMS_FILE = "station_terms.csv"
SYNTHETIC_WARNING = (
    "This model was trained on synthetic data. What it says about real files means nothing."
)

PREPROCESSING = {"ash": ash_preprocessing.VERSION, "seismic": seismic_preprocessing.VERSION}
"""The newest version for each kind."""

GroupedBy = Literal["sample", "time", "grain"]

_FORMAT_1_NETWORK = {
    "tone": UNTONED,
    "consistency": 0,
    "sample_invariance": 0,
    "damping": 0,
    "patch_dropout": 0,
    "balance": 1,
}


class Card(Settings):
    format: Literal[2] = 2
    kind: Kind
    model: str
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
    features: tuple[str, ...] = ()
    window: WindowSettings | None = None
    xgboost: XGBoostSettings | None = None
    network: VitSettings | None = None

    @model_validator(mode="before")
    @classmethod
    def _upgrade(cls, card: Any) -> Any:
        """Spell out what format 1 had no settings for."""
        match card:
            case {"format": 1, "network": {"augmentation": dict(changes)} as network}:
                changes = {"augmentation": changes | {"quarter_turns": False}}
                return card | {"format": 2, "network": network | _FORMAT_1_NETWORK | changes}
            case {"format": 1}:
                return card | {"format": 2}
        return card

    @model_validator(mode="after")
    def _check_preprocessing(self) -> Self:
        if self.preprocessing > PREPROCESSING[self.kind]:
            raise ValueError("its preprocessing is of a later version")
        return self

    @property
    def title(self) -> str:
        return f"{self.model} on {self.data_set}" + (" (synthetic)" if self.synthetic else "")

    def feature_positions(self, measured: Sequence[str]) -> list[int]:
        """Where the model's features lie among those `measured`."""
        if unknown := set(self.features) - set(measured):
            raise InputError(
                f"{self.title} needs the feature {min(unknown)}, which is not measured."
            )
        return [measured.index(name) for name in self.features]

    def save(self, folder: Path) -> None:
        write_text(self.model_dump_json(indent=2, exclude_none=True) + "\n", folder / CARD_FILE)

    @classmethod
    def load(cls, folder: Path) -> "Card":
        try:
            return cls.model_validate_json((folder / CARD_FILE).read_bytes())
        except FileNotFoundError:
            raise InputError(f"{folder} is not a volclass model: it has no {CARD_FILE}.") from None
        except ValidationError:
            raise InputError(
                f"{folder / CARD_FILE} is damaged, or from a newer volclass."
            ) from None
