"""Detecting a project's events in its continuous waveforms, which a service may supply."""

import logging
from dataclasses import replace
from datetime import UTC, date, datetime, time

import pandas as pd
from filelock import FileLock

from volclass.core.errors import InputError
from volclass.core.files import content_hash, read_json, write_json
from volclass.core.fingerprint import fingerprint
from volclass.core.records import Json, Table
from volclass.pipeline.folder import Project
from volclass.pipeline.input_params import CatalogueSet, WaveformQuery
from volclass.pipeline.records import CheckedCatalogue
from volclass.seismic.activity import Activity
from volclass.seismic.archive import Archive
from volclass.seismic.detection.detector import detect
from volclass.seismic.detection.network import Network
from volclass.seismic.event_files import find_event_files
from volclass.seismic.inventory import Inventory
from volclass.seismic.seismicity import distance_km

log = logging.getLogger(__name__)

_MINUTES_FOR_DAYS = 7


class DetectedCatalogue(CheckedCatalogue):
    rsam = Table("rsam.parquet")
    """By the minute for the last week, and by the hour before that."""
    tremor = Table("tremor.parquet")
    spans = Table("spans.parquet")
    faults = Json("faults.json")


def detect_events(
    project: Project, name: str, stations: pd.DataFrame | None
) -> tuple[Activity, Network]:
    """Only hours that changed since the last time are analysed, here or on a Dask cluster."""
    params = project.params.catalogues[name]
    assert params.detect is not None
    cache = project.cache_dir / f"detections-{name}.sqlite"
    cache.parent.mkdir(parents=True, exist_ok=True)
    settings = params.detect.model_dump_json(exclude={"service", "start"})
    described = "" if stations is None else stations.to_csv()
    recipe = f"{fingerprint(f'{detect.__module__}:detect')}{settings}{described}"
    recipe += params.model_dump_json(include={"channels", "subset", "nearest"})
    # `watch` and the pipeline may both be at it.
    with FileLock(cache.with_suffix(".lock")):
        index = cache.with_suffix(".json")
        files = find_event_files([project.input_path(params.waveforms)])
        archive = Archive(files, read_json(index) if index.exists() else None)
        write_json(archive.learnt, index)
        inventory = Inventory(stations, params.channels)
        archive.keep([one for one in archive.channels if _is_near(one, inventory, params)])
        network = Network(archive, inventory)
        found = detect(
            network, params.detect, cache, content_hash(recipe.encode()), _MINUTES_FOR_DAYS
        )
    found = found.with_faults(archive)
    return replace(found, name=name, synthetic=project.set_is_synthetic(name)), network


def fetch_waveforms(project: Project, name: str, stations: pd.DataFrame | None) -> None:
    """Bring the archive up to now, if it follows a service. What is there stays usable."""
    from volclass.seismic.services.continuous import fetch_continuous

    params = project.params.catalogues[name]
    if not params.detect or not params.detect.service:
        return
    folder, asked = (
        project.input_path(params.waveforms),
        WaveformQuery(service=params.detect.service),
    )
    start = datetime.combine(params.detect.start or date.today(), time(), UTC)
    channels = _channels_since(start, stations, params)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".lock"):
            notes = fetch_continuous(
                asked.service, asked.last_week, channels, start.timestamp(), folder
            )
    except InputError as error:
        if not find_event_files([folder]):
            raise
        notes = [f"{error} The waveforms that were fetched before are used."]
    for note in notes:
        log.warning(f"{name}: {note}")
    if not find_event_files([folder]):
        raise InputError(f"{asked.service} has no data of {', '.join(channels)} since {start:%F}.")


def _is_near(channel: str, inventory: Inventory, params: CatalogueSet) -> bool:
    """An observatory's archive holds other volcanoes too. A station with no place is taken."""
    rows = [epoch.row for epoch in inventory.epochs_of(channel)]
    if not rows or params.subset is None or inventory.stations is None:
        return True
    places = inventory.stations.iloc[rows]
    away_km = distance_km(places["latitude"], places["longitude"], *params.subset.centre)
    return bool(away_km.min() <= params.subset.radius_km + params.nearest.max_distance_km)


def _channels_since(
    start: datetime, stations: pd.DataFrame | None, params: CatalogueSet
) -> list[str]:
    """Each station's first choice among those in service."""
    from volclass.seismic.catalogue_windows import measured_epochs
    from volclass.seismic.recordings import Header

    if stations is not None:
        listed = stations[~stations["end"].lt(start) & stations["network"].ne("")]
        codes = listed[listed["channel"].str.fullmatch(r"[^MLVU\W]\w+")]
        ids = map(".".join, codes[["network", "station", "location", "channel"]].to_numpy())
        inventory = Inventory(listed, params.channels)
        epochs, _ = measured_epochs(inventory, dict.fromkeys(ids, Header()))
        if len(epochs):
            return list(epochs.drop_duplicates(["network", "station"])["channel"])
    raise InputError(
        "To follow a service, the stations need their network and vertical channels. "
        "Give an inventory at channel level."
    )
