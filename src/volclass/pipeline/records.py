"""What passes between stages. Each record is one stage's output, and names its files once."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from volclass.core.records import Array, Json, Location, Record, Summary, Table, Text
from volclass.core.settings import Settings
from volclass.learn.settings import GroupedBy
from volclass.pipeline.folder import Project

if TYPE_CHECKING:
    from volclass.core.items import Preprocessor
    from volclass.labels.ratings import Ratings
    from volclass.learn.examples import Examples
    from volclass.learn.predictions import Predictions

OUTPUT_FOLDERS = (
    "data/sets",
    "data/studies",
    "data/labels",
    "data/classified",
    "models",
    "reports",
)
_ITEM = ["item"]
_RATED = ["batch", "event"]
_OF_STUDY = [*_RATED, "rater", "class", "selection", "icc_type", "rater_concern"]


class _Output(Record):
    place: ClassVar[str]

    @classmethod
    def of(cls, project: Project, name: str = "") -> Self:
        return cls(project.root / cls.place.format(name))


class Downloads(_Output):
    place = "data/sets/{}/fdsn"
    events = Table("events.csv")
    stations = Table("stations.csv")
    waveforms = Table("waveforms.csv")


class CheckedCatalogue(_Output):
    place = "data/sets/{}/catalogue"
    events = Table("events.parquet")
    """Those at the volcano, oldest first."""
    stations = Table("stations.parquet")


class CutWindows(_Output):
    place = "data/sets/{}/windows"
    attempts = Table("attempts.parquet")
    """Each channel tried, the nearest first, with its `fault` or its `day` and `row`."""
    days_folder = Location("days")
    """The samples and outlines, in a file for each day."""
    samples = Array("windows.npy")
    """Where 0.2 kept every window."""
    left_out = Table("left_out.csv", ["event"], ["reason", "detail"])
    uptime = Table("uptime.parquet")
    spans = Table("spans.parquet")
    """When each channel that was tried has waveforms."""


class PictureIndex(_Output):
    place = "data/sets/{}/index"
    items = Table("index.parquet", _ITEM)
    shares = Table("shares.parquet", _ITEM)


class _WithPreprocessor(_Output):
    preprocessor_folder = Location("preprocessor")

    def save_preprocessor(self, preprocessor: "Preprocessor") -> None:
        self.preprocessor_folder.mkdir(parents=True, exist_ok=True)
        preprocessor.save(self.preprocessor_folder)


class Measurements(_WithPreprocessor):
    """A data set's usable items. With the preprocessor here, any change to it reaches the split."""

    place = "data/sets/{}/features"
    items = Table("items.parquet", _ITEM)
    """Each one's `content` hash and own `label`, and any `sample`, `grain` or `time`."""
    features = Table("features.parquet", _ITEM)
    left_out = Table("left_out.parquet", _ITEM)
    shares = Table("shares.parquet", _ITEM)
    """By class, where an item's own label is divided. Not every data set has them."""
    perceptual_hashes = Table("perceptual_hashes.parquet", _ITEM)
    """Of pictures, to find their copies by."""
    by_channel = Table("by_channel.parquet", ["event", "channel"])
    """Of earthquakes: each window's features and `weight`, before any correction."""
    station_terms = Table("station_terms.csv", ["channel"])
    listed_left_out = Table("left_out.csv", _ITEM, ["reason"])


class ProposedBatches(_Output):
    place = "data/sets/{}/batches"
    batches = Table("batches.csv", text=[*_RATED, "stratum"])


class _WithRatings(_Output):
    ratings_path = Location("ratings.parquet")

    def ratings(self) -> "Ratings":
        from volclass.labels.ratings import Ratings

        return Ratings.load(self.ratings_path)


class CheckedRatings(_WithRatings):
    place = "data/studies/{}/ratings"


class Agreement(_Output):
    place = "data/studies/{}/agreement"
    table = Table("agreement.csv", text=_OF_STUDY)
    classical = Table("classical.csv", text=_OF_STUDY)
    raters = Table("raters.csv", text=_OF_STUDY)
    without_flagged = Table("without_flagged.csv", text=_OF_STUDY)


class SoftLabels(_WithRatings):
    """The ratings are here too, since each fit makes its labels again."""

    place = "data/labels/{}"
    labels = Table("soft_labels.csv", _RATED)
    weighted = Table("weighted.csv", _RATED)
    paper = Table("paper.csv", _RATED)
    details = Table("details.csv", _RATED, _OF_STUDY)

    @classmethod
    def of(cls, project: Project, name: str = "") -> Self:
        """Filed under the data set that the study rates, so that no other set depends on it."""
        return super().of(project, f"{project.params.ratings[name].rates}/{name}")


class SplitSummary(Settings):
    synthetic: bool
    notes: tuple[str, ...]
    obstacle: str = ""
    """Why nothing can be trained, if that is so."""
    grouped_by: GroupedBy = "item"
    data_hash: str = ""


class Split(_WithPreprocessor):
    """All that training reads. It owes nothing to unlabelled items, so they retrain no model."""

    place = "data/sets/{}/split"
    summary = Summary("summary.json", SplitSummary)
    items = Table("items.parquet", _ITEM)
    targets = Table("targets.parquet", _ITEM)
    truth = Table("truth.parquet", _ITEM)
    features = Table("features.parquet", _ITEM)
    label_sources_folder = Location("label_sources")
    verdicts = Table("verdicts.parquet")
    """The `label` that people gave each `name`, usable or not, and any `time_s` to find it by."""

    def examples(self) -> "Examples":
        """In the order of `features`, and able to label any of their rows without the others."""
        from volclass.learn.examples import Examples

        ids = self.features.index
        targets, truth = (of.loc[ids].reset_index(drop=True) for of in (self.targets, self.truth))
        examples = Examples(self.items.loc[ids].reset_index(), targets, truth)
        if not self.label_sources_folder.exists():
            return examples

        from volclass.labels.sources import LabelSources

        sources = LabelSources.load(self.label_sources_folder)
        # Each candidate is fitted and calibrated on the same few sets of rows.
        made = cache(lambda *rows: sources.labels(ids[list(rows)]))
        return replace(examples, relabel=lambda rows: made(*rows.tolist()))


class Figures(_Output):
    place = "data/sets/{}/figures"
    suspects = Table("suspect_labels.csv", text=["item", "label", "predicted"])

    def of_model(self, model: str) -> "ModelFigures":
        return ModelFigures(self.folder / model)


class ModelFigures(Record):
    captions = Json("captions.json")

    def picture(self, key: str) -> Path:
        """Beside it are a PDF and, for most, a CSV file of its numbers."""
        return self.folder / f"{key}.png"


class ComparisonSummary(Settings):
    obstacle: str = ""
    items: int = 0
    searched_items: int = 0
    search_unit: GroupedBy = "item"
    classes: tuple[str, ...] = ()


class AlgorithmComparison(_Output):
    place = "data/sets/{}/comparison"
    summary = Summary("summary.json", ComparisonSummary)
    trials = Table("trials.parquet")
    results = Table("results.csv", text=["algorithm", "strategy", "params"])
    repeats = Table("repeats.parquet")
    repeat_means = Table("repeats.csv", text=["algorithm", "unit"])
    best_xgboost = Text("xgboost.yaml")


class TrialSummary(Settings):
    obstacle: str = ""
    """Why there is no trial, if that is so."""
    items: int = 0
    audited: int = 0
    votes_per_item: float = 0
    folds: int = 0
    grouped_by: GroupedBy = "item"
    resampled: GroupedBy = "item"
    distinct: int = 0
    """How many of the items are left once duplicates count as one."""


class LabelTrial(_Output):
    place = "data/studies/{}/label_trial"
    summary = Summary("summary.json", TrialSummary)
    scores = Table("scores.csv", text=["reference", "calibration", "arm", "metric"])


class ClassifiedCatalogue(_Output):
    place = "data/classified/{}"
    note = Text("note.txt")
    events = Table("events.csv")
    """Every event, with its measurements and any `predictions`, for people and their scripts."""
    counts = Table("counts.csv", text=["start", "end", "class", "model_version"])
    """The events of each class in each bin of time, with the interval of their true number."""
    confusions = Array("confusions.npy")
    model = Text("model.txt")
    """The title of the model that gave the `predictions`."""
    probabilities = Table("probabilities.parquet", _ITEM)
    flags = Table("flags.parquet", _ITEM)
    quakeml_path = Location("events.xml")

    def predictions(self) -> "Predictions | None":
        from volclass.learn.predictions import Predictions

        return Predictions(self.probabilities, self.flags) if self.has("flags") else None


class Reports(_Output):
    place = "reports"
    page = Text("report.html")
    metrics = Json("metrics.json")
    champions = Json("champions.json")
    """Each kind's champion: its `version`, `hash` and `card`."""
    verdicts = Json("verdicts.json")
    """Why each kind's best model is not the champion, where it is not."""
    briefings_folder = Location("briefings")
    figures_folder = Location("figures")
    """Every figure as a PDF, and its numbers and the chief tables as CSV."""
    plots_folder = Location("plots")
    """The tables that `dvc plots` draws."""

    def briefing(self, catalogue: str) -> Path:
        return self.briefings_folder / f"{catalogue}.html"

    def published(self, field: str) -> dict[str, Any]:
        """The `champions` or `verdicts`; none before the first run."""
        return dict(getattr(self, field)) if self.has(field) else {}
