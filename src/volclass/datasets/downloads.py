"""A catalogue, its stations and its waveforms, from FDSN services."""

import logging
import os
import re
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from volclass.core.files import write_text
from volclass.pipeline.folder import Project
from volclass.pipeline.input_params import WaveformQuery
from volclass.pipeline.records import CheckedCatalogue, Downloads
from volclass.seismic.services.dataselect import (
    Dataselect,
    DownloadStore,
    download_windows,
    plan_arrivals,
)
from volclass.seismic.services.fdsn import has_login
from volclass.seismic.services.queries import query_events, query_stations

log = logging.getLogger(__name__)

_UNFINISHED = "last-unfinished.txt"


def waveform_download_state(project: Project, name: str) -> str:
    """Text that changes when asking again may bring more. It has nothing of a login's content."""
    asked = project.params.downloads.waveforms[name]
    mark = _store_folder(project, asked) / _UNFINISHED
    return f"{has_login(asked.service)} {mark.read_text() if mark.exists() else ''}"


def fetch_events(project: Project, name: str) -> None:
    """Fetch a catalogue from an FDSN event service."""
    asked = project.params.downloads.events[name]
    subset = project.params.catalogues[name].subset
    end = asked.end or datetime.now(UTC).date() + timedelta(days=1)
    assert subset is not None
    events = query_events(asked.service, asked.start, end, subset)
    Downloads.of(project, name).save(events=events.drop(columns="label"))
    log.info(f"{name}: {len(events):,} events from {asked.service}.")


def fetch_stations(project: Project, name: str) -> None:
    """Fetch the channels near a volcano from an FDSN station service."""
    asked, params = project.params.downloads.stations[name], project.params.catalogues[name]
    assert params.subset is not None
    radius_km = params.subset.radius_km + params.nearest.max_distance_km
    stations = query_stations(asked.service, asked.network, params.subset.centre, radius_km)
    Downloads.of(project, name).save(stations=stations)
    log.info(f"{name}: {stations['station'].nunique()} stations from {asked.service}.")


def fetch_waveforms(project: Project, name: str) -> None:
    """Fetch the windows that the store lacks. The store is no output, so DVC never deletes it."""
    asked, params = project.params.downloads.waveforms[name], project.params.catalogues[name]
    catalogue, listing = CheckedCatalogue.of(project, name), Downloads.of(project, name)
    events, stations = catalogue.events, catalogue.stations
    kept_in = _store_folder(project, asked)
    store = DownloadStore(kept_in, has_login(asked.service))
    dataselect = Dataselect(asked.service, asked.last_week, store, asked.windows_per_request)
    assert params.subset is not None
    arrivals = plan_arrivals(
        events, stations, params.subset.centre, params.nearest, params.channels
    )
    fetched = download_windows(dataselect, arrivals, params.nearest.count, params.window)
    if dataselect.is_unfinished:
        # The mark makes the next run ask again. It is never removed: back in an earlier state,
        # DVC would restore that state's listing.
        write_text(f"{time.time()}\n", kept_in / _UNFINISHED)
    folder, spans = listing.folder, store.spans
    spans["file"] = [Path(os.path.relpath(file, folder)).as_posix() for file in spans["file"]]
    listing.save(waveforms=spans)
    where = kept_in.relative_to(project.root).as_posix()
    log.info(f"{name}: asked {asked.service} for {fetched:,} new windows, kept in {where}.")
    for note in dataselect.notes():
        log.warning(f"{name}: {note}")


def _store_folder(project: Project, asked: WaveformQuery) -> Path:
    return project.root / "data/downloads" / re.sub(r"[^\w.-]+", "_", asked.address)
