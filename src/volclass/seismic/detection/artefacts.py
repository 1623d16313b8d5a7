"""What the instrument or its telemetry put into a recording: dropouts, spikes and calibrations.

All of it works on the differences between samples, in which an offset or a drift is nothing, and
a gap can be filled with zeros.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_CELL_S = 0.5
_BRIDGED_S = 0.3
"""A gap this short is interpolated."""
_LONGEST_CLIP_S = 2
_STRIDE = 8
_SUSPECT_RATIO = 6
"""Of a cell's largest jump to its mean one. Noise gives about 3."""
_GLITCH_RATIO, _GLITCH_RATIO_IN_EVENT = 7, 40
_GLITCH_S = 0.08
_STOP_RATIO = 4
_STEADY_CELLS, _LONGEST_CALIBRATION_CELLS = 3, 180


@dataclass(frozen=True)
class Cleaned:
    jumps: np.ndarray
    """From each sample to the next, with spikes interpolated, and 0 across gaps and steps."""
    gaps: np.ndarray
    """The first and last index, exclusive, of each stretch that was not recorded."""
    faults: np.ndarray
    """Likewise for what was recorded but is not ground motion."""


def runs(mask: np.ndarray) -> np.ndarray:
    """The first and last index, exclusive, of each run of True.

    >>> runs(np.array([True, False, True, True])).tolist()
    [[0, 1], [2, 4]]
    """
    padded = np.concatenate([[False], mask, [False]])
    return np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2)


def clean(samples: np.ndarray, rate_hz: float) -> Cleaned:
    """`samples` have NaN in their gaps."""
    jumps = np.zeros(len(samples), np.float32)
    np.subtract(samples[1:], samples[:-1], out=jumps[1:], casting="same_kind")
    cell = max(round(_CELL_S * rate_hz), 16)
    sizes, levels = _sizes(jumps, cell)
    gaps = runs(np.isnan(jumps)).tolist() if np.isnan(levels).any() else []
    quantum = _quantum(sizes)
    gaps += _fills(samples, jumps, levels, cell, quantum, rate_hz)
    gaps += _ramps(jumps, quantum)
    left = []
    for first, last in gaps:
        rise = float(samples[last - 1]) - samples[first - 1] if first > 1 else np.nan
        bridged = last - first <= _BRIDGED_S * rate_hz and np.isfinite(rise)
        jumps[first:last] = rise / (last - first) if bridged else 0
        left += [(first, last)] * (not bridged)
    if gaps:
        jumps[np.isnan(jumps)] = 0
        sizes, levels = _sizes(jumps, cell)
    steps = _mend_glitches(jumps, sizes, levels, quantum, rate_hz)
    faults = [*steps, *(cell * np.array(run) for run in _calibrations(levels))]
    return Cleaned(jumps, *(np.array(of, int).reshape(-1, 2) for of in (left, faults)))


def _sizes(jumps: np.ndarray, cell: int) -> tuple[np.ndarray, np.ndarray]:
    """The size of each jump, in a row for each cell, and the mean of each row."""
    sizes = np.abs(jumps[: len(jumps) // cell * cell]).reshape(-1, cell)
    return sizes, sizes @ np.full(cell, 1 / cell, np.float32)


def _quantum(sizes: np.ndarray) -> float:
    """About one count."""
    some = sizes[::16].ravel()
    return float(some[some > 0].min(initial=np.inf))


def _fills(
    samples: np.ndarray,
    jumps: np.ndarray,
    levels: np.ndarray,
    cell: int,
    quantum: float,
    rate_hz: float,
) -> list[list[int]]:
    """Gaps that were filled with one value, with the jumps into and out of them."""
    still = jumps == 0
    eights = still[: len(still) // 8 * 8].view(np.uint64) == 0x0101010101010101
    if not eights.any():
        return []
    moving = levels[levels > 0]
    # A quiet station with a coarse digitiser stands still for a while of itself.
    coarse = moving.size and np.median(moving) < 3 * quantum
    found, reach = runs(still), round(_LONGEST_CLIP_S * rate_hz)
    fills = []
    for first, last in found[np.diff(found)[:, 0] >= (40 * cell if coarse else 15)].tolist():
        near, value = samples[max(first - reach, 0) : last + reach], samples[first]
        clipped = last - first < reach and value != 0 and value in (near.min(), near.max())
        if not clipped:
            fills.append([max(first - 1, 0), min(last + 1, len(jumps))])
    return fills


def _ramps(jumps: np.ndarray, quantum: float) -> list[list[int]]:
    """Gaps that were filled with a straight line, whose jumps are all alike but for rounding."""
    bends = np.abs(jumps[_STRIDE::_STRIDE] - jumps[_STRIDE - 1 : -1 : _STRIDE])
    some = np.sort(bends[::16][bends[::16] > 0])
    usual = some[len(some) // 2] if len(some) else 0
    straight = bends <= (rounding := max(quantum, usual / 1000))
    threes = straight[:-2] & straight[1:-1] & straight[2:]
    if usual < 6 * quantum or not (threes[:-3] & threes[3:]).any():
        return []
    found = _STRIDE * runs(straight)
    return [
        [first, min(last + _STRIDE, len(jumps))]
        for first, last in found[np.diff(found)[:, 0] >= 6 * _STRIDE].tolist()
        if (inside := jumps[first + _STRIDE : last]).any() and np.ptp(inside) <= 2 * rounding
    ]


def _mend_glitches(
    jumps: np.ndarray, sizes: np.ndarray, levels: np.ndarray, quantum: float, rate_hz: float
) -> list[tuple[int, int]]:
    """Interpolate over spikes and take out steps, in place. Gives where the steps were."""
    cell, half = sizes.shape[1], max(2, round(_GLITCH_S * rate_hz))
    limits = _SUSPECT_RATIO * np.maximum(levels, quantum)
    peaks = np.flatnonzero(sizes > limits[:, None])
    peaks = peaks[(peaks >= cell + half) & (peaks < sizes.size - cell - half)]
    if not len(peaks):
        return []
    flat, flank = sizes.ravel(), half + np.arange(cell)
    before, after = (
        np.sort(flat[peaks[:, None] + side * flank])[:, 3 * cell // 4].clip(quantum)
        for side in (-1, 1)
    )
    # An earthquake's first swing is followed by more.
    ratios = np.where(after > 3 * before, _GLITCH_RATIO_IN_EVENT, _GLITCH_RATIO)
    usual = np.maximum(before, after)
    glitch = flat[peaks] > ratios * usual
    glitch[glitch] = ~_in_clipped_event(peaks[glitch] // cell, flat[peaks[glitch]], levels)
    steps, done = [], 0
    for peak, level in zip(peaks[glitch], usual[glitch], strict=True):
        if peak >= done:
            odd = np.flatnonzero(flat[peak - half : peak + 2 * half] > 3 * level) + peak - half
            first, done = odd[0] - 1, odd[-1] + 2
            net = jumps[first:done].sum()
            is_step = abs(net) > 3 * level * np.sqrt(done - first)
            jumps[first:done] = 0 if is_step else net / (done - first)
            # What is left of a wide glitch would still ring.
            if is_step or len(odd) > 4:
                steps.append((first, done))
    return steps


def _in_clipped_event(cells: np.ndarray, sizes: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """A hard-clipped earthquake leaps from limit to limit like a square wave, but has a coda."""
    inside = np.zeros(len(cells), bool)
    for train in np.split(np.arange(len(cells)), np.flatnonzero(np.diff(cells) > 4) + 1):
        if len(train):
            first, last = cells[train[[0, -1]]]
            before, after = levels[max(first - 120, 0) : first], levels[last + 2 : last + 12]
            if after.size and (coda := np.median(after)) > _STOP_RATIO * np.median(before) > 0:
                inside[train] = sizes[train] < _GLITCH_RATIO_IN_EVENT * coda
    return inside


def _calibrations(levels: np.ndarray) -> list[tuple[int, int]]:
    """Cells of signals that start at once, hold steady and stop dead, as the ground's never do."""
    padded = np.concatenate([levels[:1].repeat(_STEADY_CELLS), levels, levels[-1:].repeat(5)])
    shifted = sliding_window_view(padded, len(levels))
    steady, after = shifted[:_STEADY_CELLS].min(axis=0), shifted[_STEADY_CELLS + 1 : -1]
    found = []
    for stop in np.flatnonzero((steady > _STOP_RATIO * after.max(axis=0)) & after.all(axis=0)):
        earlier = levels[max(stop - _LONGEST_CALIBRATION_CELLS, 0) : stop]
        quiet = np.flatnonzero(earlier < steady[stop] / _STOP_RATIO)
        if len(quiet) and earlier[quiet[-1] + 1 :].max(initial=0) < 2.5 * steady[stop]:
            found.append((int(stop - len(earlier) + quiet[-1]), int(stop + 1)))
    return found
