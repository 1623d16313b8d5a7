"""An event's features, in the time, spectral and cepstral domains of Malfante et al. (2018).

None depends on the gain, on the recording rate, or on the time at which the event begins.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from volclass.seismic.distributions import FLOOR, Features, quiet_level, shares, smoothed
from volclass.seismic.filters import core_band, shared_band
from volclass.seismic.settings import WindowSettings
from volclass.seismic.spectra import frequency_index
from volclass.seismic.spectral_features import SPECTRAL_NAMES, spectral_features
from volclass.seismic.time_features import TIME_NAMES, time_features

_CORE_BANDS = 6
_WIDE_BANDS = 7
_CHUNK_SAMPLES = 30_000

FEATURE_NAMES = (
    "frequency_index",
    *TIME_NAMES,
    *SPECTRAL_NAMES,
    *(f"band_{band + 1}_share" for band in range(_CORE_BANDS)),
    *("onset_hz", "coda_hz", "glide", "high_band_lead_s", "band_coherence"),
    *(f"wide_{band + 1}_{name}" for name in ("snr", "contrast") for band in range(_WIDE_BANDS)),
    *(f"{view}_{name}" for view in ("high", "whitened") for name in TIME_NAMES),
)


@dataclass(frozen=True)
class _Bands:
    """Windows split into bands of equal log width. Arrays run by band, window and time."""

    edges_hz: np.ndarray
    traces: np.ndarray
    power: np.ndarray

    @property
    def noise(self) -> np.ndarray:
        return quiet_level(self.power) + FLOOR**2 * self.power.max(axis=2)


def measure_windows(
    samples: np.ndarray | Sequence[np.ndarray], window: WindowSettings
) -> np.ndarray:
    """A row of `FEATURE_NAMES` for each row of `samples`."""
    rows = np.empty((len(samples), len(FEATURE_NAMES)))
    step = max(1, _CHUNK_SAMPLES // window.samples)
    for start in range(0, len(samples), step):
        features = _features(np.asarray(samples[start : start + step], float), window)
        rows[start : start + step] = np.column_stack([features[name] for name in FEATURE_NAMES])
    return rows


def _features(samples: np.ndarray, window: WindowSettings) -> Features:
    count = samples.shape[1]
    samples = samples / np.abs(samples).max(axis=1, keepdims=True)
    frequencies_hz = np.fft.rfftfreq(count, 1 / window.rate_hz)
    spectrum = np.fft.rfft(samples) * shared_band(frequencies_hz, window)
    core_spectrum = spectrum * core_band(frequencies_hz, window)
    inside = (frequencies_hz >= window.core_hz) & (frequencies_hz < window.top_hz)
    core = _split(core_spectrum, count, window.core_hz, _CORE_BANDS, window)
    wide = _split(spectrum, count, window.band_hz[0], _WIDE_BANDS, window)
    # With the noise made white, a weak event stands out in whichever band shows it best.
    whitening = np.sqrt(np.diff(core.edges_hz)[:, None] / core.noise)[..., None]
    views = {
        "": np.fft.irfft(core_spectrum, count),
        "high_": core.traces[_CORE_BANDS // 2 :].sum(axis=0),
        "whitened_": (core.traces * whitening).sum(axis=0),
    }
    return {
        "frequency_index": frequency_index(samples, window),
        **spectral_features(np.abs(core_spectrum[:, inside]) ** 2, frequencies_hz[inside]),
        **_evolution(core, window),
        **_prominence(wide),
        **{
            view + name: values
            for view, traces in views.items()
            for name, values in time_features(traces, window).items()
        },
    }


def _split(
    spectrum: np.ndarray, count: int, low_hz: float, bands: int, window: WindowSettings
) -> _Bands:
    frequencies_hz = np.fft.rfftfreq(count, 1 / window.rate_hz)
    edges_hz = np.geomspace(low_hz, window.top_hz, bands + 1)
    masks = [(frequencies_hz >= low) & (frequencies_hz < high) for low, high in pairwise(edges_hz)]
    traces = np.fft.irfft(spectrum * np.array(masks)[:, None], count)
    # A band is smoothed over two of its periods at least.
    lengths = np.maximum(window.samples // 20, 2 * window.rate_hz / edges_hz[:-1]).astype(int)
    power = np.stack([smoothed(band**2, n) for band, n in zip(traces, lengths, strict=True)])
    return _Bands(edges_hz, traces, power + FLOOR**4)


def _evolution(bands: _Bands, window: WindowSettings) -> Features:
    """How the frequencies come and go: a hybrid begins high and rings on low."""
    energy = bands.traces**2 + FLOOR**4
    log_centres = np.log(bands.edges_hz[1:] * bands.edges_hz[:-1]) / 2
    elapsed = np.cumsum(shares(energy.sum(axis=0)), axis=1)
    onset_hz, coda_hz = (
        np.exp(shares(np.einsum("bwt,wt->wb", energy, weight)) @ log_centres)
        for weight in ((1 - elapsed / 0.3).clip(0), (elapsed - 0.5).clip(0))
    )
    low, high = (np.sqrt(half).sum(axis=0) for half in np.split(bands.power, 2))
    times_s = np.arange(low.shape[1]) / window.rate_hz
    low_s, high_s = (shares((half * half) ** 2) @ times_s for half in (low, high))
    log_shares = np.log10(shares(energy.sum(axis=2).T) + FLOOR**2).T
    return {
        **{f"band_{band + 1}_share": values for band, values in enumerate(log_shares)},
        "onset_hz": onset_hz,
        "coda_hz": coda_hz,
        "glide": np.log2(coda_hz / onset_hz),
        "high_band_lead_s": low_s - high_s,
        "band_coherence": (_standardised(low) * _standardised(high)).mean(axis=1),
    }


def _prominence(bands: _Bands) -> Features:
    """How far each band rises above its own noise: during the event, and at its own peak."""
    relative = bands.power / bands.noise[..., None]
    overall = np.tensordot(np.diff(bands.edges_hz), relative, axes=1)
    during = shares((overall - quiet_level(overall)[:, None]).clip(0) ** 2)
    ratios = {"snr": np.einsum("bwt,wt->bw", relative, during), "contrast": relative.max(axis=2)}
    return {
        f"wide_{band + 1}_{name}": np.log10(values)
        for name, by_band in ratios.items()
        for band, values in enumerate(by_band)
    }


def _standardised(rows: np.ndarray) -> np.ndarray:
    centred = rows - rows.mean(axis=1, keepdims=True)
    return centred / (centred.std(axis=1, keepdims=True) + FLOOR**4)
