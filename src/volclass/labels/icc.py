"""ICC(2,1) and ICC(2,k): the absolute agreement of one rater, and of the mean of several.

ICC(2,1) = σ²event / (σ²event + σ²rater + σ²residual)        (Shrout and Fleiss 1979)

Every function takes a table of events by raters, in which NaN is not rated.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from volclass.labels.variance import Anova, anova, rated_part, reml_components

MODERATE, GOOD, EXCELLENT = 0.5, 0.75, 0.9
TAILS = (0.025, 0.975)
_COUNTS_AT_ONCE = 2_000_000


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


def f_interval(scores: np.ndarray, single: float) -> np.ndarray:
    """The 95% confidence interval of an estimate `single` of ICC(2,1) (Fleiss and Shrout 1978).

    The events' mean square is scaled by the quantiles of F, with Satterthwaite's degrees of
    freedom for the mix of the raters' and residual mean squares that it is compared with.
    """
    # Soft labels need no interval, and should not wait for SciPy.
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


def bootstrap_interval(scores: np.ndarray, draws: int, rng: np.random.Generator) -> np.ndarray:
    """The 95% interval from resampling events. Draws with an undefined ICC are passed over."""
    scores = rated_part(scores)
    chunks = (resample_counts(len(scores), size, rng) for size in chunk_sizes(draws, len(scores)))
    singles = np.concatenate([resampled_iccs(scores, counts) for counts in chunks])
    singles = singles[~np.isnan(singles)]
    return np.quantile(singles, TAILS) if singles.size else np.full(2, np.nan)


def resampled_iccs(scores: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """ICC(2,1) of each table that repeats the events as often as a row of `counts` says.

    Henderson's method I needs only sums over events, so all the draws are one matrix product.
    For a complete table it is the usual analysis of variance.
    """
    rated = ~np.isnan(scores)
    values = np.where(rated, scores - np.nanmin(scores), 0)
    per_event, squares = rated.sum(axis=1), (values**2).sum(axis=1)
    within_event = squares - values.sum(axis=1) ** 2 / per_event
    sums = counts @ np.column_stack([squares, within_event, per_event**2, values, rated])
    square_sum, ss_within_event, event_pairs = sums[:, :3].T
    rater_sums, per_rater = np.hsplit(sums[:, 3:], 2)
    total = per_rater.sum(axis=1)
    ss_total = square_sum - rater_sums.sum(axis=1) ** 2 / total
    ss_within_rater = square_sum - (rater_sums**2 / np.maximum(per_rater, 1)).sum(axis=1)
    event_weight = total - event_pairs / total
    rater_weight = total - (per_rater**2).sum(axis=1) / total
    with np.errstate(divide="ignore", invalid="ignore"):
        rater_and_residual = ss_within_event / (total - counts.sum(axis=1))
        event_and_residual = ss_within_rater / (total - (per_rater > 0).sum(axis=1))
        explained = event_weight * event_and_residual + rater_weight * rater_and_residual
        residual = (explained - ss_total) / (event_weight + rater_weight - total + 1)
        singles = event_share(event_and_residual - residual, rater_and_residual, 0)
    return np.where(ss_total > 1e-11 * square_sum, singles, np.nan)


def resample_counts(size: int, draws: int, rng: np.random.Generator) -> np.ndarray:
    """How often each of `size` things is picked, in each of `draws` draws with replacement."""
    picks = rng.integers(size, size=(draws, size)) + size * np.arange(draws)[:, None]
    return np.bincount(picks.ravel(), minlength=draws * size).reshape(draws, size).astype(float)


def chunk_sizes(draws: int, size: int) -> list[int]:
    """How many of the `draws` of `size` things to make at a time, so that memory is bounded."""
    step = max(1, _COUNTS_AT_ONCE // size)
    return [min(step, draws - done) for done in range(0, draws, step)]


def _satterthwaite_df(analysis: Anova, single: float) -> float:
    # A negative estimate would drive the degrees of freedom to 0; no true ICC is negative.
    odds = max(single, 0) / (1 - single) * analysis.weight_event / analysis.df_event
    rater_part = odds * analysis.ss_rater / analysis.weight_rater
    residual_weight = 1 + odds * (1 - analysis.df_rater / analysis.weight_rater)
    residual_part = residual_weight * analysis.ss_residual / analysis.df_residual
    spread = rater_part**2 / analysis.df_rater + residual_part**2 / analysis.df_residual
    return (rater_part + residual_part) ** 2 / spread if spread else analysis.df_residual
