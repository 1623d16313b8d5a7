"""Which channels could have recorded an event, the nearest first."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from volclass.seismic.channels import is_last_resort, station_of
from volclass.seismic.geography import distance_km
from volclass.seismic.inventory import Inventory, Sensor, epoch_seconds
from volclass.seismic.preprocessing import CURRENT, Preprocessing
from volclass.seismic.recordings import Header
from volclass.seismic.settings import StationSettings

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
    sensor: Sensor


def channel_epochs(
    stations: pd.DataFrame, channels: Sequence[str], named: Sequence[str] = ()
) -> pd.DataFrame:
    """`measured_epochs`, for channels of which no file is at hand yet."""
    return measured_epochs(Inventory(stations, named), dict.fromkeys(channels, Header()))[0]


def measured_epochs(
    inventory: Inventory, channels: Mapping[str, Header], steps: Preprocessing = CURRENT
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The epochs in which `channels` are to be measured, and why any channel has none.

    Whole ids replace the `channel` column, and `sensor` is added.
    """
    found, passed_over = [], {}
    for channel, header in channels.items():
        reasons = []
        for epoch in inventory.epochs_of(channel):
            sensor = epoch.sensor.given(header)
            reasons.append(inventory.why_passed_over(channel, sensor, steps))
            if not reasons[-1]:
                last_resort = steps.uses_metadata and is_last_resort(channel, sensor.response)
                slow = channel[-3] not in "HECDFG"
                found.append(((last_resort, slow, channel), epoch.row, channel, epoch.sensor))
        if all(reasons):
            passed_over[channel] = reasons[-1] if reasons else "not among the stations"
    found.sort(key=lambda one: one[0])
    table = pd.DataFrame(found, columns=["order", "row", "channel", "sensor"])
    assert inventory.stations is not None
    epochs = inventory.stations.iloc[table["row"]].reset_index(drop=True)
    return epochs.assign(channel=table["channel"], sensor=table["sensor"]), passed_over


def expected_arrivals(
    events: pd.DataFrame,
    epochs: pd.DataFrame,
    centre: tuple[float, float],
    nearest: StationSettings,
) -> Iterator[list[Arrival]]:
    """For each event, the channels in range and in service, the nearest first.

    An event without a location is put at the `centre`, and its time is taken as its onset.
    """
    channels, sensors = epochs["channel"].to_list(), epochs["sensor"].to_list()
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
            found = {
                channels[i]: (*values[row, i].tolist(), sensors[i])
                for i in order[usable[row, order]]
            }
            yield _arrivals(found, picks)


def _arrivals(estimates: dict[str, tuple[Any, ...]], picks: str) -> list[Arrival]:
    picked = dict(pick.partition("=")[::2] for pick in picks.split(";"))
    return [
        Arrival(channel, estimate[0], datetime.fromisoformat(time).timestamp(), 0, estimate[-1])
        if (time := picked.get(station_of(channel)))
        else Arrival(channel, *estimate)
        for channel, estimate in estimates.items()
    ]
