"""A window's features, in the time, spectral and cepstral domains of Malfante et al. (2018).

None depends on the gain, on the recording rate, or on the time at which the event begins.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from volclass.seismic.filters import amplitude_spectrum, core_band, running_mean, shared_band
from volclass.seismic.scales import HORIZONTAL_NAMES, LEVEL, SCALE_NAMES
from volclass.seismic.settings import WindowSettings

_Features = dict[str, np.ndarray]
_SHAPE_NAMES = ("spread", "skewness", "kurtosis", "entropy")
_FLOOR = 1e-3
"""The share of a peak amplitude below which differences are those of rounding."""
_TINY = 1e-30
LOWER_BAND_HZ, UPPER_BAND_HZ = (1, 5), (5, 20)
_CEPSTRUM_NAMES = tuple(f"cepstrum_{term}" for term in range(1, 7))
_SPECTRAL_NAMES = (
    *("peak_hz", "centroid_hz", "lower_quartile_hz", "median_hz", "upper_quartile_hz"),
    "spectral_flatness",
    *(f"{domain}_{name}" for domain in ("spectral", "cepstral") for name in _SHAPE_NAMES),
    *_CEPSTRUM_NAMES,
)
_TIME_NAMES = (
    *("duration_s", "core_duration_s", "rise_s", "decay_s", "onset_sharpness", "peak_to_mean"),
    *("peak_to_quiet", "active_share", "envelope_roughness", "amplitude_kurtosis"),
    *(f"time_{name}" for name in _SHAPE_NAMES),
)
_CORE_BANDS = 6
_WIDE_BANDS = 7
_CHUNK_SAMPLES, _CHUNK_BYTES = 30_000, 16_000_000
WINDOW_NAMES = (
    "frequency_index",
    *_TIME_NAMES,
    *_SPECTRAL_NAMES,
    *(f"band_{band + 1}_share" for band in range(_CORE_BANDS)),
    *("onset_hz", "coda_hz", "glide", "high_band_lead_s", "band_coherence"),
    *(f"wide_{band + 1}_{name}" for name in ("snr", "contrast") for band in range(_WIDE_BANDS)),
    *(f"{view}_{name}" for view in ("high", "whitened") for name in _TIME_NAMES),
)
SPREADS = {
    "station_spread_amplitude": LEVEL,
    "station_spread_pitch": "stage_2_pitch",
    "station_spread_duration": "whole_core_duration",
}
"""How much an event's stations differ, and in what."""
NETWORK_NAMES = (*HORIZONTAL_NAMES, *SPREADS)
"""The features that not every event has, since they need horizontals or several stations."""
FEATURE_NAMES = (*WINDOW_NAMES, *SCALE_NAMES, *NETWORK_NAMES)


def measure_windows(
    samples: np.ndarray | Sequence[np.ndarray], window: WindowSettings
) -> np.ndarray:
    """A row of `WINDOW_NAMES` for each row of `samples`."""
    rows = np.empty((len(samples), len(WINDOW_NAMES)))
    # Once it has freed a block this large, glibc keeps the memory of one chunk for the next.
    np.empty(_CHUNK_BYTES, np.uint8)
    step = max(1, _CHUNK_SAMPLES // window.samples)
    for start in range(0, len(samples), step):
        features = _features(np.asarray(samples[start : start + step], float), window)
        rows[start : start + step] = np.column_stack([features[name] for name in WINDOW_NAMES])
    return rows


def frequency_index(samples: np.ndarray, window: WindowSettings) -> np.ndarray:
    """log10 of the mean amplitude in 5-20 Hz over that in 1-5 Hz (Buurman and West 2010).

    It is NaN if the window's band does not hold both. An impulse has a flat spectrum:

    >>> float(frequency_index(np.eye(1000)[25], WindowSettings()).round(6)) == 0
    True
    """
    if window.band_hz[0] > LOWER_BAND_HZ[0] or window.top_hz < UPPER_BAND_HZ[1]:
        return np.full(samples.shape[:-1], np.nan)
    frequencies_hz, amplitudes = amplitude_spectrum(samples, window.rate_hz)
    lower = (frequencies_hz >= LOWER_BAND_HZ[0]) & (frequencies_hz < LOWER_BAND_HZ[1])
    upper = (frequencies_hz >= UPPER_BAND_HZ[0]) & (frequencies_hz <= UPPER_BAND_HZ[1])
    return np.log10(amplitudes[..., upper].mean(axis=-1) / amplitudes[..., lower].mean(axis=-1))


def _features(samples: np.ndarray, window: WindowSettings) -> _Features:
    count = samples.shape[1]
    samples = samples / np.abs(samples).max(axis=1, keepdims=True)
    frequencies_hz = np.fft.rfftfreq(count, 1 / window.rate_hz)
    spectrum = np.fft.rfft(samples) * shared_band(frequencies_hz, window)
    core_spectrum = spectrum * core_band(frequencies_hz, window)
    inside = (frequencies_hz >= window.core_hz) & (frequencies_hz < window.top_hz)
    core = _split(core_spectrum, count, window.core_hz, _CORE_BANDS, window)
    wide = _split(spectrum, count, window.band_hz[0], _WIDE_BANDS, window)
    # With the noise made white, a weak event stands out in whichever band shows it best.
    whitening = np.sqrt(np.diff(core.edges_hz)[:, None] / core.noise)
    views = {
        "": np.fft.irfft(core_spectrum, count),
        "high_": core.traces[_CORE_BANDS // 2 :].sum(axis=0),
        "whitened_": np.einsum("bw,bwt->wt", whitening, core.traces),
    }
    return {
        "frequency_index": frequency_index(samples, window),
        **_spectral_features(np.abs(core_spectrum[:, inside]) ** 2, frequencies_hz[inside]),
        **_evolution(core, window),
        **_prominence(wide),
        **{
            view + name: values
            for view, traces in views.items()
            for name, values in _time_features(traces, window).items()
        },
    }


def _time_features(traces: np.ndarray, window: WindowSettings) -> _Features:
    """`_TIME_NAMES` of each row. Times are differences, so a shift of the event changes none."""
    times_s = np.arange(traces.shape[1]) / window.rate_hz
    energy = (traces / np.abs(traces).max(axis=1, keepdims=True)) ** 2
    lag = max(1, window.samples // 80)
    power = _smoothed(energy, window.samples // 20)
    envelope, fine = np.sqrt(power), np.sqrt(_smoothed(energy, lag))
    peak, shares = envelope.max(axis=1), _shares(energy)
    start, early, middle, late, end = _quantiles(shares, times_s, (0.02, 0.25, 0.5, 0.75, 0.95))
    return {
        "duration_s": end - start,
        "core_duration_s": late - early,
        "rise_s": early - start,
        "decay_s": end - middle,
        "onset_sharpness": (fine[:, lag:] - fine[:, :-lag]).max(axis=1) / fine.max(axis=1),
        "peak_to_mean": np.log10(peak / envelope.mean(axis=1)),
        "peak_to_quiet": -np.log10(_quiet_level(envelope) / peak + _FLOOR),
        "active_share": (envelope > peak[:, None] / 2).mean(axis=1),
        "envelope_roughness": np.abs(fine - envelope).sum(axis=1) / envelope.sum(axis=1),
        "amplitude_kurtosis": np.log10(len(times_s) * np.vecdot(shares, shares)),
        **_shape("time", power, times_s),
    }


def _spectral_features(power: np.ndarray, frequencies_hz: np.ndarray) -> _Features:
    """`_SPECTRAL_NAMES` of each row of `power`."""
    level, shares = _level(power, 5), _shares(power)
    lower, median, upper = _quantiles(shares, frequencies_hz, (0.25, 0.5, 0.75))
    # The cepstrum's first terms outline the spectrum; its shape shows evenly spaced peaks.
    count = max(power.shape[1], len(_CEPSTRUM_NAMES) + 1)
    cepstrum = np.fft.irfft(np.log10(_level(power, 3)), 2 * count - 2)[:, 1:count]
    return {
        "peak_hz": frequencies_hz[level.argmax(axis=1)],
        "centroid_hz": shares @ frequencies_hz,
        "lower_quartile_hz": lower,
        "median_hz": median,
        "upper_quartile_hz": upper,
        "spectral_flatness": np.log10(level).mean(axis=1) - np.log10(level.mean(axis=1)),
        **_shape("spectral", power, frequencies_hz),
        **_shape("cepstral", np.abs(cepstrum), np.linspace(0, 1, count - 1)),
        **dict(zip(_CEPSTRUM_NAMES, cepstrum.T, strict=False)),
    }


def _level(power: np.ndarray, smoothing: int) -> np.ndarray:
    smooth = _smoothed(power, smoothing)
    return smooth / smooth.max(axis=1, keepdims=True) + _FLOOR**2


@dataclass(frozen=True)
class _Bands:
    """Windows split into bands of equal log width. Arrays run by band, window and time."""

    edges_hz: np.ndarray
    traces: np.ndarray
    power: np.ndarray

    @cached_property
    def noise(self) -> np.ndarray:
        return _quiet_level(self.power) + _FLOOR**2 * self.power.max(axis=2)


def _split(
    spectrum: np.ndarray, count: int, low_hz: float, bands: int, window: WindowSettings
) -> _Bands:
    frequencies_hz = np.fft.rfftfreq(count, 1 / window.rate_hz)
    edges_hz = np.geomspace(low_hz, window.top_hz, bands + 1)
    masks = [(frequencies_hz >= low) & (frequencies_hz < high) for low, high in pairwise(edges_hz)]
    traces = np.fft.irfft(spectrum * np.array(masks)[:, None], count)
    # A band is smoothed over two of its periods at least.
    lengths = np.maximum(window.samples // 20, 2 * window.rate_hz / edges_hz[:-1]).astype(int)
    power = np.stack([_smoothed(band**2, n) for band, n in zip(traces, lengths, strict=True)])
    power += _FLOOR**4
    return _Bands(edges_hz, traces, power)


def _evolution(bands: _Bands, window: WindowSettings) -> _Features:
    """How the frequencies come and go: a hybrid begins high and rings on low."""
    energy = bands.traces**2 + _FLOOR**4
    log_centres = np.log(bands.edges_hz[1:] * bands.edges_hz[:-1]) / 2
    elapsed = np.cumsum(_shares(energy.sum(axis=0)), axis=1)
    onset_hz, coda_hz = (
        np.exp(_shares(np.vecdot(energy, weight).T) @ log_centres)
        for weight in ((1 - elapsed / 0.3).clip(0), (elapsed - 0.5).clip(0))
    )
    low, high = (np.sqrt(half).sum(axis=0) for half in np.split(bands.power, 2))
    times_s = np.arange(low.shape[1]) / window.rate_hz
    low_s, high_s = (_shares((half * half) ** 2) @ times_s for half in (low, high))
    log_shares = np.log10(_shares(energy.sum(axis=2).T) + _FLOOR**2).T
    return {
        **{f"band_{band + 1}_share": values for band, values in enumerate(log_shares)},
        "onset_hz": onset_hz,
        "coda_hz": coda_hz,
        "glide": np.log2(coda_hz / onset_hz),
        "high_band_lead_s": low_s - high_s,
        "band_coherence": (_standardised(low) * _standardised(high)).mean(axis=1),
    }


def _prominence(bands: _Bands) -> _Features:
    """How far each band rises above its own noise: during the event, and at its own peak."""
    overall = np.einsum("bw,bwt->wt", np.diff(bands.edges_hz)[:, None] / bands.noise, bands.power)
    during = _shares((overall - _quiet_level(overall)[:, None]).clip(0) ** 2)
    levels = {"snr": np.vecdot(bands.power, during), "contrast": bands.power.max(axis=2)}
    return {
        f"wide_{band + 1}_{name}": np.log10(values)
        for name, by_band in levels.items()
        for band, values in enumerate(by_band / bands.noise)
    }


def _shape(domain: str, weights: np.ndarray, axis: np.ndarray) -> _Features:
    """The moments and entropy of each row along `axis`, with the wide-ranging ones compressed."""
    share = _shares(weights)
    offsets = axis - (share @ axis)[:, None]
    squares = offsets * offsets
    second = share * squares
    variance = second.sum(axis=1) + _TINY
    values = (
        np.sqrt(variance),
        np.arcsinh(np.vecdot(second, offsets) / variance**1.5),
        np.log10(np.vecdot(second, squares) / variance**2 + 1),
        -np.vecdot(share, np.log(share)) / np.log(len(axis)),
    )
    return {f"{domain}_{name}": value for name, value in zip(_SHAPE_NAMES, values, strict=True)}


def _quantiles(shares: np.ndarray, axis: np.ndarray, levels: tuple[float, ...]) -> list[np.ndarray]:
    """Where along `axis` each row of `shares` has added up to each of `levels`."""
    gathered = np.cumsum(shares, axis=1)
    return [axis[(gathered >= level).argmax(axis=1)] for level in levels]


def _shares(weights: np.ndarray) -> np.ndarray:
    weights = weights + _TINY
    return weights / weights.sum(axis=-1, keepdims=True)


def _smoothed(values: np.ndarray, count: int) -> np.ndarray:
    """The centred running mean along the last axis, with zeros beyond the ends.

    >>> _smoothed(np.array([0.0, 3, 0, 0]), 3).tolist()
    [1.0, 1.0, 1.0, 0.0]
    """
    count = max(1, count)
    padded = np.zeros((*values.shape[:-1], values.shape[-1] + count - 1))
    padded[..., count // 2 :][..., : values.shape[-1]] = values
    return running_mean(padded, count)


def _quiet_level(envelopes: np.ndarray) -> np.ndarray:
    """The level that the quietest fifth of each smooth row stays under."""
    coarse = envelopes[..., :: max(1, envelopes.shape[-1] // 200)]
    return np.partition(coarse, place := coarse.shape[-1] // 5)[..., place]


def _standardised(rows: np.ndarray) -> np.ndarray:
    centred = rows - rows.mean(axis=1, keepdims=True)
    return centred / (centred.std(axis=1, keepdims=True) + _FLOOR**4)
