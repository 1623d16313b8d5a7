"""Fetching just the windows that a catalogue needs."""

from collections.abc import Iterator, Sequence
from math import ceil, floor

import pandas as pd

from volclass.core.errors import InputError
from volclass.core.progress import progress
from volclass.seismic.archive import Archive
from volclass.seismic.catalogue_windows import cut_event_at, needed_span_s
from volclass.seismic.download_store import DownloadStore
from volclass.seismic.fdsn import TooLargeError, fdsn_time, query
from volclass.seismic.quality import UnusableError
from volclass.seismic.recordings import Span
from volclass.seismic.sensors import Arrival, channel_epochs, expected_arrivals
from volclass.seismic.settings import StationSettings, WindowSettings
from volclass.seismic.stations import is_vertical_velocity, station_of
from volclass.seismic.windows import LONGER_SPAN


def plan_arrivals(
    events: pd.DataFrame,
    stations: pd.DataFrame,
    centre: tuple[float, float],
    nearest: StationSettings,
) -> list[list[Arrival]]:
    """Each event's candidate channels, from the inventory alone."""
    codes = stations[["network", "station", "location", "channel"]]
    named = codes[codes["network"].ne("") & codes["channel"].map(is_vertical_velocity)]
    if named.empty:
        raise InputError(
            "To download waveforms, the stations need their network and vertical channels. "
            "Give an inventory at channel level, or fetch one with downloads.stations."
        )
    channels = sorted({".".join(row) for row in named.itertuples(index=False)})
    return list(expected_arrivals(events, channel_epochs(stations, channels), centre, nearest))


def download_windows(
    service: str,
    store: DownloadStore,
    waiting: Sequence[Sequence[Arrival]],
    stations_wanted: int,
    window: WindowSettings,
    per_request: int,
) -> int:
    """Fill `store`, moving on to the next station where one is unusable; count the new windows."""
    fetched = 0
    while waiting:
        archive = Archive(store.spans)
        lacking = [list(_lacking(a, archive, store, stations_wanted, window)) for a in waiting]
        waiting = [arrivals for arrivals, spans in zip(waiting, lacking, strict=True) if spans]
        wanted = list(dict.fromkeys(span for spans in lacking for span in spans))
        for start in progress(range(0, len(wanted), per_request), "Downloading waveforms"):
            _fetch(service, store, wanted[start : start + per_request])
        fetched += len(wanted)
    return fetched


def _lacking(
    arrivals: Sequence[Arrival],
    archive: Archive,
    store: DownloadStore,
    stations_wanted: int,
    window: WindowSettings,
) -> Iterator[Span]:
    """What to ask for next, in the hope that all of it will be usable."""
    hopeful: set[str] = set()
    for arrival in arrivals:
        station = station_of(arrival.channel)
        if station in hopeful or len(hopeful) == stations_wanted:
            continue
        start_s, end_s = needed_span_s(arrival, window)
        try:
            cut_event_at(archive, arrival, window)
        except UnusableError:
            if store.was_asked(arrival.channel, start_s, end_s):
                continue
            before_s, after_s = (arrival.time_s + share * window.length_s for share in LONGER_SPAN)
            yield arrival.channel, floor(min(start_s, before_s)), ceil(max(end_s, after_s))
        hopeful.add(station)


def _fetch(service: str, store: DownloadStore, spans: Sequence[Span]) -> None:
    lines = [
        " ".join([*(code or "--" for code in channel.split(".")), *map(fdsn_time, times_s)])
        for channel, *times_s in spans
    ]
    try:
        with query(service, "dataselect", "\n".join(lines) + "\n") as reply:
            store.add(spans, reply)
    except TooLargeError:
        if len(spans) == 1:
            raise
        _fetch(service, store, spans[: len(spans) // 2])
        _fetch(service, store, spans[len(spans) // 2 :])
