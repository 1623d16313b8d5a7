"""The Gutenberg-Richter law, log10 N = a - bM."""

from dataclasses import dataclass

import numpy as np

DELTA_M = 0.1
MIN_EVENTS = 30
_DRAWS = 1000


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

    b is Tinti and Mulargia's estimate for binned magnitudes. Its standard error is a bootstrap's
    in which Mc is found anew, since a close contest for the fullest bin can matter most.
    Fewer than `MIN_EVENTS` complete events give no fit.
    """
    bins = binned(magnitudes)
    if len(bins) < MIN_EVENTS:
        return None
    values, counts = np.unique(bins, return_counts=True)
    draws = np.random.default_rng(0).multinomial(len(bins), counts / len(bins), _DRAWS)
    tables = np.vstack([counts, draws])
    fullest = values[tables.argmax(axis=1), None]
    complete = tables * (values >= fullest)
    events, excess = complete.sum(axis=1), (complete * (values - fullest)).sum(axis=1)
    if events[0] < MIN_EVENTS or not excess[0]:
        return None
    b_values = np.log10(1 + events[excess > 0] / excess[excess > 0]) / DELTA_M
    mc = float(fullest[0, 0] * DELTA_M)
    return GutenbergRichter(mc, float(b_values[0]), float(b_values[1:].std()), int(events[0]))
