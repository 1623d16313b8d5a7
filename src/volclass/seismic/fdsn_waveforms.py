"""Fetching just the windows that a catalogue needs."""

from collections.abc import Iterator, Sequence
from math import ceil, floor

import pandas as pd

from volclass.core.errors import InputError
from volclass.seismic.archive import Archive
from volclass.seismic.catalogue_windows import cut_event_at, needed_span_s
from volclass.seismic.channels import station_of
from volclass.seismic.download_store import DownloadStore
from volclass.seismic.fdsn_dataselect import Dataselect
from volclass.seismic.quality import UnusableError
from volclass.seismic.recordings import Span
from volclass.seismic.sensors import Arrival, channel_epochs, expected_arrivals
from volclass.seismic.settings import StationSettings, WindowSettings
from volclass.seismic.windows import LONGER_SPAN


def plan_arrivals(
    events: pd.DataFrame,
    stations: pd.DataFrame,
    centre: tuple[float, float],
    nearest: StationSettings,
    named: Sequence[str] = (),
) -> list[list[Arrival]]:
    """Each event's candidate channels, from the inventory alone."""
    codes = stations[["network", "station", "location", "channel"]]
    whole = codes[codes["network"].ne("") & codes["channel"].str.fullmatch(r"\w+")]
    channels = sorted({".".join(row) for row in whole.itertuples(index=False)})
    if not channels or (epochs := channel_epochs(stations, channels, named)).empty:
        raise InputError(
            "To download waveforms, the stations need their network and vertical channels. "
            "Give an inventory at channel level, or fetch one with downloads.stations."
        )
    return list(expected_arrivals(events, epochs, centre, nearest))


def download_windows(
    dataselect: Dataselect,
    waiting: Sequence[Sequence[Arrival]],
    stations_wanted: int,
    window: WindowSettings,
) -> int:
    """Fill the store, moving on to the next station where one is unusable; count the windows."""
    store, asked = dataselect.store, 0
    while waiting:
        archive = Archive(store.spans)
        lacking = [list(_lacking(a, archive, store, stations_wanted, window)) for a in waiting]
        waiting = [arrivals for arrivals, spans in zip(waiting, lacking, strict=True) if spans]
        wanted = list(dict.fromkeys(span for spans in lacking for span in spans))
        dataselect.fetch(wanted)
        asked += len(wanted)
    return asked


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
