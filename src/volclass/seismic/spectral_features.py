"""The shape of an event's spectrum, and of its cepstrum."""

import numpy as np

from volclass.seismic.distributions import (
    FLOOR,
    SHAPE_NAMES,
    Features,
    quantiles,
    shape,
    shares,
    smoothed,
)

_CEPSTRUM_NAMES = tuple(f"cepstrum_{term}" for term in range(1, 7))
SPECTRAL_NAMES = (
    *("peak_hz", "centroid_hz", "lower_quartile_hz", "median_hz", "upper_quartile_hz"),
    "spectral_flatness",
    *(f"{domain}_{name}" for domain in ("spectral", "cepstral") for name in SHAPE_NAMES),
    *_CEPSTRUM_NAMES,
)


def spectral_features(power: np.ndarray, frequencies_hz: np.ndarray) -> Features:
    """`SPECTRAL_NAMES` of each row of `power`."""
    level = _level(power, 5)
    lower, median, upper = quantiles(power, frequencies_hz, (0.25, 0.5, 0.75))
    # The cepstrum's first terms outline the spectrum; its shape shows evenly spaced peaks.
    count = max(power.shape[1], len(_CEPSTRUM_NAMES) + 1)
    cepstrum = np.fft.irfft(np.log10(_level(power, 3)), 2 * count - 2)[:, 1:count]
    return {
        "peak_hz": frequencies_hz[level.argmax(axis=1)],
        "centroid_hz": shares(power) @ frequencies_hz,
        "lower_quartile_hz": lower,
        "median_hz": median,
        "upper_quartile_hz": upper,
        "spectral_flatness": np.log10(level).mean(axis=1) - np.log10(level.mean(axis=1)),
        **shape("spectral", power, frequencies_hz),
        **shape("cepstral", np.abs(cepstrum), np.linspace(0, 1, count - 1)),
        **dict(zip(_CEPSTRUM_NAMES, cepstrum.T, strict=False)),
    }


def _level(power: np.ndarray, smoothing: int) -> np.ndarray:
    smooth = smoothed(power, smoothing)
    return smooth / smooth.max(axis=1, keepdims=True) + FLOOR**2
