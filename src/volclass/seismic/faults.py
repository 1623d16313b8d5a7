"""Why a recording must not be measured: gaps, spikes, clipping and a rate that is too low."""

from dataclasses import replace
from enum import StrEnum

import numpy as np

from volclass.core.errors import InputError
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


def is_clipped(samples: np.ndarray) -> bool:
    """Of raw samples that move, and have no gap."""
    return _at_limits(samples, CURRENT) > _MAX_CLIPPED_SHARE * len(samples)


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


def check_samples(
    recording: Recording, first: int, last: int, pad: int, steps: Preprocessing
) -> None:
    """Refuse samples `first` to `last`. A spike within `pad` of them would ring into them."""
    samples, channel = recording.samples[max(first, 0) : last], recording.channel
    if len(samples) < last - first or np.isnan(samples.sum()):
        raise UnusableError(Reason.GAP, f"{channel} lacks samples in the window.")
    if samples.min() == samples.max():
        raise UnusableError(Reason.FLAT, f"{channel} does not move in the window.")
    check_continuity(recording, first, last, pad)
    if (clipped := _at_limits(samples, steps)) > _MAX_CLIPPED_SHARE * len(samples):
        raise UnusableError(Reason.CLIPPED, f"{channel} has {clipped} samples at its limits.")


def _at_limits(samples: np.ndarray, steps: Preprocessing) -> int:
    lowest, highest = samples.min(), samples.max()
    piled = _piled_up(samples, highest) + _piled_up(samples, lowest)
    if not steps.finds_flat_tops:
        return piled
    return max(piled, _on_flat_tops(samples, lowest, highest), _wraps(samples, highest - lowest))


def check_continuity(recording: Recording, first: int, last: int, pad: int) -> None:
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
