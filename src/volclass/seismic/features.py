"""An event's features, in the time, spectral and cepstral domains of Malfante et al. (2018).

None depends on the gain, on the recording rate, or on where in its window the event lies.
"""

from itertools import pairwise

import numpy as np

from volclass.seismic.filters import shared_band
from volclass.seismic.settings import WindowSettings
from volclass.seismic.spectra import frequency_index

_BANDS = 6
_CEPSTRAL_TERMS = 6
_SHAPE = ("spread", "skewness", "kurtosis", "entropy")
_CHUNK_SAMPLES = 250_000
# Shares of the peak below which differences are noise, or silence after a short file.
_FLOOR = 1e-3

FEATURE_NAMES = (
    *("frequency_index", "duration_s", "core_duration_s", "rise_s", "decay_s", "onset_sharpness"),
    *("peak_to_mean", "peak_to_quiet", "active_share", "envelope_roughness", "amplitude_kurtosis"),
    *(f"time_{name}" for name in _SHAPE),
    *("peak_hz", "centroid_hz", "lower_quartile_hz", "median_hz", "upper_quartile_hz"),
    "spectral_flatness",
    *(f"spectral_{name}" for name in _SHAPE),
    *(f"band_{band}_share" for band in range(1, _BANDS + 1)),
    *(f"band_{band}_contrast" for band in range(1, _BANDS + 1)),
    *("onset_hz", "coda_hz", "glide", "high_band_lead_s", "band_coherence"),
    *(f"cepstral_{name}" for name in _SHAPE),
    *(f"cepstrum_{term}" for term in range(1, _CEPSTRAL_TERMS + 1)),
)

Features = dict[str, np.ndarray]


def measure_windows(samples: np.ndarray, window: WindowSettings) -> np.ndarray:
    """A row of `FEATURE_NAMES` for each row of `samples`."""
    rows = np.empty((len(samples), len(FEATURE_NAMES)))
    step = max(1, _CHUNK_SAMPLES // window.samples)
    for start in range(0, len(samples), step):
        features = _features(np.asarray(samples[start : start + step], float), window)
        rows[start : start + step] = np.column_stack([features[name] for name in FEATURE_NAMES])
    return rows


def _features(samples: np.ndarray, window: WindowSettings) -> Features:
    samples = samples / np.abs(samples).max(axis=1, keepdims=True)
    frequencies_hz = np.fft.rfftfreq(window.samples, 1 / window.rate_hz)
    spectrum = np.fft.rfft(samples) * shared_band(frequencies_hz, window)
    inside = (frequencies_hz >= window.band_hz[0]) & (frequencies_hz < window.top_hz)
    power = np.abs(spectrum[:, inside]) ** 2
    edges_hz = np.geomspace(window.band_hz[0], window.top_hz, _BANDS + 1)
    bands = [(frequencies_hz >= low) & (frequencies_hz < high) for low, high in pairwise(edges_hz)]
    return {
        "frequency_index": frequency_index(samples, window),
        **_time_features(spectrum, window),
        **_spectral_features(power, frequencies_hz[inside]),
        **_cepstral_features(power),
        **_band_features(spectrum, bands, np.sqrt(edges_hz[1:] * edges_hz[:-1]), window),
    }


def _time_features(spectrum: np.ndarray, window: WindowSettings) -> Features:
    times_s = np.arange(window.samples) / window.rate_hz
    energy = np.fft.irfft(spectrum, window.samples) ** 2
    envelope = np.sqrt(_smoothed(energy, window.samples // 20))
    fine = np.sqrt(_smoothed(energy, window.samples // 80))
    peak = envelope.max(axis=1)
    start, early, middle, late, end = _quantiles(energy, times_s, (0.02, 0.25, 0.5, 0.75, 0.95))
    lag = max(1, window.samples // 80)
    return {
        "duration_s": end - start,
        "core_duration_s": late - early,
        "rise_s": early - start,
        "decay_s": end - middle,
        "onset_sharpness": (fine[:, lag:] - fine[:, :-lag]).max(axis=1) / fine.max(axis=1),
        "peak_to_mean": np.log10(peak / envelope.mean(axis=1)),
        "peak_to_quiet": -np.log10(np.quantile(envelope, 0.25, axis=1) / peak + _FLOOR),
        "active_share": (envelope > peak[:, None] / 2).mean(axis=1),
        "envelope_roughness": np.abs(fine - envelope).sum(axis=1) / envelope.sum(axis=1),
        "amplitude_kurtosis": np.log10((energy**2).mean(axis=1) / energy.mean(axis=1) ** 2),
        **_shape("time", envelope**2, times_s),
    }


def _spectral_features(power: np.ndarray, frequencies_hz: np.ndarray) -> Features:
    smooth = _smoothed(power, 5)
    lower, median, upper = _quantiles(power, frequencies_hz, (0.25, 0.5, 0.75))
    return {
        "peak_hz": frequencies_hz[smooth.argmax(axis=1)],
        "centroid_hz": _shares(power) @ frequencies_hz,
        "lower_quartile_hz": lower,
        "median_hz": median,
        "upper_quartile_hz": upper,
        "spectral_flatness": _log_level(smooth).mean(axis=1)
        - np.log10(_level(smooth).mean(axis=1)),
        **_shape("spectral", power, frequencies_hz),
    }


def _cepstral_features(power: np.ndarray) -> Features:
    """The cepstrum's first terms outline the spectrum; its shape shows evenly spaced peaks."""
    cepstrum = np.fft.irfft(_log_level(_smoothed(power, 3)))[:, 1 : power.shape[1]]
    terms = np.pad(cepstrum, [(0, 0), (0, _CEPSTRAL_TERMS)])
    return {
        **_shape("cepstral", np.abs(cepstrum), np.linspace(0, 1, cepstrum.shape[1])),
        **{f"cepstrum_{term + 1}": terms[:, term] for term in range(_CEPSTRAL_TERMS)},
    }


def _band_features(
    spectrum: np.ndarray, bands: list[np.ndarray], centres_hz: np.ndarray, window: WindowSettings
) -> Features:
    """How the frequencies come and go: a hybrid begins high and rings on low."""
    times_s = np.arange(window.samples) / window.rate_hz
    energy = np.stack([np.fft.irfft(spectrum * band, window.samples) ** 2 for band in bands])
    total = energy.sum(axis=0)
    energy += _FLOOR**2 * total.mean(axis=1, keepdims=True)
    elapsed = np.cumsum(_shares(total), axis=1)
    onset_hz, coda_hz = (
        np.exp(_shares((energy * weight).sum(axis=2).T) @ np.log(centres_hz))
        for weight in ((1 - elapsed / 0.3).clip(0.001), (elapsed - 0.5).clip(0))
    )
    envelopes = np.sqrt(_smoothed(energy, window.samples // 20))
    contrasts = -np.log10(np.quantile(envelopes, 0.25, axis=2) / envelopes.max(axis=2) + _FLOOR)
    shares = np.log10(_shares(energy.sum(axis=2).T)).T
    low, high = (half.sum(axis=0) for half in np.split(envelopes, 2))
    low_s, high_s = (_shares(half**4) @ times_s for half in (low, high))
    return {
        **{f"band_{band + 1}_share": shares[band] for band in range(_BANDS)},
        **{f"band_{band + 1}_contrast": contrasts[band] for band in range(_BANDS)},
        "onset_hz": onset_hz,
        "coda_hz": coda_hz,
        "glide": np.log2(coda_hz / onset_hz),
        "high_band_lead_s": low_s - high_s,
        "band_coherence": (_standardised(low) * _standardised(high)).mean(axis=1),
    }


def _shape(domain: str, weights: np.ndarray, axis: np.ndarray) -> Features:
    """The moments and entropy of each row, taken as a distribution along `axis`."""
    shares = _shares(weights)
    offsets = axis - (shares @ axis)[:, None]
    squares = offsets * offsets
    variance = (shares * squares).sum(axis=1) + 1e-12
    return {
        f"{domain}_spread": np.sqrt(variance),
        f"{domain}_skewness": np.arcsinh((shares * squares * offsets).sum(axis=1) / variance**1.5),
        f"{domain}_kurtosis": np.log10((shares * squares * squares).sum(axis=1) / variance**2 + 1),
        f"{domain}_entropy": -(shares * np.log(shares + 1e-30)).sum(axis=1) / np.log(len(axis)),
    }


def _shares(weights: np.ndarray) -> np.ndarray:
    weights = weights + 1e-30
    return weights / weights.sum(axis=-1, keepdims=True)


def _level(power: np.ndarray) -> np.ndarray:
    return power / power.max(axis=1, keepdims=True) + _FLOOR**2


def _log_level(power: np.ndarray) -> np.ndarray:
    return np.log10(_level(power))


def _standardised(rows: np.ndarray) -> np.ndarray:
    return (rows - rows.mean(axis=1, keepdims=True)) / (rows.std(axis=1, keepdims=True) + 1e-30)


def _quantiles(
    weights: np.ndarray, axis: np.ndarray, levels: tuple[float, ...]
) -> list[np.ndarray]:
    elapsed = np.cumsum(_shares(weights), axis=1)
    return [axis[(elapsed >= level).argmax(axis=1)] for level in levels]


def _smoothed(values: np.ndarray, count: int) -> np.ndarray:
    """The centred running mean along the last axis."""
    count = max(1, count)
    margins = [(0, 0)] * (values.ndim - 1) + [(count // 2 + 1, (count - 1) // 2)]
    sums = np.cumsum(np.pad(values, margins), axis=-1)
    return (sums[..., count:] - sums[..., :-count]).clip(0) / count
