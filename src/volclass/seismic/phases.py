"""Telling an event's first arrival from its later phases, and those from the next event.

Times are counted in frames, of which a window has 80: four to a second in the paper's.
"""

from functools import lru_cache

import numpy as np

from volclass.seismic.settings import WindowSettings

_FRAMES_PER_WINDOW = 80
_BRIEF, _LONG = 4, 12
_MOST_EARLIER_PHASES = 3
# Ratios of power, in the low, middle and high band. A band of few frequencies wavers more.
_RISE = np.array([8.0, 5, 4])
_STAYS_UP, _MOSTLY = 2, 0.8
_DISTINCT = 6
_SHARE_OF_PEAK = 0.0004
_CLEAR_OF_NOISE = 10
_NEW_RISE, _PEAKED, _DECAYED, _MATTERS, _LARGER = 8, 0.9, 0.15, 0.5, 30
# S seldom has ten times P's amplitude, and never comes with so much more of one band.
_LARGER_THAN_S, _LARGER_THAN_S_IN_A_BAND = 25, 400


def frame_samples(window: WindowSettings) -> int:
    return max(4, window.samples // _FRAMES_PER_WINDOW)


def earliest_phase(
    trace: np.ndarray, earliest: int, onset: int, window: WindowSettings
) -> tuple[int, bool] | None:
    """Roughly where an arrival from `earliest` on leads up to `onset`, if one does.

    With the sample comes whether it shows best above the low band.
    """
    hop = frame_samples(window)
    power = _band_power(trace[: onset + window.samples // 2], window)
    sums, end, found = _sums(power), min(onset // hop - 1, len(power)), None
    floor = _floor(sums, end)
    for _ in range(_MOST_EARLIER_PHASES):
        at = np.arange(max(earliest // hop, _BRIEF), end - 1)
        if not len(at):
            break
        # The longer before it something comes, the larger it must be to belong to the event.
        before = _level_before(sums, at, floor * (1 + ((onset / hop - at) / _LONG) ** 2)[:, None])
        after = _means(sums, at, np.minimum(_BRIEF, end - at))
        margins = after / before / _RISE
        if margins.max() <= 1:
            break
        # What has died away again must have stood well out, or it was a gust of noise.
        for frame, band in zip(*((margins > 1) & (margins <= _DISTINCT)).nonzero(), strict=True):
            is_up = after[frame:, band] > _STAYS_UP * before[frame, band]
            margins[frame, band] *= np.count_nonzero(is_up) > _MOSTLY * len(is_up)
        if margins.max() <= 1:
            break
        place = int(margins.max(axis=1).argmax())
        end = int(at[place]) - 1
        found = (end + 2) * hop, bool(margins[place].argmax())
    return found


def first_rise(
    trace: np.ndarray, earliest: int, latest: int, window: WindowSettings
) -> tuple[int, bool] | None:
    """As `earliest_phase`, for the first arrival between two samples, whatever follows it."""
    hop = frame_samples(window)
    sums = _sums(_band_power(trace[: latest + window.samples // 5], window))
    at = np.arange(max(earliest // hop - 1, _BRIEF), min(latest // hop, len(sums) - _BRIEF))
    if not len(at):
        return None
    margins = _means(sums, at, _BRIEF) / _level_before(sums, at, _floor(sums, at[0])) / _RISE
    best = margins.max(axis=1)
    if not len(risen := np.flatnonzero(best > 1)):
        return None
    place = risen[0] + int(best[risen[0] :][: _BRIEF + 1].argmax())
    return (int(at[place]) + 1) * hop, bool(margins[place].argmax())


def next_onset(trace: np.ndarray, onset: int, s_until: int, window: WindowSettings) -> int | None:
    """A sample just before another event begins, if one does that would spoil the measurement.

    Up to `s_until`, the event's own S may arrive. After it, so may a rockfall's next pulse.
    """
    hop = frame_samples(window)
    power = _band_power(trace, window)
    first, sums = max(onset // hop - 1, 0), _sums(power)
    if len(power) - first <= 2 * _BRIEF:
        return None
    brief = _brief(sums)
    # Each runs over the frames at which a second event could begin.
    after, before = brief[first + _BRIEF :], brief[first:-_BRIEF].copy()
    before[_BRIEF:] = (before[_BRIEF:] + before[:-_BRIEF]) / 2
    if not (risen := after > _NEW_RISE * before).any():
        return None
    peak = np.maximum.accumulate(brief[first:-_BRIEF])
    noise = np.partition(brief, len(brief) // 10, axis=0)[len(brief) // 10]
    if first >= _BRIEF:
        noise = np.maximum(noise, brief[: first - _BRIEF + 1].min(axis=0))
    # If nothing has shown yet, what rises now is the event itself.
    risen &= (peak > _CLEAR_OF_NOISE * noise).any(axis=1, keepdims=True)
    total = peak.sum(axis=1, keepdims=True)
    growth = after.sum(axis=1, keepdims=True) / total
    left = (before - noise).sum(axis=1, keepdims=True) / total
    stands_apart = (left < _DECAYED) & (after > _MATTERS * peak) & (after > _CLEAR_OF_NOISE * noise)
    if not (risen & (stands_apart | (growth > _LARGER_THAN_S))).any():
        return None
    is_strong = (peak > _CLEAR_OF_NOISE**2 * noise).any(axis=1)
    has_peaked = (left < _PEAKED) & (np.cumsum(is_strong) > _BRIEF // 2)[:, None]
    frames = first + _BRIEF + np.arange(len(after))[:, None]
    is_new = np.where(
        frames * hop < s_until,
        has_peaked & (growth > _LARGER_THAN_S) & (after > _LARGER_THAN_S_IN_A_BAND * peak),
        stands_apart | (growth > _LARGER),
    )
    places, bands = np.nonzero(risen & is_new)
    if not len(places):
        return None
    start, band = int(frames[places[0], 0]), bands[0]
    louder = power[start : start + _BRIEF, band] > _NEW_RISE / 2 * before[places[0], band]
    return (start + int(louder.argmax())) * hop


def _floor(sums: np.ndarray, start: int) -> np.ndarray:
    """What is too faint to matter, beside the peak that follows frame `start`."""
    peaks = _brief(sums[max(start, 0) :]).max(axis=0, initial=0)
    return np.asarray(_SHARE_OF_PEAK * np.maximum(peaks, peaks.sum() / 10))


def _level_before(sums: np.ndarray, at: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """What an arrival must rise above. A lull is not the noise, nor is a file's first second."""
    brief = np.sort(_brief(sums[: at[-1] + 1]), axis=0)
    level = np.maximum(_means(sums, at, -_LONG), brief[len(brief) // 5])
    return np.asarray(level * np.maximum(_LONG / at, 1)[:, None] + floor / _RISE)


def _band_power(trace: np.ndarray, window: WindowSettings) -> np.ndarray:
    """By frame and band. Frame `n` is centred on the start of hop `n + 1`."""
    hop = frame_samples(window)
    transform, bands = _transform(window)
    hops = trace[: len(trace) // hop * hop].reshape(-1, hop)
    parts = hops[:-1] @ transform[:hop] + hops[1:] @ transform[hop:]
    power = parts**2 @ bands
    return power + (1e-9 * power.max(initial=0) + 1e-300)


@lru_cache(16)
def _transform(window: WindowSettings) -> tuple[np.ndarray, np.ndarray]:
    """A tapered Fourier transform as a matrix, and the band of each of its columns."""
    count = 2 * frame_samples(window)
    shares = np.fft.rfftfreq(count, 1 / window.rate_hz) / window.top_hz
    waves = np.fft.rfft(np.diag(np.hanning(count + 1)[:-1]))[:, shares <= 1]
    bands = np.eye(len(_RISE))[np.digitize(np.arange(waves.shape[1]), [3, 6])]
    return np.hstack([waves.real, waves.imag]), np.vstack([bands, bands])


def _sums(power: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(power) + 1, power.shape[1]))
    power.cumsum(axis=0, out=sums[1:])
    return sums


def _brief(sums: np.ndarray) -> np.ndarray:
    """The mean of the few frames from each on."""
    return np.asarray((sums[_BRIEF:] - sums[:-_BRIEF]) / _BRIEF)


def _means(sums: np.ndarray, at: np.ndarray, counts: np.ndarray | int) -> np.ndarray:
    """Of the frames from each of `at` on or, for a negative count, before it."""
    other = np.minimum(np.maximum(at + counts, 0), len(sums) - 1)
    return np.asarray((sums.take(other, 0) - sums.take(at, 0)) / (other - at)[:, None])
