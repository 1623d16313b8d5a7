"""An event's window: checked for faults, filtered, cut, and tapered at its edges."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import lru_cache
from math import inf

import numpy as np

from volclass.core.errors import InputError
from volclass.seismic.filters import both_ways, filtered, unbroken_run
from volclass.seismic.onset import signal_to_noise, station_weights
from volclass.seismic.phases import next_onset
from volclass.seismic.recordings import Recording
from volclass.seismic.settings import CURRENT, USABLE_SHARE_OF_RATE, Preprocessing, WindowSettings

_MAX_CLIPPED_SHARE = 0.005
# Shares of the range. A limit that was followed by a filter is blurred over the deeper one.
_TOP_DEPTHS = (0.08, 0.04)
# A smooth peak is half as wide at one depth as at four times that depth.
_FLAT_WIDTH_RATIO = 0.63
_MIN_FLAT_TOPS = 3
_TREMOR_LINES, _TREMOR_CYCLES, _TREMOR_POWER_SHARE = 3, 10, 0.999
_DROPOUT_S = 0.5
_SPIKE_RATIO = 30
_SPIKE_SAMPLES = 5
# Of steady noise's jumps, the largest is seldom 1.7 times the thirtieth largest.
_GLITCH_RANK, _GLITCH_RATIO = 30, 1.7
_GLITCH_SAMPLES, _GLITCH_FLANK = 12, 50
# More knocks than these may be the ground's.
_MAX_GLITCHES = 2
# A pick may be a little late.
_BEFORE_NEXT_S = 0.1
TAPERED_SHARE = 0.01
LONGER_SPAN = (-0.5, 2.0)
"""What a rater may ask to see, in window lengths from the onset."""


class Reason(StrEnum):
    NO_STATION = "no station"
    NO_DATA = "no data"
    GAP = "gap"
    CLIPPED = "clipped"
    FLAT = "flat"
    SPIKE = "spike"
    RATE_TOO_LOW = "rate too low"
    TOO_SHORT = "too short"
    OVERLAPPED = "overlapped"
    NO_EVENT = "no event"
    CONTINUOUS = "continuous data"
    TRUNCATED = "truncated"
    UNREADABLE = "unreadable"
    MISNAMED = "misnamed"


class UnusableError(InputError):
    """A recording that must not be measured."""

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason, self.detail = reason, detail

    def __str__(self) -> str:
        return f"{self.reason}: {self.detail}"


@dataclass(frozen=True)
class Window:
    """Filtered samples in proportion to ground velocity; fewer if the file or the event ends.

    Times are seconds since 1970, UTC.
    """

    channel: str
    start_s: float
    onset_s: float
    samples: np.ndarray
    snr: float
    """NaN if there was no other station to weigh it against."""
    sensor: str
    """The name that the station term of the channel's epoch goes by."""


def cut_window(
    recording: Recording,
    sensor: str,
    start_s: float,
    length_s: float,
    onset_s: float,
    window: WindowSettings,
    steps: Preprocessing = CURRENT,
    with_snr: bool = True,
    next_s: float = inf,
    s_until_s: float = -inf,
) -> Window:
    """Cut `length_s`, or up to the next event, or raise `UnusableError`.

    That event is found in the samples, unless it is known to begin at `next_s`. An arrival before
    `s_until_s` is probably this event's S.
    """
    first = recording.index(start_s)
    last = first + round(length_s * recording.rate_hz)
    pad = round(window.pad_s * recording.rate_hz)
    wants_lead = with_snr or steps.separates_events
    lead = _recorded_lead(recording, first, pad, window) if wants_lead else 0
    start_s, with_lead = recording.start_s + first / recording.rate_hz, None
    if steps.separates_events:
        recorded = min(unbroken_run(recording.samples, max(first, 0))[1], last)
        if first >= 0 and recorded - first > recording.rate_hz * window.enough_s / 2:
            with_lead, sharp = filtered(recording, first, recorded, window, both_ways, lead=lead)
            times_s = onset_s, max(s_until_s, onset_s + window.enough_s)
            onset, s_until = (lead + round((at_s - start_s) * window.rate_hz) for at_s in times_s)
            if (found := next_onset(sharp, onset, s_until, window)) is not None:
                next_s = min(next_s, start_s + (found - lead) / window.rate_hz + _BEFORE_NEXT_S)
        if next_s - onset_s < window.enough_s:
            if with_lead is not None:
                _check_continuity(recording, first, recorded, pad)
            raise UnusableError(
                Reason.OVERLAPPED,
                f"the next event begins {max(next_s - onset_s, 0):.1f} s after it at "
                f"{recording.channel}, and {window.enough_s:g} s are needed.",
            )
        if next_s < start_s + length_s + window.pad_s:
            # The filter runs backwards too, and would ring ahead of a larger event.
            end = recording.index(next_s - _BEFORE_NEXT_S)
            recording, with_lead = replace(recording, samples=recording.samples[:end]), None
            if end < last:
                last, length_s = end, (end - first) / recording.rate_hz
    _check_samples(recording, first, last, pad, steps)
    if with_lead is None:
        with_lead = filtered(recording, first, last, window, lead=lead)
    cut = with_lead[lead:][: window.samples]
    if length_s >= window.length_s and len(cut) < window.samples:
        # A rate that does not divide the window evenly can leave it one sample short.
        cut = np.resize(cut, window.samples)
    samples = (cut * _edge_taper(len(cut))).astype(np.float32)
    snr = signal_to_noise(with_lead, lead, window) if with_snr else np.nan
    name = sensor if steps.uses_metadata else recording.channel
    return Window(recording.channel, start_s, onset_s, samples, snr, name)


def weights_of(windows: Sequence[Window], steps: Preprocessing) -> np.ndarray:
    """The weight of each of an event's windows in its features."""
    if len(windows) == 1 or not steps.weights_stations:
        return np.ones(len(windows))
    return station_weights(np.array([cut.snr for cut in windows]))


def with_say(windows: Sequence[Window], steps: Preprocessing) -> list[Window]:
    """An event's windows that have any weight, the heaviest first and otherwise in their order."""
    weights = weights_of(windows, steps)
    return [windows[at] for at in np.argsort(-weights, kind="stable") if weights[at]]


def without_glitches(recording: Recording) -> Recording:
    """Less any zero-padding, and with lone spikes and steps mended; the same object if it has none.

    This is only for telling whether there is an event, and is never measured.
    """
    moves = np.flatnonzero(np.diff(recording.samples))
    padding = _DROPOUT_S * recording.rate_hz
    start = moves[0] + 1 if moves[0] > padding else 0
    stop = moves[-1] + 1 if len(recording.samples) - moves[-1] > padding else None
    samples = recording.samples[start:stop].copy()
    glitches = _glitches(samples) if len(samples) > 2 * _GLITCH_RANK else []
    if not glitches and len(samples) == len(recording.samples):
        return recording
    for first, last in glitches:
        # A parabola with a step in it, fitted to both flanks, follows the microseism across.
        near = np.arange(max(first - _GLITCH_FLANK, 0), min(last + _GLITCH_FLANK, len(samples)))
        near = near[((near < first) | (near >= last)) & np.isfinite(samples[near])]
        terms = np.column_stack([near >= last, np.vander(near - first, 3)])
        step, *parabola = np.linalg.lstsq(terms, samples[near])[0]
        samples[first:last] = np.polyval(parabola, np.arange(last - first))
        samples[last:] -= step
    return replace(
        recording, start_s=recording.start_s + start / recording.rate_hz, samples=samples
    )


def check_rate(recording: Recording, window: WindowSettings) -> None:
    faithful_hz = USABLE_SHARE_OF_RATE * recording.rate_hz
    if faithful_hz < window.top_hz * 0.999:
        raise UnusableError(
            Reason.RATE_TOO_LOW,
            f"{recording.channel} is sampled at {recording.rate_hz:g} Hz, so it records only up "
            f"to {faithful_hz:g} Hz, and the band goes up to {window.top_hz:g} Hz.",
        )


def _check_samples(
    recording: Recording, first: int, last: int, pad: int, steps: Preprocessing
) -> None:
    """Refuse samples `first` to `last`. A spike within `pad` of them would ring into them."""
    samples, channel = recording.samples[max(first, 0) : last], recording.channel
    if len(samples) < last - first or np.isnan(samples.sum()):
        raise UnusableError(Reason.GAP, f"{channel} lacks samples in the window.")
    lowest, highest = samples.min(), samples.max()
    if lowest == highest:
        raise UnusableError(Reason.FLAT, f"{channel} does not move in the window.")
    _check_continuity(recording, first, last, pad)
    clipped = _piled_up(samples, highest) + _piled_up(samples, lowest)
    if steps.finds_flat_tops:
        clipped = max(
            clipped, _on_flat_tops(samples, lowest, highest), _wraps(samples, highest - lowest)
        )
    if clipped > _MAX_CLIPPED_SHARE * len(samples):
        raise UnusableError(Reason.CLIPPED, f"{channel} has {clipped} samples at its limits.")


def _check_continuity(recording: Recording, first: int, last: int, pad: int) -> None:
    channel = recording.channel
    if _drops_out(recording, first, last, pad):
        raise UnusableError(Reason.GAP, f"{channel} has a gap that was filled with one value.")
    if _has_spike(recording.samples[max(first - pad, 0) : last + pad]):
        raise UnusableError(Reason.SPIKE, f"{channel} has a glitch that dwarfs the signal.")


def _piled_up(samples: np.ndarray, extreme: float) -> int:
    """How many samples equal the extreme, if far more than equal the next value in."""
    count = np.count_nonzero(samples == extreme)
    if count < 3:
        return 0
    inwards = np.abs(samples[samples != extreme] - extreme)
    next_count = np.count_nonzero(inwards == inwards.min())
    return int(count) if count > 3 * next_count else 0


def _on_flat_tops(samples: np.ndarray, lowest: float, highest: float) -> int:
    """How many samples lie on flattened peaks at the ends of the range.

    An amplifier or a radio link saturates before the digitiser does, so noise rides on the limit.
    """
    depths = np.concatenate([samples - lowest, [highest - lowest], highest - samples])
    counts = [0]
    for top in (depth * (highest - lowest) for depth in _TOP_DEPTHS):
        inside = (depths < top).nonzero()[0]
        if len(inside) <= _MAX_CLIPPED_SHARE * len(samples):
            break
        thirds = inside[2:][inside[2:] - inside[:-2] == 2]
        if 1 + np.count_nonzero(thirds[1:] - thirds[:-1] > 1) < _MIN_FLAT_TOPS:
            break
        counts.append(_on_tops_within(top, depths))
    return 0 if any(counts) and _is_harmonic(samples) else max(counts)


def _is_harmonic(samples: np.ndarray) -> bool:
    """Whether a few steady lines are all there is. They can flatten peaks; a limit adds more."""
    power = np.abs(np.fft.rfft((samples - samples.mean()) * np.hanning(len(samples)))) ** 2
    total, cycles = power.sum(), power.argmax()
    for _ in range(_TREMOR_LINES):
        line = int(power.argmax())
        power[max(line - 3, 0) : line + 4] = 0
    return bool(cycles >= _TREMOR_CYCLES and power.sum() < (1 - _TREMOR_POWER_SHARE) * total)


def _wraps(samples: np.ndarray, span: float) -> int:
    """How often an integer overflowed: leaps across the range, if they outnumber lesser ones.

    A tone near the Nyquist frequency leaps as far, but all the time.
    """
    jumps = np.abs(samples[1:] - samples[:-1])
    leaps, lesser = (np.count_nonzero(jumps > share * span) for share in (2 / 3, 1 / 3))
    return int(leaps) if lesser < 2 * leaps and lesser < len(jumps) / 4 else 0


def _on_tops_within(top: float, depths: np.ndarray) -> int:
    """Widths are interpolated between samples, or the few samples of a tone's peak would pass."""
    near = depths < 4 * top
    steps = (near[1:] | near[:-1]).nonzero()[0]
    before, after = depths[steps], depths[steps + 1]
    nearer, stride = np.minimum(before, after), np.abs(after - before) + 1e-9 * top
    peak = (before >= 4 * top).cumsum()
    width, flank_width = (
        np.bincount(peak, np.minimum(np.maximum(level - nearer, 0) / stride, 1))
        for level in (top, 4 * top)
    )
    counts = np.bincount(peak, after < top)
    flat = counts[(counts >= 3) & (width > _FLAT_WIDTH_RATIO * flank_width)]
    return int(flat.sum()) if len(flat) >= _MIN_FLAT_TOPS else 0


def _has_spike(samples: np.ndarray) -> bool:
    """Whether a few jumps, in and out of the glitch, are far larger than all the rest."""
    jumps = np.abs(samples[1:] - samples[:-1])
    comparable = np.count_nonzero(jumps >= np.fmax.reduce(jumps) / _SPIKE_RATIO)
    return bool(comparable <= 2 * _SPIKE_SAMPLES)


def _glitches(samples: np.ndarray) -> list[tuple[int, int]]:
    """The first and last index, exclusive, of each brief run of jumps that outdo all the rest."""
    jumps = np.diff(samples)
    jumps = np.nan_to_num(np.abs(jumps - np.convolve(jumps, np.full(9, 1 / 9), "same")))
    odd = np.flatnonzero(jumps > _GLITCH_RATIO * np.partition(jumps, -_GLITCH_RANK)[-_GLITCH_RANK])
    runs = np.split(odd, np.flatnonzero(np.diff(odd) > _GLITCH_FLANK) + 1) if len(odd) else []
    brief = [(run[0], run[-1] + 2) for run in runs if np.ptp(run) < _GLITCH_SAMPLES]
    return brief if len(brief) <= _MAX_GLITCHES else []


def _drops_out(recording: Recording, first: int, last: int, pad: int) -> bool:
    """Whether a constant stretch breaks off a live signal, or runs well into the window.

    A coda that dies away below one count does neither.
    """
    offset = max(first - pad, 0)
    samples = recording.samples[offset:last]
    length = max(8, round(_DROPOUT_S * recording.rate_hz))
    coarse = samples[:: length // 4]
    still = coarse[1:] == coarse[:-1]
    if not (still[2:] & still[1:-1] & still[:-2]).any():
        return False
    repeats, span = samples[1:] == samples[:-1], np.ptp(samples[first - offset :])
    edges = np.flatnonzero(np.diff(repeats, prepend=False, append=False)).reshape(-1, 2)
    for start, stop in edges[np.diff(edges)[:, 0] >= length]:
        before = samples[max(start - length, 0) : start + 1]
        broken_off = len(np.unique(before)) >= 8 and np.ptp(before) > span / 100
        dead_at_onset = start <= first - offset and stop > first - offset + 3 * length
        if stop > first - offset and (broken_off or dead_at_onset):
            return True
    return False


def _recorded_lead(recording: Recording, first: int, pad: int, window: WindowSettings) -> int:
    """How much of the padding is real. An event that fills its window shows only against that."""
    earlier = recording.samples[max(first - pad + 1, 0) : first]
    start, stop = unbroken_run(earlier, len(earlier))
    return int((stop - start) * window.rate_hz / recording.rate_hz)


@lru_cache(16)
def _edge_taper(count: int) -> np.ndarray:
    """A Hann taper on the outermost hundredth at each end, which is over before the onset."""
    from_edge = np.minimum(np.arange(count), np.arange(count)[::-1])
    return np.sin(np.pi / 2 * (from_edge / max(1, int(TAPERED_SHARE * count))).clip(0, 1)) ** 2
