"""Which sensor was behind a channel at a given time, and whether to measure it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from math import inf, isnan
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from volclass.seismic.channels import (
    codes_of,
    is_accelerometer,
    is_named,
    is_vertical_velocity,
    why_not_vertical,
)
from volclass.seismic.preprocessing import Preprocessing
from volclass.seismic.recordings import Header, Recording
from volclass.seismic.responses import FLAT, Motion, Response, motion_of
from volclass.seismic.stations import comparable_codes, roots

FOLDER_STATIONS_FILE = "stations.xml"
"""The metadata that a folder of event files may hold."""


@dataclass(frozen=True)
class Sensor:
    """One epoch of a channel. None stands for what the metadata does not say."""

    name: str
    """What its station term goes by: the channel's id and, after the first epoch, the start."""
    dip_deg: float | None = None
    response: Response | None = None

    def given(self, header: Header) -> "Sensor":
        """What a file's own header says goes first: with units, it has been corrected already."""
        dip_deg = self.dip_deg if header.dip_deg is None else header.dip_deg
        return Sensor(self.name, dip_deg, header.response or self.response)

    def to_velocity(self, recording: Recording, steps: Preprocessing) -> Recording:
        """The recording, with the response that filtering must undo."""
        if not steps.uses_metadata:
            return recording
        by_code = Response(Motion.ACCELERATION) if is_accelerometer(recording.channel) else FLAT
        response = self.given(recording.header).response or by_code
        return recording if response is FLAT else replace(recording, response=response)


class Epoch(NamedTuple):
    row: int
    start_s: float
    end_s: float
    sensor: Sensor


def epoch_seconds(times: pd.Series) -> np.ndarray:
    """Seconds since 1970, NaN for NaT."""
    return (times - pd.Timestamp("1970-01-01", tz="UTC")).dt.total_seconds().to_numpy(float)


class Inventory:
    """The rows of `read_stations`, if there are any, and the channels that a user has `named`.

    `trained` is what a model was trained with. It has the last word on the sensors that it knows,
    since the model's station terms make up for whatever was not corrected then.
    """

    def __init__(
        self,
        stations: pd.DataFrame | None = None,
        named: Sequence[str] = (),
        trained: "Inventory | None" = None,
    ) -> None:
        self.stations, self.named, self._trained = stations, tuple(named), trained
        self._epochs: dict[str, list[Epoch]] = {}
        self._by_station = defaultdict(list)
        if stations is not None:
            times = {side: epoch_seconds(stations[side]) for side in ("start", "end")}
            rows = stations.assign(**times).fillna({"start": -inf, "end": inf})
            for row in rows.reset_index(drop=True).itertuples():
                self._by_station[row.station].append(row)

    def epochs_of(self, channel: str) -> list[Epoch]:
        """The epochs that cover a channel. Where they overlap, the last one holds."""
        if channel not in self._epochs:
            rows = self._rows(channel)
            first_s = min((row.start for row in rows), default=-inf)
            self._epochs[channel] = [
                Epoch(row.Index, row.start, row.end, self._sensor(channel, row, first_s))
                for row in rows
            ]
        return self._epochs[channel]

    def sensor_at(self, channel: str, time_s: float) -> Sensor:
        for epoch in reversed(epochs := self.epochs_of(channel)):
            if epoch.start_s <= time_s < epoch.end_s:
                return epoch.sensor
        if self._trained:
            return self._trained.sensor_at(channel, time_s)
        return Sensor(f"{channel} outside its epochs" if epochs else channel)

    def stations_of(self, channels: Iterable[str]) -> pd.DataFrame | None:
        """Every row of the stations to which `channels` belong."""
        if self.stations is None:
            return None
        codes = {comparable_codes(*codes_of(channel))[1] for channel in channels}
        return self.stations[self.stations["station"].isin(codes)]

    def agrees_with(self, other: "Inventory", channels: Iterable[str]) -> bool:
        return all(self.epochs_of(channel) == other.epochs_of(channel) for channel in channels)

    def why_passed_over(self, channel: str, sensor: Sensor, steps: Preprocessing) -> str:
        """Why the channel is not to be measured, or nothing if it is."""
        if self.named:
            return "" if is_named(channel, self.named) else f"not {' or '.join(self.named)}"
        if steps.uses_metadata:
            return why_not_vertical(channel, sensor.dip_deg, sensor.response)
        return "" if is_vertical_velocity(channel) or channel[-1] == "." else "not vertical"

    def _rows(self, channel: str) -> list[Any]:
        network, station, location, code = comparable_codes(*codes_of(channel))
        rows = [
            row
            for row in self._by_station.get(station, [])
            if row.network == network or "" in (row.network, network)
            if row.location in (location, "") or not row.channel
            if fnmatchcase(code, row.channel or "*")
        ]
        return sorted(rows, key=lambda r: (r.location == location, r.channel == code, r.start))

    def _sensor(self, channel: str, row: Any, first_s: float) -> Sensor:
        name = channel
        known = self._trained.epochs_of(channel) if self._trained else []
        for epoch in known:
            both_first = epoch.sensor.name == channel and row.start == first_s
            if epoch.start_s == row.start or (both_first and -inf in (epoch.start_s, row.start)):
                return epoch.sensor
        if row.start > first_s or (known and row.start > -inf):
            name += f" from {pd.Timestamp(row.start, unit='s'):%Y-%m-%dT%H:%M:%S}"
        motion = motion_of(row.units)
        response = None if motion is None else Response(motion, roots(row.zeros), roots(row.poles))
        return Sensor(name, None if isnan(row.dip) else row.dip, response)


NO_INVENTORY = Inventory()
