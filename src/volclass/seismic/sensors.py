"""Which channels could have recorded an event, the nearest first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from volclass.seismic.geography import distance_km
from volclass.seismic.settings import StationSettings
from volclass.seismic.stations import comparable_codes, station_of

# How far an onset may lie from its estimate: a located event's, and a trigger's.
_ORIGIN_ERROR_S = 1.5
_TRAVEL_ERROR_SHARE = 0.3
_TRIGGER_ERROR_S = 3.0
_EVENTS_AT_ONCE = 2000


@dataclass(frozen=True)
class Arrival:
    """When P is due at a channel. A tolerance of 0 marks the catalogue's own pick."""

    channel: str
    distance_km: float
    time_s: float
    tolerance_s: float


def epoch_seconds(times: pd.Series) -> np.ndarray:
    """Seconds since 1970, NaN for NaT."""
    return (times - pd.Timestamp("1970-01-01", tz="UTC")).dt.total_seconds().to_numpy(float)


def channel_epochs(stations: pd.DataFrame, channels: Sequence[str]) -> pd.DataFrame:
    """The epochs that cover each of `channels`, whose whole ids replace the `channel` column."""
    held = comparable_codes(
        pd.DataFrame([c.split(".", 3) for c in channels], columns=stations.columns[:4], dtype=str)
    )
    pairs = held.assign(id=list(channels)).merge(stations, on="station", suffixes=("_held", ""))
    network = pairs["network"].eq(pairs["network_held"])
    network |= pairs["network"].eq("") | pairs["network_held"].eq("")
    location = pairs["location"].eq(pairs["location_held"]) | pairs["location"].eq("")
    codes = list(map(fnmatchcase, pairs["channel_held"], pairs["channel"]))
    stream = np.array(codes, bool) & location
    matched = pairs[network & (stream | pairs["channel"].eq(""))]
    return matched.assign(channel=matched["id"])[stations.columns].sort_values(
        "channel", key=_by_preference
    )


def _by_preference(channels: pd.Series) -> pd.Series:
    """Of one station's channels, a fast one is tried before a slow one."""
    return channels.map(lambda channel: (channel[-3] not in "HECDFG", channel))


def expected_arrivals(
    events: pd.DataFrame,
    epochs: pd.DataFrame,
    centre: tuple[float, float],
    nearest: StationSettings,
) -> Iterator[list[Arrival]]:
    """For each event, the channels in range and in service, the nearest first.

    An event without a location is put at the `centre`, and its time is taken as its onset.
    """
    channels = epochs["channel"].to_list()
    places = epochs["latitude"].to_numpy(), epochs["longitude"].to_numpy()
    opened_s, closed_s = epoch_seconds(epochs["start"]), epoch_seconds(epochs["end"])
    for start in range(0, len(events), _EVENTS_AT_ONCE):
        some = events.iloc[start : start + _EVENTS_AT_ONCE]
        located = some[["latitude"]].notna().to_numpy()
        filled = some.fillna({"latitude": centre[0], "longitude": centre[1], "depth_km": 0})
        away_km = distance_km(filled[["latitude"]], filled[["longitude"]], *places)
        below_km = filled[["depth_km"]].to_numpy() + epochs["elevation_m"].to_numpy() / 1000
        travel_s = located * np.hypot(away_km, below_km) / nearest.p_velocity_km_s
        error_s = np.where(
            located, _ORIGIN_ERROR_S + _TRAVEL_ERROR_SHARE * travel_s, _TRIGGER_ERROR_S
        )
        origin_s = epoch_seconds(some["time"])[:, None]
        usable = (
            (away_km <= nearest.max_distance_km) & ~(origin_s < opened_s) & ~(origin_s >= closed_s)
        )
        values = np.stack([away_km, origin_s + travel_s, error_s], axis=-1)
        for row, picks in enumerate(some["p_picks"].to_list()):
            order = away_km[row].argsort(kind="stable")
            found = {channels[i]: values[row, i].tolist() for i in order[usable[row, order]]}
            yield _arrivals(found, picks)


def _arrivals(estimates: dict[str, list[float]], picks: str) -> list[Arrival]:
    picked = dict(pick.partition("=")[::2] for pick in picks.split(";"))
    return [
        Arrival(channel, estimate[0], datetime.fromisoformat(time).timestamp(), 0)
        if (time := picked.get(station_of(channel)))
        else Arrival(channel, *estimate)
        for channel, estimate in estimates.items()
    ]
