"""Filters, resampling and spectra that give the same at every recording rate."""

from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from math import ceil, log2

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from volclass.seismic.recordings import FLAT, Recording, Response
from volclass.seismic.settings import WindowSettings

_Filter = Callable[[np.ndarray, WindowSettings], np.ndarray]
_POLES = 4
_ROLL_OFF = 0.1
# The paper's 1.5 s in a window of 20 s.
_FRAME_SHARE = 0.075
_OVERLAP = 0.85
DYNAMIC_RANGE_DB = 45


def butterworth(frequencies_hz: np.ndarray, window: WindowSettings) -> np.ndarray:
    """A four-pole band-pass run forwards and backwards.

    A digital filter's shape depends on its rate. This one is always that of four times the upper
    corner: for 1 to 25 Hz, ObsPy's filter on a 100 Hz channel.
    """
    design_rate_hz = 4 * window.band_hz[1]
    warped = np.tan(np.pi * (frequencies_hz / design_rate_hz).clip(1e-9, 0.499))
    low, high = np.tan(np.pi * np.array(window.band_hz) / design_rate_hz)
    return 1 / (1 + ((warped**2 - low * high) / (warped * (high - low))) ** (2 * _POLES))


def shared_band(frequencies_hz: np.ndarray, window: WindowSettings) -> np.ndarray:
    """1 where every usable channel records faithfully, falling smoothly to 0 at `top_hz`."""
    return np.sin(np.pi / 2 * ((1 - frequencies_hz / window.top_hz) / _ROLL_OFF).clip(0, 1)) ** 2


def core_band(frequencies_hz: np.ndarray, window: WindowSettings) -> np.ndarray:
    """What takes the microseism out of a window whose band reaches down into it."""
    if window.core_hz == window.band_hz[0]:
        return np.ones_like(frequencies_hz)
    ratio = (frequencies_hz / window.core_hz) ** (2 * _POLES)
    return ratio / (1 + ratio)


def core_samples(samples: np.ndarray, window: WindowSettings) -> np.ndarray:
    """`samples` at the window's rate, without the microseism."""
    gains = core_band(np.fft.rfftfreq(len(samples), 1 / window.rate_hz), window)
    return np.fft.irfft(np.fft.rfft(samples) * gains, len(samples))


def causal(frequencies_hz: np.ndarray, window: WindowSettings) -> np.ndarray:
    """The window's core band, with no ringing ahead of an onset."""
    return one_way_high_pass(frequencies_hz, window.core_hz) * shared_band(frequencies_hz, window)


def one_way_high_pass(frequencies_hz: np.ndarray, corner_hz: float) -> np.ndarray:
    """A four-pole Butterworth filter, run forwards only."""
    s = 1j * frequencies_hz[:, None] / corner_hz
    poles = np.exp(1j * np.pi * (2 * np.arange(_POLES) + _POLES + 1) / (2 * _POLES))
    return np.asarray(np.prod(s / (s - poles), axis=1))


def both_ways(frequencies_hz: np.ndarray, window: WindowSettings) -> np.ndarray:
    """One filter to measure through, and one to look for onsets through."""
    return np.stack([butterworth(frequencies_hz, window), causal(frequencies_hz, window)])


def filtered(
    recording: Recording,
    first: int,
    last: int,
    window: WindowSettings,
    shape: _Filter = butterworth,
    pad: bool = True,
    lead: int = 0,
) -> np.ndarray:
    """Samples `first` to `last`, which hold no gap, as filtered velocity at the window's rate.

    `lead` samples of the padding, at that rate, are left before them. A `shape` that gives several
    rows of gains gives as many traces.
    """
    up, down = _rate_ratio(window.rate_hz, recording.rate_hz)
    pad_steps = ceil(window.pad_s * recording.rate_hz / down) if pad else 0
    padded = with_padding(recording, first, last, pad_steps * down, window)
    # With both ends at zero, the transform sees no step where they meet.
    padded = padded - (padded[0] + (padded[-1] - padded[0]) * _ramp(len(padded)))
    steps = fast_length(ceil(len(padded) / down))
    gains = _gains(shape, recording.response, steps * up, window)
    spectrum = np.fft.rfft(padded, steps * down)[: gains.shape[-1]]
    samples = np.fft.irfft(spectrum * gains[..., : len(spectrum)], steps * up)
    count = lead + round((last - first) * up / down)
    return samples[..., pad_steps * up - lead :][..., :count] * (up / down)


def unbroken_run(samples: np.ndarray, index: int) -> tuple[int, int]:
    """The first and last index, exclusive, of the samples round `index` that are not NaN."""
    missing = np.isnan(samples).nonzero()[0]
    if not len(missing):
        return 0, len(samples)
    before, after = missing[missing < index], missing[missing >= index]
    return int(before[-1]) + 1 if len(before) else 0, int(after[0]) if len(after) else len(samples)


def running_mean(values: np.ndarray, count: int) -> np.ndarray:
    """Of each run of `count` along the last axis, or of all if there are fewer.

    >>> running_mean(np.array([0, 2, 4]), 2).tolist()
    [1.0, 3.0]
    """
    count = min(count, values.shape[-1])
    # Laid end to end, the rows are added in one sweep. The runs that straddle two are dropped.
    sums = flat = np.concatenate([values.ravel(), np.zeros(count - 1)])
    length = 1
    # Runs are doubled, a binary digit of `count` at a time. Unlike `cumsum`, that is vectorised.
    for digit in f"{count:b}"[1:]:
        sums, length = sums[:-length] + sums[length:], 2 * length
        if digit == "1":
            sums, length = sums[:-1] + flat[length:], length + 1
    return sums.reshape(values.shape)[..., : values.shape[-1] - count + 1] / count


def amplitude_spectrum(samples: np.ndarray, rate_hz: float) -> tuple[np.ndarray, np.ndarray]:
    """Frequencies, and amplitudes along the last axis."""
    return np.fft.rfftfreq(samples.shape[-1], 1 / rate_hz), np.abs(np.fft.rfft(samples))


def grey_spectrogram(samples: np.ndarray, window: WindowSettings, top_hz: float) -> np.ndarray:
    """Decibels as levels up to 255 at the peak, from `top_hz` down to 0, over the whole window."""
    frame = max(8, round(_FRAME_SHARE * window.samples))
    hop = max(1, round(frame * (1 - _OVERLAP)))
    beyond = window.samples - len(samples) + frame // 2
    padded = np.pad(core_samples(samples, window), (frame // 2, beyond))
    frames = sliding_window_view(padded, frame)[::hop]
    amplitudes = np.abs(np.fft.rfft(frames * np.hanning(frame), 4 * frame)).T
    amplitudes = amplitudes[: round(len(amplitudes) * top_hz / (window.rate_hz / 2))]
    floor = 10 ** (-DYNAMIC_RANGE_DB / 20)
    decibels = 20 * np.log10((amplitudes / amplitudes.max()).clip(floor))
    return (255 * (1 + decibels[::-1] / DYNAMIC_RANGE_DB).clip(0, 1)).astype(np.uint8)


def with_padding(
    recording: Recording, first: int, last: int, pad: int, window: WindowSettings
) -> np.ndarray:
    """With `pad` more samples at each end: recorded ones where there are any, else mirrored."""
    offset = max(first - pad, 0)
    samples = recording.samples[offset : last + pad]
    start, stop = unbroken_run(samples, first - offset)
    samples = samples[start:stop]
    lacking_before, lacking_after = pad - (first - offset - start), pad - (offset + stop - last)
    if not lacking_before and not lacking_after:
        return samples
    edge = max(2, round(recording.rate_hz / window.band_hz[0] / 2))
    before = _mirrored(samples, lacking_before, edge)[::-1]
    return np.concatenate([before, samples, _mirrored(samples[::-1], lacking_after, edge)])


def _mirrored(samples: np.ndarray, count: int, edge: int) -> np.ndarray:
    """Turned about the level at which they begin, so that the microseism runs on smoothly."""
    level = samples[:edge] @ _intercept(min(edge, len(samples)))
    if count >= len(samples):
        samples = np.pad(samples, (0, count), "reflect")
    return np.asarray(2 * level - samples[1 : count + 1])


@lru_cache(64)
def _intercept(count: int) -> np.ndarray:
    """What each sample adds to the start of a line that is fitted with Hann weights."""
    return np.asarray(
        np.polyfit(np.arange(count), np.eye(count), 1, w=np.hanning(count + 2)[1:-1])[1]
    )


@lru_cache(64)
def _rate_ratio(to_hz: float, from_hz: float) -> tuple[int, int]:
    return Fraction(to_hz / from_hz).limit_denominator(2000).as_integer_ratio()


@lru_cache(16)
def _ramp(count: int) -> np.ndarray:
    return np.linspace(0, 1, count)


@lru_cache(256)
def fast_length(count: int) -> int:
    """SciPy's `next_fast_len` picks other lengths, which would change stored models' features."""
    return min(factor << max(0, ceil(log2(count / factor))) for factor in (1, 3, 5, 25))


@lru_cache(256)
def _gains(shape: _Filter, response: Response, count: int, window: WindowSettings) -> np.ndarray:
    frequencies_hz = np.fft.rfftfreq(count, 1 / window.rate_hz)
    gains = shape(frequencies_hz, window)
    if response == FLAT:
        return gains
    return gains * response.to_velocity(frequencies_hz, (window.band_hz[0], window.top_hz))
