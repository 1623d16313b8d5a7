"""Keeping the briefing of a growing archive current, without waiting for the pipeline."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from threading import Event, Thread

import pandas as pd

from volclass.core.errors import InputError
from volclass.core.files import content_hash, files_state
from volclass.core.output import write_table
from volclass.datasets import open_dataset
from volclass.datasets.catalogue_activity import peoples_labels, with_peoples_labels
from volclass.datasets.catalogues import listed_stations
from volclass.datasets.detections import detect_events, fetch_waveforms
from volclass.models.classifier import Classifier
from volclass.models.detections import classify_detections, with_labels
from volclass.pipeline.folder import Project
from volclass.pipeline.records import CheckedCatalogue, ClassifiedCatalogue
from volclass.registry.champions import incompatibility
from volclass.registry.published import champion_folder
from volclass.report.briefing import write_briefing
from volclass.seismic.activity import EVENT_COLUMNS, Activity
from volclass.seismic.detection.matching import with_detections
from volclass.seismic.detection.network import Network
from volclass.seismic.detection.picks import LONGEST_S

log = logging.getLogger(__name__)

_LOOK_EVERY_S, _FETCH_EVERY_S, _REWRITE_EVERY_S = 5, 60, 600
# A new champion must not hold up the page while it labels years of events.
_MOST_LABELLED_AT_ONCE = 1000


def followed(project: Project) -> list[str]:
    return [name for name, entry in project.params.catalogues.items() if entry.detect]


def update_briefing(project: Project, name: str) -> Path:
    """Detect and classify what is new, and write `results/<name>/briefing.html` and its tables."""
    stations = listed_stations(project, name)
    found, network = detect_events(project, name, stations)
    found = replace(found, events=with_detections(_catalogued(project, name), found.events))
    found = _with_champions_labels(project, name, found, network)
    folder = project.results_dir / name
    write_table(found.table(), folder / "events.csv")
    write_table(found.tremor, folder / "tremor.csv")
    write_briefing(found, page := folder / "briefing.html")
    return page


def fetch_new(project: Project, name: str) -> None:
    fetch_waveforms(project, name, listed_stations(project, name))


@contextmanager
def following(root: Path) -> Iterator[None]:
    """Meanwhile, update each briefing within seconds of a change to its archive."""
    Thread(target=_follow, args=(root, stop := Event()), daemon=True).start()
    try:
        yield
    finally:
        stop.set()


def _follow(root: Path, stop: Event) -> None:
    states, faults, fetched_s = dict[str, str](), dict[str, str](), dict[str, float]()
    names = followed(Project(root))
    while names and not stop.is_set():
        for name in names:
            try:
                project = Project(root)
                if time.time() - fetched_s.get(name, 0) > _FETCH_EVERY_S:
                    fetched_s[name] = time.time()
                    fetch_new(project, name)
                if (state := _state(project, name)) != states.get(name):
                    is_first, states[name] = name not in states, state
                    page = update_briefing(project, name)
                    (log.warning if is_first else log.debug)(f"Keeping {page} current.")
                    faults.pop(name, None)
            # A dropped mount or a file that is half written must not end the watch.
            except Exception as error:
                fault = str(error) if isinstance(error, InputError) else repr(error)
                if faults.get(name) != fault:
                    log.warning(f"The briefing of {name} was not updated: {fault}")
                faults[name] = fault
        stop.wait(_LOOK_EVERY_S)


def _state(project: Project, name: str) -> str:
    """With the clock, so that a page whose data has stopped coming says so."""
    archive = project.input_path(project.params.catalogues[name].waveforms)
    results = ClassifiedCatalogue.of(project, name).folder
    watched = [archive, *filter(Path.exists, [results, project.root / "reports/champions.json"])]
    return f"{files_state(watched)} {time.time() // _REWRITE_EVERY_S}"


def _catalogued(project: Project, name: str) -> pd.DataFrame | None:
    """The catalogue's own events, as the pipeline last read them."""
    if not (checked := CheckedCatalogue.of(project, name)).has("events"):
        return None
    events = checked.events
    if "found_by" in events:
        events = events[events["found_by"] == "catalogue"]
    measured = [column for column in EVENT_COLUMNS if column not in ("event", "time")]
    return events.drop(columns=measured, errors="ignore") if len(events) else None


def _with_champions_labels(
    project: Project, name: str, found: Activity, network: Network
) -> Activity:
    """Each event is labelled once for each champion, or again if it was measured anew."""
    if (folder := champion_folder(project, "seismic")) is None:
        return found
    champion, events = Classifier(folder), found.events
    if not CheckedCatalogue.of(project, name).has("stations"):
        return found
    if incompatibility(dataset := open_dataset(project, name), champion.card):
        return found
    cache = project.cache_dir / f"labels-{name}.parquet"
    marks = content_hash(str(folder).encode())[:8] + events["p_picks"]
    marks += events["duration_s"].fillna(0).astype(str)
    marks = marks.set_axis(events["event"])
    labels = pd.read_parquet(cache) if cache.exists() else pd.DataFrame({"mark": []}, dtype=str)
    labels = labels[labels["mark"].eq(marks.reindex(labels.index))]
    record = ClassifiedCatalogue.of(project, name)
    if record.has("model") and record.model == champion.card.title:
        made = record.predictions()
        given = made.table.assign(reason="", mark=marks) if made else labels
        labels = pd.concat([labels, given[~given.index.isin(labels.index)].dropna(subset="mark")])
    # The last minutes' events may still be going on.
    unfinished = events["time"] > found.spans["end"].max() - pd.Timedelta(LONGEST_S, "s")
    wanted = ~events["event"].isin(labels.index) | unfinished
    wanted &= wanted[::-1].cumsum() <= _MOST_LABELLED_AT_ONCE
    nearest = project.params.catalogues[name].nearest
    new = classify_detections(events, network, champion, nearest, wanted.to_numpy())
    labels = pd.concat([labels.drop(new.index, errors="ignore"), new.assign(mark=marks)])
    labels = labels[[*new.columns, "mark"]].astype({"unfamiliar": "boolean"})
    labels.drop(events["event"][unfinished], errors="ignore").to_parquet(cache)
    found = with_labels(found, labels.drop(columns="mark"), champion)
    return replace(found, events=with_peoples_labels(found.events, peoples_labels(dataset)))
