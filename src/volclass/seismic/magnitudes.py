"""The Gutenberg-Richter law, log10 N = a - bM."""

from dataclasses import dataclass

import numpy as np

DELTA_M = 0.1
MIN_EVENTS = 30


@dataclass(frozen=True)
class GutenbergRichter:
    mc: float
    b_value: float
    b_error: float
    events: int
    """How many are at or above `mc`."""


def binned(magnitudes: np.ndarray) -> np.ndarray:
    """The known magnitudes, as whole numbers of `DELTA_M`."""
    return np.floor(magnitudes[~np.isnan(magnitudes)] / DELTA_M + 0.5 + 1e-6).astype(int)


def fit_gutenberg_richter(magnitudes: np.ndarray) -> GutenbergRichter | None:
    """Mc by maximum curvature, which is the fullest bin, and b by maximum likelihood above it.

    b is Tinti and Mulargia's estimate for binned magnitudes, and its error Shi and Bolt's.
    Fewer than `MIN_EVENTS` complete events give no fit.
    """
    bins = binned(magnitudes)
    if len(bins) < MIN_EVENTS:
        return None
    values, counts = np.unique(bins, return_counts=True)
    fullest = values[counts.argmax()]
    excess = (bins[bins >= fullest] - fullest) * DELTA_M
    if len(excess) < MIN_EVENTS or not excess.any():
        return None
    b_value = np.log10(1 + DELTA_M / excess.mean()) / DELTA_M
    b_error = np.log(10) * b_value**2 * excess.std(ddof=1) / np.sqrt(len(excess))
    return GutenbergRichter(float(fullest * DELTA_M), float(b_value), float(b_error), len(excess))
