"""The shape of an event in time."""

import numpy as np

from volclass.seismic.distributions import (
    FLOOR,
    SHAPE_NAMES,
    Features,
    quantiles,
    quiet_level,
    shape,
    smoothed,
)
from volclass.seismic.settings import WindowSettings

TIME_NAMES = (
    *("duration_s", "core_duration_s", "rise_s", "decay_s", "onset_sharpness", "peak_to_mean"),
    *("peak_to_quiet", "active_share", "envelope_roughness", "amplitude_kurtosis"),
    *(f"time_{name}" for name in SHAPE_NAMES),
)


def time_features(traces: np.ndarray, window: WindowSettings) -> Features:
    """`TIME_NAMES` of each row. Times are differences, so a shift of the event changes none."""
    times_s = np.arange(traces.shape[1]) / window.rate_hz
    energy = (traces / np.abs(traces).max(axis=1, keepdims=True)) ** 2
    lag = max(1, window.samples // 80)
    power = smoothed(energy, window.samples // 20)
    envelope, fine = np.sqrt(power), np.sqrt(smoothed(energy, lag))
    peak = envelope.max(axis=1)
    start, early, middle, late, end = quantiles(energy, times_s, (0.02, 0.25, 0.5, 0.75, 0.95))
    return {
        "duration_s": end - start,
        "core_duration_s": late - early,
        "rise_s": early - start,
        "decay_s": end - middle,
        "onset_sharpness": (fine[:, lag:] - fine[:, :-lag]).max(axis=1) / fine.max(axis=1),
        "peak_to_mean": np.log10(peak / envelope.mean(axis=1)),
        "peak_to_quiet": -np.log10(quiet_level(envelope) / peak + FLOOR),
        "active_share": (envelope > peak[:, None] / 2).mean(axis=1),
        "envelope_roughness": np.abs(fine - envelope).sum(axis=1) / envelope.sum(axis=1),
        "amplitude_kurtosis": np.log10((energy**2).mean(axis=1) / energy.mean(axis=1) ** 2),
        **shape("time", power, times_s),
    }
