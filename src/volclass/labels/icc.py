"""ICC(2,1) and ICC(2,k): the absolute agreement of one rater, and of the panel's mean.

    ICC(2,1) = σ²event / (σ²event + σ²rater + σ²residual)        (Shrout and Fleiss 1979)

Every function takes a table of events by raters, in which NaN is not rated.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from volclass.labels.anova import Anova, anova
from volclass.labels.panels import rated_part
from volclass.labels.reliability import spearman_brown
from volclass.labels.reml import reml_components

TAILS = (0.025, 0.975)


class Icc(NamedTuple):
    single: float
    average: float


def icc(scores: np.ndarray) -> Icc:
    """By analysis of variance if the table is complete, and otherwise by REML.

    Both are NaN with one rater, one event, or scores that are all the same.

    >>> np.round(icc(np.array([[1, 2], [3, 4], [5, 6]])), 3).tolist()
    [0.889, 0.941]
    """
    scores = rated_part(scores)
    if not is_defined(analysis := anova(scores)):
        return Icc(math.nan, math.nan)
    components = analysis.components()
    if np.isnan(scores).any() and components.residual > 0:
        components = reml_components(scores, components)
    single = float(event_share(*components))
    return Icc(single, float(spearman_brown(single, panel_size(scores))))


def f_limits(scores: np.ndarray, single: float) -> np.ndarray:
    """95% limits of ICC(2,1), around its estimate `single` (Fleiss and Shrout 1978).

    The events' mean square is scaled by the quantiles of F, with Satterthwaite's degrees of
    freedom for the mix of the raters' and residual mean squares that it is compared with.
    """
    # Soft labels need no limits, and should not wait for SciPy.
    from scipy.special import fdtri

    analysis = anova(scores)
    if not is_defined(analysis) or not analysis.ss_event or single == 1:
        return np.full(2, single)
    _, rater, residual = analysis.components()
    quantiles = fdtri(analysis.df_event, _satterthwaite_df(analysis, single), TAILS[::-1])
    event = (analysis.ss_event / quantiles - analysis.df_event * residual) / analysis.weight_event
    low, high = event_share(event, rater, residual)
    return np.array([min(low, single), max(high, single)])


def panel_size(scores: np.ndarray) -> float:
    """The k of ICC(2,k): the harmonic mean of the number of ratings that an event has."""
    rated = ~np.isnan(rated_part(scores))
    if rated.all():
        return float(rated.shape[1])
    return float(1 / np.mean(1 / rated.sum(axis=1)))


def event_share(event: ArrayLike, rater: ArrayLike, residual: ArrayLike) -> np.ndarray:
    """ICC(2,1) from variance components; never below -1."""
    event = np.asarray(event)
    with np.errstate(invalid="ignore"):
        return np.asarray(event / np.maximum(event + rater + residual, np.abs(event)))


def is_defined(analysis: Anova) -> bool:
    varies = analysis.ss_event + analysis.ss_rater + analysis.ss_residual > 0
    return bool(analysis.df_residual and varies)


def _satterthwaite_df(analysis: Anova, single: float) -> float:
    # A negative estimate would drive the degrees of freedom to 0; no true ICC is negative.
    odds = max(single, 0) / (1 - single) * analysis.weight_event / analysis.df_event
    rater_part = odds * analysis.ss_rater / analysis.weight_rater
    residual_weight = 1 + odds * (1 - analysis.df_rater / analysis.weight_rater)
    residual_part = residual_weight * analysis.ss_residual / analysis.df_residual
    spread = rater_part**2 / analysis.df_rater + residual_part**2 / analysis.df_residual
    return (rater_part + residual_part) ** 2 / spread if spread else analysis.df_residual
