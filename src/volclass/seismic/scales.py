"""An event from its onset to its end, whether that takes five seconds or two minutes.

Its *outline* is its power by band and second. Beyond the event's end, or the recording's, the
outline holds the noise that came before the onset. So it is the same in a long file and a short.
"""

from collections.abc import Sequence

import numpy as np

from volclass.seismic.envelopes import BANDS, FRAME_S, QUARTERS, Envelopes
from volclass.seismic.filters import DYNAMIC_RANGE_DB, running_mean

SECONDS = 120
LEAD_S = 15
"""How much of the recording before the onset shows the noise."""
_PER_SECOND = round(1 / FRAME_S)
_NOISE_FROM_S, _LEAST_NOISE_S = 11, 2
_SMOOTHING_S, _LONGEST_LULL_S, _SHORTEST_S = 4, 10, 10
# Ratios of power.
_ABOVE_NOISE, _FLOOR_OF_PEAK = 2, 0.003
_FLOOR = 1e-3
_QUARTER_NAMES = ("lowest", "low", "middle", "high")
_CORE = slice(BANDS // 4, None)
_SPANS_S = np.array([0, 2, 5, 10, 20, 40, 70, SECONDS])
_SHARES = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
_STAGES = np.array([0, 0.1, 0.4, 0.75, 1])
_TIMING_NAMES = (*(f"time_to_{share:.0%}"[:-1] for share in _SHARES), "duration", "width", "peak")
_SHAPE_NAMES = ("peak_to_mean", "active_share", "roughness", "skewness", "kurtosis", "entropy")
SCALE_NAMES = (
    *(f"whole_band_{band + 1}_share" for band in range(BANDS)),
    *(f"whole_{band}_snr" for band in _QUARTER_NAMES),
    *(f"{band}_until_{end_s}s" for band in _QUARTER_NAMES for end_s in _SPANS_S[1:]),
    *(f"whole_{view}_{name}" for view in (*_QUARTER_NAMES, "core") for name in _TIMING_NAMES),
    *(f"whole_{view}_{name}" for view in ("core", "high", "whitened") for name in _SHAPE_NAMES),
    *(f"stage_{stage + 1}_pitch" for stage in range(len(_STAGES) - 1)),
)
HORIZONTAL_NAMES = tuple(f"horizontal_{part}" for part in (*_QUARTER_NAMES[1:], "onset"))
LEVEL = "level"
"""log10 of the event's energy. It depends on the gain, so only its differences are features."""
OUTLINE_NAMES = (*SCALE_NAMES, *HORIZONTAL_NAMES, LEVEL)
_EXTRAS = len(HORIZONTAL_NAMES) + 1
OUTLINE_SIZE = BANDS * (1 + SECONDS) + _EXTRAS


def outline_event(
    vertical: Envelopes, onset_s: float, horizontals: Sequence[Envelopes] = ()
) -> np.ndarray:
    """The outline as one row of logarithms, with the horizontals' ratios and the level last."""
    power, noise = _from_onset(vertical, onset_s)
    ratio = running_mean(Envelopes(0, power).above(noise), _SMOOTHING_S * _PER_SECOND)
    power = power[:, : _frames_to_end(ratio)]
    whole = noise[:, None].repeat((1 + SECONDS) * _PER_SECOND, axis=1)
    whole[:, _PER_SECOND:][:, : power.shape[1]] = power
    whole = running_mean(whole.ravel(), _PER_SECOND)[::_PER_SECOND].reshape(BANDS, -1)
    extras = np.array([np.nan] * len(HORIZONTAL_NAMES) + [_energies(power, noise)[:-1].sum()])
    others = [_from_onset(horizontal, onset_s) for horizontal in horizontals]
    if others and all(other.shape[1] >= min(power.shape[1], 20) for other, _ in others):
        shared = min(power.shape[1], *(other.shape[1] for other, _ in others))
        sideways = np.mean([_energies(other[:, :shared], own) for other, own in others], axis=0)
        extras[:-1] = sideways / _energies(power[:, :shared], noise)
    row = np.concatenate([np.maximum(whole.ravel() / whole[_CORE].max(), 1e-7), extras])
    return np.asarray(np.log10(row), np.float32)


def measure_outlines(outlines: np.ndarray) -> np.ndarray:
    """A row of `OUTLINE_NAMES` for each of `outlines`."""
    count, levels = len(outlines), np.exp(np.log(10) * _levels(outlines).astype(float))
    noise, power = levels[..., :1], levels[..., 1:]
    excess = (power - noise).clip(0)
    excess[..., 0] += _FLOOR * noise[..., 0]
    quarters, by_quarter, quiet = (QUARTERS @ part for part in (excess, power, noise))
    core, energies = quarters[:, 1:].sum(axis=1, keepdims=True), excess.sum(axis=2)
    peak = running_mean(core, 2).max(axis=2, keepdims=True)
    spans = np.add.reduceat(quarters, _SPANS_S[:-1], axis=2) / np.diff(_SPANS_S)
    views = by_quarter[:, 1:].sum(1), power[:, 7:].sum(1), (by_quarter / quiet)[:, 1:].sum(1)
    parts = [
        np.log10(energies / core.sum(axis=2) + _FLOOR),
        np.log10(running_mean(by_quarter, _SMOOTHING_S).max(axis=2) / quiet[..., 0]),
        np.log10(spans / peak + _FLOOR),
        _timings(np.concatenate([quarters, core], axis=1)),
        _shapes(np.stack(views, axis=1)),
        _pitches(excess, core[:, 0]),
        outlines[:, -_EXTRAS:],
    ]
    return np.hstack([part.reshape(count, -1) for part in parts])


def loud_seconds(outline: np.ndarray) -> int:
    """How many are ten times as strong as the noise, and a hundredth as strong as the peak."""
    power = (10 ** _levels(outline[None])[0, _CORE]).sum(axis=0)
    return int(np.count_nonzero(power[1:] > max(10 * power[0], power.max() / 100)))


def grey_outline(outline: np.ndarray) -> np.ndarray:
    """Levels up to 255 at the peak, the highest band first, over all the seconds."""
    levels = _levels(outline[None])[0, ::-1, 1:]
    return (255 * (1 + 10 * levels / DYNAMIC_RANGE_DB).clip(0, 1)).astype(np.uint8)


def _levels(outlines: np.ndarray) -> np.ndarray:
    """By event, band and second, with the noise in place of a first second."""
    return outlines[:, :-_EXTRAS].reshape(len(outlines), BANDS, 1 + SECONDS)


def _from_onset(envelopes: Envelopes, onset_s: float) -> tuple[np.ndarray, np.ndarray]:
    """The power from just before the onset, and the noise in each band."""
    power = envelopes.power
    onset = min(max(round((onset_s - envelopes.start_s) / FRAME_S), 0), power.shape[1] - 1)
    before = power[:, max(onset - _NOISE_FROM_S * _PER_SECOND, 0) : max(onset - _PER_SECOND, 0)]
    # The quietest stretch stands in for noise that was not recorded, or that holds another's coda.
    noise = 1.5 * envelopes.quiet
    if before.shape[1] >= _LEAST_NOISE_S * _PER_SECOND:
        noise = np.minimum(np.maximum(before.sum(axis=1) / before.shape[1], noise / 4), 4 * noise)
    return power[:, max(onset - _PER_SECOND // 2, 0) :][:, : SECONDS * _PER_SECOND], noise


def _frames_to_end(ratio: np.ndarray) -> int:
    """An event lasts until its first long lull. A shorter one may part an LP from its rockfall."""
    is_active = ratio > np.maximum(_ABOVE_NOISE, _FLOOR_OF_PEAK * np.maximum.accumulate(ratio))
    # As bytes, a lull is a run of zeros.
    event, _, _ = is_active.tobytes().partition(bytes(_LONGEST_LULL_S * _PER_SECOND))
    return max(len(event.rstrip(b"\0")) + _SMOOTHING_S * _PER_SECOND, _SHORTEST_S * _PER_SECOND)


def _energies(power: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """In each third of the core, and in all of it over the first two seconds; never below noise."""
    thirds = QUARTERS[1:] @ np.maximum(power.sum(axis=1), noise)
    return np.array([*thirds, power[_CORE, : 2 * _PER_SECOND].sum() + noise[_CORE].sum()])


def _timings(excess: np.ndarray) -> np.ndarray:
    """`_TIMING_NAMES` along the last axis, as log10 of seconds, since events differ so widely."""
    totals = excess.sum(axis=-1, keepdims=True)
    shares = excess / totals
    later = np.cumsum(shares, axis=-1)[..., None, :] - _SHARES[:, None]
    # Each second counts for as much of it as passes before that share of the energy is reached.
    times_s = (1 - later / (shares[..., None, :] + 1e-12)).clip(0, 1).sum(axis=-1)
    smooth = running_mean(excess, 2)
    peaks = smooth.max(axis=-1, keepdims=True)
    near_peak = np.square(np.square(smooth / peaks))
    peak_s = near_peak @ np.arange(smooth.shape[-1]) / near_peak.sum(axis=-1)
    parts = [times_s, times_s[..., -1:] - times_s[..., :1], totals / peaks, peak_s[..., None]]
    return np.log10(np.concatenate(parts, axis=-1) + 0.5)


def _shapes(power: np.ndarray) -> np.ndarray:
    """`_SHAPE_NAMES` along the last axis. The noise is left in, as an analyst would see it."""
    fine = np.sqrt(power)
    smooth = np.sqrt(running_mean(power, 5))
    peaks, shares = smooth.max(axis=-1), power / power.sum(axis=-1, keepdims=True)
    offsets = np.arange(SECONDS) - (shares @ np.arange(SECONDS))[..., None]
    second = shares * offsets * offsets
    variance = second.sum(axis=-1)
    values = [
        np.log10(peaks / smooth.mean(axis=-1)),
        (4 * smooth / peaks[..., None] - 1.5).clip(0, 1).mean(axis=-1),
        np.abs(fine[..., 2:-2] - smooth).sum(axis=-1) / smooth.sum(axis=-1),
        np.arcsinh((second * offsets).sum(axis=-1) / variance**1.5),
        np.log10((second * offsets * offsets).sum(axis=-1) / variance**2),
        -(shares * np.log(shares)).sum(axis=-1) / np.log(SECONDS),
    ]
    return np.stack(values, axis=-1)


def _pitches(excess: np.ndarray, core: np.ndarray) -> np.ndarray:
    """The mean band in each stage of the event's energy: an LP with a rockfall goes up."""
    gathered = np.cumsum(core, axis=1) / core.sum(axis=1, keepdims=True)
    in_stage = gathered[:, None].clip(_STAGES[:-1, None], _STAGES[1:, None]) - _STAGES[:-1, None]
    weights = np.diff(in_stage, axis=2, prepend=0) / (core[:, None] + 1e-30)
    spectra = weights @ excess.transpose(0, 2, 1)
    return np.asarray(spectra @ np.arange(1, BANDS + 1) / spectra.sum(axis=2))
