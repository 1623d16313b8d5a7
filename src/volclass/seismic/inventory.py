"""Which channels are measured, and the sensor behind each at any time."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from math import inf, isnan
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from volclass.seismic.recordings import (
    FLAT,
    Header,
    Motion,
    Recording,
    Response,
    metres_in,
    motion_of,
)
from volclass.seismic.settings import Preprocessing
from volclass.seismic.stations import comparable_codes, read_stations, roots, unplaced_stations

# In a SEED code the middle letter is the instrument; HLZ and BLZ are older names of HNZ and BNZ.
_SEED_VERTICAL_VELOCITY = re.compile(r"(?![HB]LZ)(?:.[HLPX ]|.|)Z", re.IGNORECASE)
# SEISAN has A for an accelerometer, and B, S or a digit where SEED has the instrument.
_ACCELEROMETER = re.compile(r".[NG].|[HB]L.|A ?[ZNE]", re.IGNORECASE)
_SEISMOMETER = re.compile(r".[HLPXBS\d ].|.{0,2}|UP|VERT.*", re.IGNORECASE)
# Japan's networks have U or UD for up. A channel without a code is taken to be vertical.
_UPRIGHT = re.compile(r".{0,2}Z|.?U|U-?[DP]\d?|V|VERT.*|", re.IGNORECASE)
_NOT_GROUND_MOTION = re.compile(r"(?i)[hk]?pa(?:scals?)?|m?bar|[nuµm]?rad.*|.*strain|m/m|n?t")
_MIN_DIP_DEG = 80
_MOST_LISTED = 12
FOLDER_STATIONS_FILE = "stations.xml"
"""The metadata that a folder of event files may hold."""


def folder_stations(folder: Path) -> pd.DataFrame | None:
    file = folder / FOLDER_STATIONS_FILE
    return read_stations(file) if file.is_file() else None


def codes_of(channel: str) -> tuple[str, str, str, str]:
    """The four codes in a channel's id. Only the station's may hold a dot, as Hi-net's do.

    >>> codes_of("BO.N.AAAH..U")
    ('BO', 'N.AAAH', '', 'U')
    """
    network, _, rest = channel.partition(".")
    station, location, code = rest.rsplit(".", 2)
    return network, station, location, code


def station_of(channel: str) -> str:
    return codes_of(channel)[1]


def is_accelerometer(channel: str) -> bool:
    return _ACCELEROMETER.fullmatch(codes_of(channel)[3]) is not None


def is_last_resort(channel: str, response: Response | None) -> tuple[bool, bool]:
    """Sorts a station's channels: a seismometer first, and one whose code says vertical too."""
    accelerates = response is not None and response.motion is Motion.ACCELERATION
    return accelerates or is_accelerometer(channel), not _UPRIGHT.fullmatch(codes_of(channel)[3])


def describe_channels(reasons: Mapping[str, str]) -> str:
    """Channels by their reason.

    >>> describe_channels({"XX.A..HHN": "not vertical", "XX.A..HHE": "not vertical"})
    'XX.A..HHE, XX.A..HHN (not vertical)'
    """
    parts = []
    for reason in sorted(set(reasons.values())):
        channels = sorted(channel for channel in reasons if reasons[channel] == reason)
        more = f" and {len(channels) - _MOST_LISTED} more" * (len(channels) > _MOST_LISTED)
        parts.append(f"{', '.join(channels[:_MOST_LISTED])}{more} ({reason})")
    return "; ".join(parts)


@dataclass(frozen=True)
class Sensor:
    """One epoch of a channel. None stands for what the metadata does not say."""

    name: str
    """What its station term goes by: the channel's id and, after the first epoch, the start."""
    dip_deg: float | None = None
    response: Response | None = None
    other_units: str = ""
    """Its units, if they are those of something that is not ground motion."""
    gain: float | None = field(default=None, compare=False)
    """What the `response` is multiplied by to give counts for 1 m/s. No feature depends on it."""

    def given(self, header: Header) -> "Sensor":
        """What a file's own header says goes first: with units, it has been corrected already."""
        dip_deg = self.dip_deg if header.dip_deg is None else header.dip_deg
        response, gain = header.response or self.response, None if header.response else self.gain
        return Sensor(self.name, dip_deg, response, self.other_units, gain)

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
            return "" if _is_named(channel, self.named) else f"not {' or '.join(self.named)}"
        if steps.uses_metadata:
            return _why_not_vertical(channel, sensor)
        code = codes_of(channel)[3]
        return "" if not code or _SEED_VERTICAL_VELOCITY.fullmatch(code) else "not vertical"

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
        other_units = row.units if _NOT_GROUND_MOTION.fullmatch(row.units) else ""
        # Stations that an earlier version stored have no sensitivity.
        sensitivity = getattr(row, "sensitivity", 0)
        gain = None
        if response and abs(sensitivity) > 0:
            gain = response.gain(abs(sensitivity) / metres_in(row.units), row.sensitivity_hz)
        return Sensor(name, None if isnan(row.dip) else row.dip, response, other_units, gain)


def _is_named(channel: str, patterns: Sequence[str]) -> bool:
    """Whether a pattern fits the channel's code, its station and code, or its whole id.

    >>> [_is_named("NZ.WHVZ.10.HH1", [pattern]) for pattern in ["hh1", "WHVZ.HH?", "*.10.*", "HHZ"]]
    [True, True, True, False]
    """
    _, station, _, code = codes_of(channel.upper())
    spellings = code, f"{station}.{code}", channel.upper()
    return any(fnmatchcase(one, pattern.upper()) for one in spellings for pattern in patterns)


def _why_not_vertical(channel: str, sensor: Sensor) -> str:
    """Why the channel gives no vertical ground velocity, or nothing if it does."""
    code = codes_of(channel)[3]
    if sensor.other_units:
        return f"it records {sensor.other_units}, not ground motion"
    if sensor.response is None and is_accelerometer(channel):
        return "an accelerometer with no known units"
    if sensor.response is None and not _SEISMOMETER.fullmatch(code):
        return "not a seismometer"
    if sensor.dip_deg is None:
        return "" if _UPRIGHT.fullmatch(code) else "not vertical"
    return "" if abs(sensor.dip_deg) >= _MIN_DIP_DEG else "not vertical by its dip"


NO_INVENTORY = Inventory()


def with_unlisted(stations: pd.DataFrame | None, channels: Iterable[str]) -> pd.DataFrame:
    """The `stations`, and a row without a place for each of the `channels` that they lack."""
    listed = Inventory(stations)
    codes = [comparable_codes(*codes_of(one)) for one in channels if not listed.epochs_of(one)]
    return pd.concat([stations, unplaced_stations(codes)], ignore_index=True)
