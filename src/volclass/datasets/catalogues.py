"""Which events a project's catalogue holds, and which stations may measure them."""

import logging

import pandas as pd

from volclass.core.errors import InputError
from volclass.pipeline.expectations import validate, validate_stations
from volclass.pipeline.folder import Project
from volclass.pipeline.input_params import NOT_GIVEN
from volclass.pipeline.records import CheckedCatalogue
from volclass.seismic.catalogues.classes import named_classes
from volclass.seismic.catalogues.labelled_times import with_labelled_times
from volclass.seismic.catalogues.reading import read_catalogue, without_repeats
from volclass.seismic.catalogues.times import DATES_ALONE, are_dates
from volclass.seismic.inventory import with_unlisted
from volclass.seismic.seismicity import describe_subset, subset_events
from volclass.seismic.stations import read_stations

log = logging.getLogger(__name__)


def gather_events(project: Project, name: str) -> None:
    """Save the catalogue's events at the volcano with any that are detected, and the stations."""
    params = project.params.catalogues[name]
    events, stations = _listed_events(project, name), listed_stations(project, name)
    if stations is not None:
        validate_stations(project, stations, project.input_path(params.stations))
    if params.detect:
        events, stations = _with_detections(project, name, events, stations)
    elif stations is None:
        from volclass.seismic.archive import Archive

        stations = with_unlisted(None, Archive(project.input_path(params.waveforms)).channels)
    lists, key = list(map(project.input_path, params.labels)), f"catalogues.{name}.classes"
    events = with_labelled_times(events, lists, params.classes, key, params.timezone)
    CheckedCatalogue.of(project, name).save(events=events, stations=stations)


def listed_stations(project: Project, name: str) -> pd.DataFrame | None:
    path = project.params.catalogues[name].stations
    return None if path == NOT_GIVEN else read_stations(project.input_path(path))


def _listed_events(project: Project, name: str) -> pd.DataFrame | None:
    params = project.params.catalogues[name]
    if params.catalogue == NOT_GIVEN or params.subset is None:
        return None
    path, key = project.input_path(params.catalogue), f"catalogues.{name}.classes"
    columns = {str(ours): heading for ours, heading in params.columns.items()}
    rows = read_catalogue(path, columns, params.timezone)
    events = without_repeats(rows)
    if not params.labels or events["label"].ne("").any():
        events["label"] = named_classes(events["label"], params.classes, key, path)
    half_located = events["latitude"].isna() != events["longitude"].isna()
    validate(project, "catalogue", events.assign(half_located=half_located), path)
    if len(events) > 1 and are_dates(events["time"]) and params.waveforms != NOT_GIVEN:
        raise InputError(f"No window can be cut, since {path} has {DATES_ALONE}")
    kept = subset_events(events, params.subset)
    log.info(f"{name}: {describe_subset(events, kept, params.subset)}")
    if repeats := len(rows) - len(events):
        log.warning(f"{repeats:,} rows repeat an event; the last row of each was used.")
    return kept


def _with_detections(
    project: Project, name: str, listed: pd.DataFrame | None, stations: pd.DataFrame | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    from volclass.datasets.detections import DetectedCatalogue, detect_events, fetch_waveforms
    from volclass.seismic.detection.matching import with_detections
    from volclass.seismic.detection.tables import summarise

    fetch_waveforms(project, name, stations)
    found, network = detect_events(project, name, stations)
    events = with_detections(listed, found.events)
    log.info(f"{name}: {summarise(found)}")
    if listed is not None:
        new = len(events) - len(listed)
        log.info(
            f"{len(found.events) - new:,} match a kept event of the catalogue; {new:,} do not."
        )
    DetectedCatalogue.of(project, name).save(
        rsam=found.rsam, tremor=found.tremor, spans=found.spans, faults=found.faults
    )
    return events, with_unlisted(stations, network.channels)
