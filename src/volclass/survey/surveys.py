"""`survey/<data set>/`: what people made, which no stage ever writes."""

import logging
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import pandas as pd

from volclass.core.errors import InputError
from volclass.datasets import open_dataset
from volclass.datasets.dataset import Dataset
from volclass.pipeline.folder import Project
from volclass.pipeline.params import BatchParams
from volclass.survey.answers import batch_fill, rated_classes
from volclass.survey.database import Store, batch_sizes, open_store
from volclass.survey.questionnaire import Questionnaire, read_questionnaire, write_questionnaire

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Survey:
    """A data set's questionnaire or its quick mode. Each has its own store and study."""

    project: Project
    name: str
    quick: bool = False

    @classmethod
    def find(cls, start: Path | str | None, data_set: str | None, quick: bool) -> Self:
        return cls(project := Project.find(start), choose_data_set(project, data_set), quick)

    @cached_property
    def dataset(self) -> Dataset:
        return open_dataset(self.project, self.name)

    @property
    def synthetic(self) -> bool:
        return self.project.set_is_synthetic(self.name)

    @property
    def store_path(self) -> Path:
        return self._folder / ("quick.sqlite" if self.quick else "answers.sqlite")

    @property
    def key_path(self) -> Path:
        """What the gallery's secret links are made from."""
        return self._folder / "quick.key"

    @property
    def study(self) -> str:
        return f"{self.name}-{'quick' if self.quick else 'survey'}"

    @property
    def command(self) -> str:
        return f"volclass survey serve {self.name}{' --quick' * self.quick}"

    @property
    def _folder(self) -> Path:
        return self.project.root / "survey" / self.name

    def usual_round(self, uncertain: bool = False) -> BatchParams:
        if not self.quick:
            return self.project.params.batches
        # The 400 least sure of a few hundred items would be all of them.
        return BatchParams(count=1, size=50 if uncertain else 400)

    def open(self) -> closing[Store]:
        return closing(open_store(self.store_path))

    def has_begun(self) -> bool:
        if not self.store_path.is_file():
            return False
        with self.open() as store:
            return bool(batch_sizes(store))

    def fill(self, store: Store) -> pd.DataFrame:
        """How full each batch is."""
        fill = batch_fill(store, "q" if self.quick else "b")
        return fill.assign(study=self.study)[["study", *fill]]

    def questionnaire(self, store: Store) -> Questionnaire:
        """The organiser's texts and classes, written on first use."""
        path = self._folder / "questionnaire.yaml"
        if not path.exists():
            labels = sorted(set(self.dataset.items()["label"]) - {""})
            write_questionnaire(path, self.dataset.kind, labels, self.dataset.detected)
            log.info(f"Wrote {path.relative_to(self.project.root)}. Edit its texts and classes.")
        return read_questionnaire(path, rated_classes(store))


def begun_surveys(project: Project) -> list[Survey]:
    both = (Survey(project, name, q) for name in project.params.data_sets for q in (False, True))
    return [survey for survey in both if survey.has_begun()]


def choose_data_set(project: Project, name: str | None) -> str:
    """`name`, or the one data set that has a survey, or is a catalogue, or exists at all."""
    params = project.params
    if not params.data_sets:
        raise InputError("This project has no catalogue, waveforms or ash to put to raters.")
    begun = sorted({survey.name for survey in begun_surveys(project)})
    candidates = [name] if name else begun or [*params.catalogues] or [*params.data_sets]
    if len(candidates) > 1 or candidates[0] not in params.data_sets:
        problem = f"There is no data set {name}. " if name else ""
        raise InputError(f"{problem}Name one of the data sets: {', '.join(params.data_sets)}.")
    return candidates[0]
