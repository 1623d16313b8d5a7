"""What an ICC means, and what more raters would do for it."""

import math

import numpy as np
from numpy.typing import ArrayLike

MODERATE, GOOD, EXCELLENT = 0.5, 0.75, 0.9


def spearman_brown(single: ArrayLike, raters: ArrayLike) -> np.ndarray:
    """Reliability of the mean of `raters` scores, given that of one; never below -1.

    The bare formula has a pole at -1 / (raters - 1), past which disagreement comes out above 1.

    >>> spearman_brown([0.54, -0.67], [12, 3]).round(2).tolist()
    [0.93, -1.0]
    """
    single, raters = np.asarray(single), np.asarray(raters)
    denominator = np.maximum(1 + (raters - 1) * single, -raters * single)
    return np.asarray(raters * single / denominator)


def raters_needed(single: float, target: float = GOOD) -> int | None:
    """The smallest panel whose mean reaches `target`, or None if no panel would.

    >>> raters_needed(0.42), raters_needed(-0.02)
    (5, None)
    """
    if not single > 0:
        return None
    return max(1, math.ceil(round(target * (1 - single) / (single * (1 - target)), 9)))


def band(icc: float) -> str:
    """Koo and Li's (2016) word for an ICC.

    >>> [band(icc) for icc in (0.49, 0.5, 0.75, 0.9, 0.91, math.nan)]
    ['poor', 'moderate', 'good', 'good', 'excellent', 'undefined']
    """
    if math.isnan(icc):
        return "undefined"
    if icc < GOOD:
        return "poor" if icc < MODERATE else "moderate"
    return "good" if icc <= EXCELLENT else "excellent"
