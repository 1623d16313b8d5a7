"""Samples from waveform files, and their instrument's response. A gap is NaN."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from volclass.seismic.waveform_formats import Source, read_traces

if TYPE_CHECKING:
    from obspy import Trace

_LENGTH = r"(?:[nuµμmc]?m|met(?:er|re)s?)"
_SECOND = r"s(?:ec(?:ond)?)?"
# 60 dB, as in ObsPy's `remove_response`.
_WATER_LEVEL = 1e-3
Span = tuple[str, float, float]
"""A channel, a start and an end."""
_WINSTON_FILL = -(2**31)
_SAME_RATE = 1e-4
_CORRECTED = re.compile(r"(?is)remove_response\(.*?output='(DISP|VEL|ACC)'(.*)")


class Motion(IntEnum):
    """How many times the ground's velocity was differentiated."""

    DISPLACEMENT = -1
    VELOCITY = 0
    ACCELERATION = 1


_UNITS = {
    Motion.DISPLACEMENT: _LENGTH,
    Motion.VELOCITY: rf"{_LENGTH}(?:/{_SECOND}|{_SECOND}-1)",
    Motion.ACCELERATION: rf"{_LENGTH}(?:/{_SECOND}(?:[2²]|/{_SECOND})|{_SECOND}-2)|g|gal",
}
_METRES = {"nm": 1e-9, "um": 1e-6, "µm": 1e-6, "μm": 1e-6, "mm": 1e-3, "cm": 0.01}
_METRES |= {"gal": 0.01, "g": 9.80665}


def motion_of(units: str) -> Motion | None:
    """What the units of a sensor's input measure, if it is ground motion.

    >>> [motion_of(units).name for units in ["nm", "M/S", "M/S**2"]], motion_of("PA")
    (['DISPLACEMENT', 'VELOCITY', 'ACCELERATION'], None)
    """
    units = re.sub(r"[ ()*^.·]", "", units.lower())
    return next((m for m in Motion if re.fullmatch(f"{_UNITS[m]}|{m.name.lower()}", units)), None)


def metres_in(units: str) -> float:
    """The length in some units of ground motion.

    >>> [metres_in(units) for units in ["nm/s", "M/S", "mm", "gal"]]
    [1e-09, 1.0, 0.001, 0.01]
    """
    units = units.strip().lower()
    return next((size for start, size in _METRES.items() if units.startswith(start)), 1.0)


@dataclass(frozen=True)
class Response:
    """The analogue stages from `motion` to counts. Zeros and poles are in radians per second.

    Digital stages are flat as far as features go, and no feature depends on the gain.
    """

    motion: Motion
    zeros: tuple[complex, ...] = ()
    poles: tuple[complex, ...] = ()

    def to_velocity(self, frequencies_hz: np.ndarray, band_hz: tuple[float, float]) -> np.ndarray:
        """Gains that undo the response; 1 where the sensor is most sensitive in the band."""
        values = self._at(frequencies_hz.clip(1e-9)) / self.peak(band_hz)
        return np.exp(-1j * np.angle(values)) / np.abs(values).clip(_WATER_LEVEL)

    def peak(self, band_hz: tuple[float, float]) -> float:
        return float(np.abs(self._at(np.geomspace(*band_hz, 50))).max())

    def gain(self, sensitivity: float, at_hz: float) -> float | None:
        """The factor that gives it a `sensitivity`, in counts for an SI unit of its own motion."""
        if not (self.zeros or self.poles):
            return sensitivity
        with np.errstate(all="ignore"):
            shape = abs(replace(self, motion=Motion.VELOCITY)._at(np.array([at_hz]))[0])
        return float(sensitivity / shape) if 0 < shape < np.inf else None

    def _at(self, frequencies_hz: np.ndarray) -> np.ndarray:
        s = 2j * np.pi * frequencies_hz
        above, below = (np.subtract.outer(s, roots).prod(1) for roots in (self.zeros, self.poles))
        return s ** int(self.motion) * above / below


FLAT = Response(Motion.VELOCITY)
_SAC_MOTIONS = {6: Motion.DISPLACEMENT, 7: Motion.VELOCITY, 8: Motion.ACCELERATION}


class Header(NamedTuple):
    """What a file says of its own channel; most formats say neither."""

    dip_deg: float | None = None
    response: Response | None = None


@dataclass(frozen=True)
class Recording:
    """Evenly spaced samples of one channel. Times are seconds since 1970, UTC."""

    channel: str
    start_s: float
    rate_hz: float
    samples: np.ndarray
    header: Header = field(default_factory=Header)
    response: Response = FLAT
    """What filtering undoes."""

    @property
    def end_s(self) -> float:
        return self.start_s + len(self.samples) / self.rate_hz

    def has_rate_of(self, other: "Recording") -> bool:
        return abs(self.rate_hz / other.rate_hz - 1) < _SAME_RATE

    def index(self, time_s: float) -> int:
        return round((time_s - self.start_s) * self.rate_hz)


def read_file(source: Source) -> tuple[list[Recording], bool]:
    """The segments in a file, and whether it is truncated after them."""
    traces, truncated = read_traces(source)
    return [
        Recording(t.id, t.stats.starttime.timestamp, t.stats.sampling_rate, t.data, _header(t))
        for t in traces
        if t.data.dtype.kind in "iuf"
    ], truncated


def read_headers(source: Source) -> tuple[list[tuple[Span, Header]], bool]:
    """What a file says of each segment, without its samples, and whether it is truncated."""
    traces, truncated = read_traces(source, headonly=True)
    return [
        ((t.id, t.stats.starttime.timestamp, t.stats.endtime.timestamp + t.stats.delta), _header(t))
        for t in traces
    ], truncated


def read_spans(path: Path) -> list[Span]:
    return [span for span, _ in read_headers(path)[0]]


def join_segments(
    segments: Sequence[Recording], start_s: float, end_s: float, exact_start: bool = False
) -> Recording | None:
    """One channel from `start_s` to `end_s`, NaN where it has no data; None if it has none.

    Segments may overlap, and differ in data type or by a rounding of their rate. It starts
    at a sample of the longest one. With `exact_start` each is moved by up to half a sample instead,
    so that it does not matter where files were cut.
    """
    inside = [part for part in segments if part.start_s < end_s and part.end_s > start_s]
    if not inside:
        return None
    main = max(inside, key=lambda part: min(part.end_s, end_s) - max(part.start_s, start_s))
    if not exact_start:
        start_s = main.start_s + main.index(start_s) / main.rate_hz
    count, first = round((end_s - start_s) * main.rate_hz), main.index(start_s)
    whole = main.samples[first : first + count]
    if len(inside) == 1 and first >= 0 and len(whole) == count and not _is_fill(whole).any():
        # Detection only reads them, and copying an hour of counts would be a twentieth of its work.
        kept = whole if exact_start and whole.dtype == np.int32 else np.array(whole, float)
        return Recording(main.channel, start_s, main.rate_hz, kept, main.header)
    samples = np.full(count, np.nan)
    for part in inside:
        if part.has_rate_of(main):
            first = part.index(start_s)
            piece = part.samples[max(first, 0) : max(first + len(samples), 0)]
            target = samples[max(-first, 0) :][: len(piece)]
            np.copyto(target, piece, where=np.isnan(target) & ~_is_fill(piece))
    return Recording(main.channel, start_s, main.rate_hz, samples, main.header)


def _is_fill(samples: np.ndarray) -> np.ndarray:
    """Masked samples, Winston's fill, and NumPy's fill for masked floats (1e20) or worse."""
    values = np.asarray(samples)
    fill: np.ndarray = values == _WINSTON_FILL
    if isinstance(samples, np.ma.MaskedArray):
        fill |= samples.mask
    return fill | (np.abs(values) > 1e19) if values.dtype.kind == "f" else fill


def _header(trace: "Trace") -> Header:
    sac = trace.stats.get("sac", {})
    motion = Motion.ACCELERATION if "knet" in trace.stats else _SAC_MOTIONS.get(sac.get("idep"))
    # A trace that ObsPy has corrected says so, and must not be corrected twice.
    if done := _CORRECTED.search(" ".join(trace.stats.get("processing", []))):
        order = ["DISP", "VEL", "ACC"].index(done[1].upper()) - 1
        order += done[2].count(" differentiate(") - done[2].count(" integrate(")
        motion = next((one for one in Motion if one == order), None)
    # SAC counts from straight up, and SEED from the level downwards.
    from_up_deg = float(sac.get("cmpinc", -1))
    return Header(
        from_up_deg - 90 if 0 <= from_up_deg <= 180 else None,
        None if motion is None else Response(motion),
    )
