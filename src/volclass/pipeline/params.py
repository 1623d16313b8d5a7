"""The whole of `params.yaml`, typed."""

import difflib
from collections import Counter
from collections.abc import Collection, Iterable
from datetime import date
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    StringConstraints,
    ValidationError,
    field_validator,
    model_validator,
)
from ruamel.yaml import YAML, YAMLError

from volclass.ash.settings import BitDepth, ComponentrySettings, Preprocessing
from volclass.core.errors import InputError
from volclass.core.settings import Settings
from volclass.labels.settings import METHOD, REMOVED_METHOD, TEMPERATURE, Method
from volclass.learn.settings import UNNORMALISED, ComparisonSettings, VitSettings, XGBoostSettings
from volclass.seismic.settings import StationSettings, SubsetSettings, WindowSettings

CatalogueColumn = Literal[
    "event",
    "time",
    "date",
    "latitude",
    "longitude",
    "depth_km",
    "depth_m",
    "magnitude",
    "label",
    "type",
    "status",
]
# GeoNet keeps its last week on a host of its own.
_RECENT_SERVICES = {"service.geonet.org.nz": "https://service-nrt.geonet.org.nz"}
NO_DATA_SET = "none"
DATA_SET_SECTIONS = ("catalogues", "labelled_waveforms", "ash", "datasets")
_BUILT_IN_MODELS = {
    "xgboost": ("xgboost", "xgboost"),
    "vit": ("network", "vit"),
    "spectrogram": ("network", "spectrogram.network"),
}
"""Each one's family, and the key of its settings."""
Draws = Annotated[int, Field(ge=100, le=100_000)]
# A spectrogram has no lamp to correct for, and its axes cannot be swapped.
_SPECTROGRAM = {
    "colour_normalisation": UNNORMALISED,
    "pooling": "depths",
    "sample_invariance": 0,
    "logit_norm_scaling": 0,
    "balance": 1,
}
_UPRIGHT = {"quarter_turns": False, "flips": False}
# A name becomes part of a folder, a stage's name, a command and a dotted parameter path.
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$")]


class CatalogueSet(Settings):
    catalogue: Path
    stations: Path
    waveforms: Path
    subset: SubsetSettings
    columns: dict[CatalogueColumn, str] = {}  # noqa: RUF012
    """The catalogue's heading for each column that is not recognised, and for `label`."""
    classes: dict[str, str] = {}  # noqa: RUF012
    """The class that each code in `label` stands for. If given, other codes are unlabelled."""
    timezone: str | None = None
    """The zone of times that name none, such as America/Bogota or UTC-5. Unset, they are UTC."""
    channels: tuple[str, ...] = ()
    """The channels to measure, such as HH1 or REF.EH?. By default, the vertical ones."""
    nearest: StationSettings = StationSettings()
    window: WindowSettings = WindowSettings()

    @property
    def inputs(self) -> tuple[Path, ...]:
        return self.catalogue, self.stations, self.waveforms


class WaveformSet(Settings):
    path: Path
    channels: tuple[str, ...] = ()
    """As for a catalogue. Dips and responses come from a `stations.xml` in the folder."""
    window: WindowSettings = WindowSettings()

    @property
    def inputs(self) -> tuple[Path, ...]:
        return (self.path,)


class AshSet(Settings):
    path: Path
    added: tuple[Path, ...] = ()
    """Folders of doubtful grains that `ash classify` added. Their content never changes."""
    componentry: ComponentrySettings = ComponentrySettings()
    bit_depth: BitDepth | None = None
    """Of pictures stored in 16 bits. Models that are trained on the set keep it."""

    @property
    def preprocessing(self) -> Preprocessing:
        return Preprocessing(bit_depth=self.bit_depth)

    @property
    def inputs(self) -> tuple[Path, ...]:
        return (self.path, *self.added)


def _without_login(url: str) -> str:
    if "@" in url:
        raise ValueError("a login does not belong here, where Git keeps it. Put it in ~/.netrc")
    return url


ServiceUrl = Annotated[
    str, StringConstraints(pattern=r"^https?://[^/\s]+"), AfterValidator(_without_login)
]


class EventQuery(Settings):
    service: ServiceUrl
    start: date
    end: date | None = None
    """Without one, every run asks again for the events up to that moment."""


class StationQuery(Settings):
    service: ServiceUrl
    network: str = "*"


class WaveformQuery(Settings):
    service: ServiceUrl
    windows_per_request: PositiveInt = 60
    recent_service: ServiceUrl | None = None
    """Where the last week's waveforms are, if `service` lacks them. GeoNet's is known."""

    @property
    def address(self) -> str:
        return self.service.partition("://")[2].rstrip("/")

    @property
    def last_week(self) -> str:
        return self.recent_service or _RECENT_SERVICES.get(self.address.lower(), self.service)


class DownloadParams(Settings):
    """FDSN queries, each named after the catalogue that it feeds."""

    events: dict[str, EventQuery]
    stations: dict[str, StationQuery]
    waveforms: dict[str, WaveformQuery]


class Study(Settings):
    path: Path
    scale: tuple[float, float] = (-1, 1)
    rates: str = NO_DATA_SET
    exclude_raters: tuple[Annotated[str, Field(coerce_numbers_to_str=True)], ...] = ()

    @property
    def inputs(self) -> tuple[Path, ...]:
        return (self.path,)

    @field_validator("scale")
    @classmethod
    def _check_order(cls, scale: tuple[float, float]) -> tuple[float, float]:
        if scale[0] >= scale[1]:
            raise ValueError("the low end must come first")
        return scale


class AgreementParams(Settings):
    bootstrap_draws: Draws = 2000


class SoftLabelParams(Settings):
    method: Method = METHOD
    temperature: PositiveFloat = TEMPERATURE
    rater_draws: Draws = 500

    @field_validator("method", mode="before")
    @classmethod
    def _check_not_removed(cls, method: object) -> object:
        if method == REMOVED_METHOD:
            raise ValueError(f"{method} was removed. Run `volclass init --update` to use {METHOD}")
        return method


class BatchParams(Settings):
    count: PositiveInt = 8
    size: PositiveInt = 10


class SplitParams(Settings):
    folds: int = Field(5, ge=3)


class SpectrogramParams(Settings):
    sets: tuple[str, ...]
    network: VitSettings

    @field_validator("network", mode="before")
    @classmethod
    def _fill_own_defaults(cls, network: Any) -> Any:
        if not isinstance(network, dict):
            return network
        changes = network.get("augmentation", {})
        upright = _UPRIGHT | changes if isinstance(changes, dict) else changes
        return _SPECTROGRAM | network | {"augmentation": upright}

    @field_validator("network")
    @classmethod
    def _check_pictures_alone(cls, network: VitSettings) -> VitSettings:
        if network.features:
            raise ValueError("features is for ash alone")
        return network


class PublishParams(Settings):
    tolerance: NonNegativeFloat = 0.02


class ComparisonParams(ComparisonSettings):
    sets: tuple[str, ...]


class LabelTrialParams(Settings):
    studies: tuple[str, ...]
    lone_raters: PositiveInt = 3


class OtherSet(Settings):
    """A data set of a type that has no section of its own."""

    type: str
    path: Path
    options: dict[str, Any] = {}  # noqa: RUF012

    @property
    def inputs(self) -> tuple[Path, ...]:
        return (self.path,)


class OtherModel(Settings):
    """One more model to train on a data set."""

    family: str
    set: str
    settings: dict[str, Any] = {}  # noqa: RUF012


DataSet = CatalogueSet | WaveformSet | AshSet | OtherSet


class DemoParams(Settings):
    events: int = Field(240, ge=30)
    particles: int = Field(240, ge=24)


class Params(Settings):
    seed: NonNegativeInt
    demo: dict[Name, DemoParams]
    catalogues: dict[Name, CatalogueSet]
    downloads: DownloadParams
    labelled_waveforms: dict[Name, WaveformSet]
    ash: dict[Name, AshSet]
    datasets: dict[Name, OtherSet]
    ratings: dict[Name, Study]
    batches: BatchParams
    agreement: AgreementParams
    soft_labels: SoftLabelParams
    split: SplitParams
    xgboost: XGBoostSettings
    vit: VitSettings
    spectrogram: SpectrogramParams
    models: dict[Name, OtherModel]
    comparison: ComparisonParams
    label_trial: LabelTrialParams
    publish: PublishParams

    @property
    def data_sets(self) -> dict[str, DataSet]:
        return {**self.event_sets, **self.ash, **self.datasets}

    def type_of(self, name: str) -> str:
        """A data set's section, or the type that it names."""
        if name in self.datasets:
            return self.datasets[name].type
        return next(key for key in DATA_SET_SECTIONS if name in getattr(self, key))

    def trained_on(self, name: str) -> list[str]:
        """The models that are trained on a data set."""
        built_in = {
            "xgboost": True,
            "vit": name in self.ash,
            "spectrogram": name in self.spectrogram.sets,
        }
        others = (model for model, entry in self.models.items() if entry.set == name)
        return [*filter(built_in.get, built_in), *others]

    def plan_of(self, model: str) -> tuple[str, Any]:
        """A model's family and settings."""
        if model in self.models:
            return self.models[model].family, self.models[model].settings
        family, key = _BUILT_IN_MODELS[model]
        return family, attrgetter(key)(self)

    @property
    def event_sets(self) -> dict[str, CatalogueSet | WaveformSet]:
        return {**self.catalogues, **self.labelled_waveforms}

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        names = Counter(
            [NO_DATA_SET, *self.catalogues, *self.labelled_waveforms, *self.ash, *self.datasets]
        )
        name, uses = names.most_common(1)[0]
        if uses > 1:
            raise ValueError(f"the name {name} is taken; each data set needs its own")
        if taken := set(self.models) & set(_BUILT_IN_MODELS):
            raise ValueError(f"the name {min(taken)} is taken; each model needs its own")
        references: list[tuple[str, Iterable[str], Collection[str]]] = [
            *((f"ratings.{name}.rates", [s.rates], names) for name, s in self.ratings.items()),
            *((f"downloads.{kind}", queries, self.catalogues) for kind, queries in self.downloads),
            *((f"models.{name}.set", [m.set], self.data_sets) for name, m in self.models.items()),
            ("spectrogram.sets", self.spectrogram.sets, self.event_sets),
            ("comparison.sets", self.comparison.sets, self.data_sets),
            ("label_trial.studies", self.label_trial.studies, self.ratings),
        ]
        for key, used, known in references:
            if unknown := set(used) - set(known):
                raise ValueError(
                    f"{key} names {min(unknown)}, which is not among [{', '.join(known)}]"
                )
        return self


def read_params(path: Path) -> Any:
    """Read it as DVC does, in YAML 1.2, where 1e-4 is a number and a repeated key an error."""
    try:
        return YAML(typ="safe").load(path)
    except YAMLError as error:
        raise InputError(f"params.yaml is not valid YAML: {error}") from None


def load_params(path: Path) -> Params:
    try:
        return Params.model_validate(read_params(path))
    except ValidationError as error:
        raise InputError("\n".join(f"params.yaml: {_explain(e)}" for e in error.errors())) from None


def _explain(problem: Any) -> str:
    key = ".".join(map(str, problem["loc"]))
    if (problem["type"], key) in {("missing", "datasets"), ("missing", "models")}:
        return f"{key} is missing. Run `volclass init --update`."
    if problem["type"] != "extra_forbidden":
        return f"{key}: {problem['msg'].removeprefix('Value error, ')}.".removeprefix(": ")
    schema = Params.model_json_schema()
    known = {name for part in [schema, *schema["$defs"].values()] for name in part["properties"]}
    close = difflib.get_close_matches(str(problem["loc"][-1]), known - {problem["loc"][-1]}, n=1)
    return f"{key} is not a parameter." + (f" Did you mean {close[0]}?" if close else "")
