"""The whole of `params.yaml`."""

import difflib
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, NonNegativeInt, StringConstraints, ValidationError, model_validator
from ruamel.yaml import YAML, YAMLError

from volclass.core.errors import InputError
from volclass.core.settings import Settings
from volclass.learn.settings import VitSettings, XGBoostSettings
from volclass.pipeline.params.ash import AshSet
from volclass.pipeline.params.batches import BatchParams
from volclass.pipeline.params.catalogue import CatalogueSet, WaveformSet
from volclass.pipeline.params.downloads import DownloadParams
from volclass.pipeline.params.ratings import NO_DATA_SET, AgreementParams, SoftLabelParams, Study
from volclass.pipeline.params.training import PublishParams, SpectrogramParams, SplitParams
from volclass.pipeline.params.trials import ComparisonParams, LabelTrialParams

# A name becomes part of a folder, a stage's name, a command and a dotted parameter path.
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$")]
DataSet = CatalogueSet | WaveformSet | AshSet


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
    ratings: dict[Name, Study]
    batches: BatchParams
    agreement: AgreementParams
    soft_labels: SoftLabelParams
    split: SplitParams
    xgboost: XGBoostSettings
    vit: VitSettings
    spectrogram: SpectrogramParams
    comparison: ComparisonParams
    label_trial: LabelTrialParams
    publish: PublishParams

    @property
    def data_sets(self) -> dict[str, DataSet]:
        return {**self.event_sets, **self.ash}

    @property
    def event_sets(self) -> dict[str, CatalogueSet | WaveformSet]:
        return {**self.catalogues, **self.labelled_waveforms}

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        names = Counter([NO_DATA_SET, *self.catalogues, *self.labelled_waveforms, *self.ash])
        name, uses = names.most_common(1)[0]
        if uses > 1:
            raise ValueError(f"the name {name} is taken; each data set needs its own")
        references: list[tuple[str, Iterable[str], Collection[str]]] = [
            *((f"ratings.{name}.rates", [s.rates], names) for name, s in self.ratings.items()),
            *((f"downloads.{kind}", queries, self.catalogues) for kind, queries in self.downloads),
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
    if problem["type"] != "extra_forbidden":
        return f"{key}: {problem['msg'].removeprefix('Value error, ')}.".removeprefix(": ")
    schema = Params.model_json_schema()
    known = {name for part in [schema, *schema["$defs"].values()] for name in part["properties"]}
    close = difflib.get_close_matches(str(problem["loc"][-1]), known - {problem["loc"][-1]}, n=1)
    return f"{key} is not a parameter." + (f" Did you mean {close[0]}?" if close else "")
