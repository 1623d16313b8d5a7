"""Where the results of the expectation suites are kept, and the gate that training waits at."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from volclass.core.files import write_text
from volclass.core.records import Json, Location, Record
from volclass.pipeline.folder import Project

VALIDATION_FOLDER = "data/validation"


class Validation(Record):
    results = Json("results.json")
    """By suite and input, how each rule fared."""
    data_docs = Location("data_docs")
    """Great Expectations' pages on a failure."""


KEPT_IN: ContextVar[Validation | None] = ContextVar("validation", default=None)
"""The record of the stage that is running, if it is one that validates."""


@contextmanager
def keeping_results(project: Project, stage: str, name: str = "") -> Iterator[None]:
    params = project.params
    has_own_stage = name in params.catalogues or name in params.ash
    record = None
    if stage in ("catalogue", "ash_index", "ratings") or (
        stage == "features" and not has_own_stage
    ):
        section = "studies" if stage == "ratings" else "sets"
        (record := Validation(project.root / VALIDATION_FOLDER / section / name)).save(results={})
    token = KEPT_IN.set(record)
    try:
        yield
    finally:
        KEPT_IN.reset(token)


def open_gate(project: Project) -> None:
    """It never differs, so that a change to one input retrains no model of another."""
    write_text("Every input has passed its suite.\n", project.state_dir / "validated")
