"""Spectra, spectrograms and the frequency index."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from volclass.seismic.filters import core_samples
from volclass.seismic.settings import WindowSettings

LOWER_BAND_HZ = (1, 5)
UPPER_BAND_HZ = (5, 20)
# The paper's 1.5 s in a window of 20 s.
_FRAME_SHARE = 0.075
_OVERLAP = 0.85
DYNAMIC_RANGE_DB = 45


def amplitude_spectrum(samples: np.ndarray, rate_hz: float) -> tuple[np.ndarray, np.ndarray]:
    """Frequencies, and amplitudes along the last axis."""
    return np.fft.rfftfreq(samples.shape[-1], 1 / rate_hz), np.abs(np.fft.rfft(samples))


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


def spectrogram_db(samples: np.ndarray, window: WindowSettings, top_hz: float) -> np.ndarray:
    """Decibels below the peak, by frequency (0 to `top_hz`) and time (the whole window)."""
    frame = max(8, round(_FRAME_SHARE * window.samples))
    hop = max(1, round(frame * (1 - _OVERLAP)))
    beyond = window.samples - len(samples) + frame // 2
    padded = np.pad(core_samples(samples, window), (frame // 2, beyond))
    frames = sliding_window_view(padded, frame)[::hop]
    amplitudes = np.abs(np.fft.rfft(frames * np.hanning(frame), 4 * frame)).T
    amplitudes = amplitudes[: round(len(amplitudes) * top_hz / (window.rate_hz / 2))]
    floor = 10 ** (-DYNAMIC_RANGE_DB / 20)
    return 20 * np.log10((amplitudes / amplitudes.max()).clip(floor))


def spectrogram_picture(samples: np.ndarray, window: WindowSettings, size_px: int) -> np.ndarray:
    """A square RGB picture for a vision model, of the band that every usable channel records."""
    from PIL import Image

    decibels = spectrogram_db(samples, window, window.top_hz)
    grey = np.uint8(255 * (1 + decibels[::-1] / DYNAMIC_RANGE_DB).clip(0, 1))
    picture = Image.fromarray(grey).resize((size_px, size_px), Image.Resampling.BILINEAR)
    return np.asarray(picture.convert("RGB"))
