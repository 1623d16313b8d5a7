"""Classifying what has arrived since the last time, each item once, without Prefect."""

from pathlib import Path

from volclass.ash.settings import ScanSettings
from volclass.pipeline.folder import Project
from volclass.project.inbox import classify_new_files, record_new_events


def classify_arrivals(
    scans: Path | str | None = None,
    events: Path | str | None = None,
    project: Path | str | None = None,
    um_per_px: float | None = None,
) -> dict[str, int]:
    """Classify the new files in two folders into `results/`, and count them by kind.

    A file is known by its content, so a copy or a new name is not classified again. Files wait
    until there is a champion, and real files until there is one trained on real data. What
    cannot be classified is listed in `results/problems.csv`, and holds up nothing else.

    Parameters
    ----------
    scans, events
        By default the project's `inbox/scans` and `inbox/events`.
    um_per_px
        The scale of the scans; by default each file's own, if it has one.

    Examples
    --------
    >>> classify_arrivals(project="demo")
    {'ash': 0, 'seismic': 0}
    """
    scanning = ScanSettings(um_per_px=um_per_px)
    return classify_new_files(Project.find(project), scans, events, scanning)


def record_catalogues(project: Path | str | None = None) -> int:
    """Add newly classified events to `results/catalogue_events.csv`, and count them.

    Examples
    --------
    >>> record_catalogues("demo")
    0
    """
    return record_new_events(Project.find(project))


def update_briefings(project: Path | str | None = None) -> list[Path]:
    """Detect and classify what is new in the project's continuous waveforms; give the pages.

    Each is `results/<name>/briefing.html`, beside its `events.csv` and `tremor.csv`.

    Examples
    --------
    >>> update_briefings("demo")  # The demo has a catalogue, and detects nothing.
    []
    """
    from volclass.project.following import fetch_new, followed, update_briefing

    found = Project.find(project)
    for name in followed(found):
        fetch_new(found, name)
    return [update_briefing(found, name) for name in followed(found)]
