"""Samples from waveform files. A gap is NaN, so nothing can mistake it for ground motion."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from volclass.seismic.responses import FLAT, Motion, Response
from volclass.seismic.waveform_formats import read_traces

Span = tuple[str, float, float]
"""A channel, a start and an end."""

WINSTON_FILL = -(2**31)
_SAME_RATE = 1e-4
_SAC_MOTIONS = {6: Motion.DISPLACEMENT, 7: Motion.VELOCITY, 8: Motion.ACCELERATION}


class Header(NamedTuple):
    """What a file says of its own channel; most formats say neither."""

    dip_deg: float | None = None
    response: Response | None = None


SILENT_HEADER = Header()


@dataclass(frozen=True)
class Recording:
    """Evenly spaced samples of one channel. Times are seconds since 1970, UTC."""

    channel: str
    start_s: float
    rate_hz: float
    samples: np.ndarray
    header: Header = SILENT_HEADER
    response: Response = FLAT
    """What filtering undoes."""

    @property
    def end_s(self) -> float:
        return self.start_s + len(self.samples) / self.rate_hz

    def index(self, time_s: float) -> int:
        return round((time_s - self.start_s) * self.rate_hz)


def read_file(source: Path | bytes) -> tuple[list[Recording], bool]:
    """The segments in a file, and whether it is truncated after them."""
    traces, truncated = read_traces(source)
    return [
        Recording(t.id, t.stats.starttime.timestamp, t.stats.sampling_rate, t.data, _header(t))
        for t in traces
        if t.data.dtype.kind in "iuf"
    ], truncated


def read_headers(path: Path) -> tuple[list[tuple[Span, Header]], bool]:
    """What a file says of each segment, without its samples, and whether it is truncated."""
    traces, truncated = read_traces(path, headonly=True)
    return [
        ((t.id, t.stats.starttime.timestamp, t.stats.endtime.timestamp + t.stats.delta), _header(t))
        for t in traces
    ], truncated


def read_spans(path: Path) -> list[Span]:
    return [span for span, _ in read_headers(path)[0]]


def join_segments(segments: Sequence[Recording], start_s: float, end_s: float) -> Recording | None:
    """One channel from `start_s` to `end_s`, NaN where it has no data; None if it has none.

    Segments may overlap, and differ in data type or by a rounding of their rate.
    """
    inside = [part for part in segments if part.start_s < end_s and part.end_s > start_s]
    if not inside:
        return None
    main = max(inside, key=lambda part: min(part.end_s, end_s) - max(part.start_s, start_s))
    start_s = main.start_s + main.index(start_s) / main.rate_hz
    count, first = round((end_s - start_s) * main.rate_hz), main.index(start_s)
    whole = main.samples[first : first + count]
    if len(inside) == 1 and first >= 0 and len(whole) == count and not _is_fill(whole).any():
        return Recording(main.channel, start_s, main.rate_hz, np.array(whole, float), main.header)
    samples = np.full(count, np.nan)
    for part in inside:
        if abs(part.rate_hz / main.rate_hz - 1) < _SAME_RATE:
            first = part.index(start_s)
            piece = part.samples[max(first, 0) : max(first + len(samples), 0)]
            target = samples[max(-first, 0) :][: len(piece)]
            np.copyto(target, piece, where=np.isnan(target) & ~_is_fill(piece))
    return Recording(main.channel, start_s, main.rate_hz, samples, main.header)


def _is_fill(samples: np.ndarray) -> np.ndarray:
    """Masked samples, Winston's fill, and NumPy's fill for masked floats (1e20) or worse."""
    values = np.asarray(samples)
    fill: np.ndarray = values == WINSTON_FILL
    if isinstance(samples, np.ma.MaskedArray):
        fill |= samples.mask
    return fill | (np.abs(values) > 1e19) if values.dtype.kind == "f" else fill


def _header(trace: Any) -> Header:
    if "knet" in trace.stats:
        return Header(response=Response(Motion.ACCELERATION))
    sac = trace.stats.get("sac", {})
    # SAC counts from straight up, and SEED from the level downwards.
    from_up_deg, motion = float(sac.get("cmpinc", -1)), _SAC_MOTIONS.get(sac.get("idep"))
    return Header(
        from_up_deg - 90 if 0 <= from_up_deg <= 180 else None,
        None if motion is None else Response(motion),
    )
