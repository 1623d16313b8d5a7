"""The whole of `params.yaml`, typed."""

# ruff: noqa: RUF012

import difflib
from collections import Counter
from collections.abc import Collection, Iterable
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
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

from volclass.core.errors import InputError
from volclass.core.settings import Settings
from volclass.labels.settings import METHOD, REMOVED_METHOD, TEMPERATURE, Method
from volclass.learn.settings import (
    UNNORMALISED,
    ComparisonSettings,
    Grid,
    LinearSettings,
    VitSettings,
    XGBoostSettings,
)
from volclass.pipeline.input_params import (
    NO_DATA_SET,
    AshSet,
    CatalogueSet,
    DataSet,
    DownloadParams,
    OtherSet,
    Study,
    WaveformSet,
)

DATA_SET_SECTIONS = ("catalogues", "labelled_waveforms", "ash", "datasets")
_BUILT_IN_MODELS = {
    "linear": ("linear", "linear"),
    "xgboost": ("xgboost", "xgboost"),
    "vit": ("network", "vit"),
    "frozen": ("network", "frozen_vit"),
    "spectrogram": ("network", "spectrogram.network"),
    "average": ("average", ""),
}
"""Each one's family, and the key of its settings, if it has any."""
Draws = Annotated[int, Field(ge=100, le=100_000)]
# A spectrogram has no lamp to correct for, and its axes cannot be swapped.
_SPECTROGRAM = {
    "colour_normalisation": UNNORMALISED,
    "pooling": "depths",
    "int8": False,
    "sample_invariance": 0,
    "logit_norm_scaling": 0,
    "balance": 1,
}
_UPRIGHT = {"quarter_turns": False, "flips": False}
# A name becomes part of a folder, a stage's name, a command and a dotted parameter path.
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$")]


class AgreementParams(Settings):
    bootstrap_draws: Draws = 2000
    """Bootstrap draws for the confidence intervals of the ICC."""


class SoftLabelParams(Settings):
    method: Method = METHOD
    """`weighted` gives reliable raters more weight; `paper` is the published method."""
    temperature: PositiveFloat = TEMPERATURE
    """Lower gives sharper labels. At 0.3, `weighted` keeps the sharpness that it fitted."""
    rater_draws: Draws = 500
    """How many times the raters are resampled, for each label's uncertainty."""

    @field_validator("method", mode="before")
    @classmethod
    def _check_not_removed(cls, method: object) -> object:
        if method == REMOVED_METHOD:
            raise ValueError(f"{method} was removed. Run `volclass init --update` to use {METHOD}")
        return method


class BatchParams(Settings):
    count: PositiveInt = 8
    """How many batches are proposed."""
    size: PositiveInt = 10
    """The items in each batch."""


class SplitParams(Settings):
    folds: int = Field(5, ge=3)
    """The number of folds. One is for validation, one for testing and the rest for training."""


class SpectrogramParams(Settings):
    sets: tuple[str, ...]
    """The earthquake data sets to train it on."""
    network: VitSettings
    """As for `vit`. Its own defaults are no colour normalisation, turns, flips or `int8`,
    `pooling: depths`, `balance: 1`, and 0 for `sample_invariance` and `logit_norm_scaling`."""

    @field_validator("network", mode="before")
    @classmethod
    def _fill_own_defaults(cls, network: Any) -> Any:
        if not isinstance(network, dict):
            return network
        changes = network.get("augmentation", {})
        upright = _UPRIGHT | changes if isinstance(changes, dict) else changes
        return _SPECTROGRAM | network | {"augmentation": upright}


class PublishParams(Settings):
    tolerance: NonNegativeFloat = 0.02
    """How far a new champion's macro-F1 may lie below that of the best earlier champion."""


class ComparisonParams(ComparisonSettings):
    sets: tuple[str, ...]
    """The data sets on which to compare the algorithms."""


class LabelTrialParams(Settings):
    studies: tuple[str, ...]
    """The studies, by their names under `ratings`, whose labels are tried."""
    lone_raters: PositiveInt = 3
    """How many random choices of a single rater are trained on. Their scores are averaged."""


class OtherModel(Settings):
    """One more model to train on a data set."""

    family: str
    """`linear`, `xgboost`, `network`, or another name in `volclass.models.FAMILIES`."""
    set: str
    """The data set to train it on."""
    settings: dict[str, Any] = {}
    """The family's settings, such as the keys of `xgboost` or `vit`."""


class DemoParams(Settings):
    events: int = Field(240, ge=30)
    """How many synthetic earthquakes to generate at the volcano."""
    particles: int = Field(240, ge=24)
    """How many synthetic ash pictures to generate."""


class Params(Settings):
    """A relative path starts at the project's folder. An empty mapping switches its part off."""

    seed: NonNegativeInt
    """Seeds every random draw. The same seed and data give the same scores on one machine."""
    demo: dict[Name, DemoParams]
    """Synthetic inputs to generate."""
    catalogues: dict[Name, CatalogueSet]
    """Earthquake catalogues, each with its stations and continuous waveforms."""
    downloads: DownloadParams
    """FDSN queries that supply a catalogue's files."""
    labelled_waveforms: dict[Name, WaveformSet]
    """Folders of labelled event files."""
    ash: dict[Name, AshSet]
    """Sets of ash pictures."""
    datasets: dict[Name, OtherSet]
    """Data sets of any type that you have added to volclass."""
    ratings: dict[Name, Study]
    """Studies, each a file of raters' scores or votes."""
    batches: BatchParams
    """The batches of items that are proposed to raters."""
    agreement: AgreementParams
    """How agreement between raters is measured."""
    soft_labels: SoftLabelParams
    """How ratings become a probability for each class."""
    split: SplitParams
    """How labelled items are divided for training and scoring."""
    linear: LinearSettings
    """Logistic regression, trained on the features of every data set."""
    xgboost: XGBoostSettings
    """Gradient-boosted trees, trained on the features of every data set."""
    vit: VitSettings
    """A pretrained image network, trained on every ash data set."""
    spectrogram: SpectrogramParams
    """A pretrained image network, trained on the spectrograms of earthquakes."""
    models: dict[Name, OtherModel]
    """Further models to train, of any family."""
    comparison: ComparisonParams
    """A comparison of five algorithms on the features. Off until `sets` names one."""
    label_trial: LabelTrialParams
    """A comparison of training on soft and on hard labels. Off until `studies` names one."""
    publish: PublishParams
    """When a new model replaces the champion."""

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
        others = (model for model, entry in self.models.items() if entry.set == name)
        rival = ["frozen"] if name in self.ash and self.vit.epochs else []
        return [*self.averaged_on(name), *rival, "average", *others]

    def averaged_on(self, name: str) -> list[str]:
        """The models of which a data set's `average` is made."""
        built_in = {
            "linear": True,
            "xgboost": True,
            "vit": name in self.ash,
            "spectrogram": name in self.spectrogram.sets,
        }
        return list(filter(built_in.get, built_in))

    @property
    def frozen_vit(self) -> VitSettings:
        """What a fine-tuned `vit` has to beat."""
        return self.vit.model_copy(update={"epochs": 0, "linear_probe": True, "grid": Grid()})

    def plan_of(self, model: str) -> tuple[str, Any]:
        """A model's family and settings."""
        if model in self.models:
            return self.models[model].family, self.models[model].settings
        family, key = _BUILT_IN_MODELS[model]
        return family, attrgetter(key)(self) if key else {}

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
        if made := [name for name, model in self.models.items() if model.family == "average"]:
            raise ValueError(f"models.{made[0]} is not needed; every data set has an average")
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
    if problem["type"] == "missing" and key in ("datasets", "models", "linear"):
        return f"{key} is missing. Run `volclass init --update`."
    if problem["type"] != "extra_forbidden":
        return f"{key}: {problem['msg'].removeprefix('Value error, ')}.".removeprefix(": ")
    schema = Params.model_json_schema()
    known = {name for part in [schema, *schema["$defs"].values()] for name in part["properties"]}
    close = difflib.get_close_matches(str(problem["loc"][-1]), known - {problem["loc"][-1]}, n=1)
    return f"{key} is not a parameter." + (f" Did you mean {close[0]}?" if close else "")
