"""Classifying what has arrived since the last time, each item once, without Prefect."""

from pathlib import Path

from volclass.pipeline.folder import Project
from volclass.project.inbox import classify_new_files, record_new_events


def classify_arrivals(
    scans: Path | str | None = None,
    events: Path | str | None = None,
    project: Path | str | None = None,
) -> dict[str, int]:
    """Classify the new files in two folders into `results/`, and count them by kind.

    A file is known by its content, so a copy or a new name is not classified again. Files wait
    until there is a champion, and real files until there is one trained on real data.

    Parameters
    ----------
    scans, events
        By default the project's `inbox/scans` and `inbox/events`.

    Examples
    --------
    >>> classify_arrivals(project="demo")
    {'ash': 0, 'seismic': 0}
    """
    found = Project.find(project)
    return classify_new_files(found, found.inbox("scans", scans), found.inbox("events", events))


def record_catalogues(project: Path | str | None = None) -> int:
    """Add newly classified events to `results/catalogue_events.csv`, and count them.

    Examples
    --------
    >>> record_catalogues("demo")
    0
    """
    return record_new_events(Project.find(project))
