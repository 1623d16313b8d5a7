"""Samples from waveform files. A gap is NaN, so nothing can mistake it for ground motion."""

import io
import threading
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import numpy as np

from volclass.core.errors import InputError

Span = tuple[str, float, float]
"""A channel, a start and an end."""

WINSTON_FILL = -(2**31)
_SAME_RATE = 1e-4
# ObsPy's miniSEED reader swaps a global callback at each call.
_READING = threading.Lock()


@dataclass(frozen=True)
class Recording:
    """Evenly spaced samples of one channel. Times are seconds since 1970, UTC."""

    channel: str
    start_s: float
    rate_hz: float
    samples: np.ndarray

    @property
    def end_s(self) -> float:
        return self.start_s + len(self.samples) / self.rate_hz

    def index(self, time_s: float) -> int:
        return round((time_s - self.start_s) * self.rate_hz)


def read_bytes(content: bytes) -> list[Recording]:
    """The segments in miniSEED or SAC, two formats that cannot point at other files."""
    return _recordings(_read_stream(lambda: io.BytesIO(content), ["MSEED", "SAC"]))


def read_file(path: Path) -> list[Recording]:
    """The segments in a file of any format that ObsPy reads, but for its pickles."""
    return _recordings(_read_stream(lambda: str(path), _formats()))


def read_spans(path: Path) -> list[Span]:
    """The channel, start and end of each segment in a file, from its headers alone."""
    return [
        (
            trace.id,
            trace.stats.starttime.timestamp,
            trace.stats.endtime.timestamp + trace.stats.delta,
        )
        for trace in _read_stream(lambda: str(path), _formats(), headonly=True)
    ]


def join_segments(segments: Sequence[Recording], start_s: float, end_s: float) -> Recording | None:
    """One channel from `start_s` to `end_s`, NaN where it has no data; None if it has none.

    Segments may overlap, and differ in data type or by a rounding of their rate.
    """
    inside = [part for part in segments if part.start_s < end_s and part.end_s > start_s]
    if not inside:
        return None
    main = max(inside, key=lambda part: min(part.end_s, end_s) - max(part.start_s, start_s))
    start_s = main.start_s + main.index(start_s) / main.rate_hz
    samples = np.full(round((end_s - start_s) * main.rate_hz), np.nan)
    for part in inside:
        if abs(part.rate_hz / main.rate_hz - 1) < _SAME_RATE:
            first = part.index(start_s)
            piece = part.samples[max(first, 0) : max(first + len(samples), 0)]
            target = samples[max(-first, 0) :][: len(piece)]
            np.copyto(target, piece, where=np.isnan(target) & ~_is_fill(piece))
    return Recording(main.channel, start_s, main.rate_hz, samples)


def _is_fill(samples: np.ndarray) -> np.ndarray:
    """Masked samples, Winston's fill, and NumPy's fill for masked floats (1e20) or worse."""
    values = np.ma.getdata(samples)
    fill: np.ndarray = np.ma.getmask(samples) | (values == WINSTON_FILL)
    return fill | (np.abs(values) > 1e19) if values.dtype.kind == "f" else fill


@cache
def _formats() -> list[str]:
    from obspy.core.util.base import ENTRY_POINTS

    # Merely testing whether a file is a pickle runs whatever code is in it.
    return [name for name in ENTRY_POINTS["waveform"] if name != "PICKLE"]


@cache
def _plugin(format_name: str, function: str) -> Callable[..., Any]:
    """One of ObsPy's readers. `obspy.read` would also expand wildcards and unpack archives."""
    loaded: Callable[..., Any] = entry_points(group=f"obspy.plugin.waveform.{format_name}")[
        function
    ].load()
    return loaded


def _read_stream(source: Callable[[], Any], formats: Sequence[str], **options: bool) -> list[Any]:
    with _READING, warnings.catch_warnings(action="ignore"):
        try:
            known = (name for name in formats if _plugin(name, "isFormat")(source()))
            name = next(known, None)
            traces = _plugin(name, "readFormat")(source(), **options) if name else []
        except Exception as error:  # The readers raise every kind, bare Exception included.
            raise InputError(f"it cannot be read as a waveform: {error}") from None
    if name is None:
        raise InputError("it is not miniSEED, SAC or another waveform format that is accepted.")
    return [trace for trace in traces if trace.stats.npts and 0 < trace.stats.sampling_rate < 1e6]


def _recordings(traces: Sequence[Any]) -> list[Recording]:
    return [
        Recording(trace.id, trace.stats.starttime.timestamp, trace.stats.sampling_rate, trace.data)
        for trace in traces
        if trace.data.dtype.kind in "iuf"
    ]
