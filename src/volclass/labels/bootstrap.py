"""Percentile limits of ICC(2,1), from resampling events."""

import numpy as np

from volclass.labels.icc import TAILS, event_share
from volclass.labels.panels import rated_part

_COUNTS_AT_ONCE = 2_000_000


def resample_counts(size: int, draws: int, rng: np.random.Generator) -> np.ndarray:
    """How often each of `size` things is picked, in each of `draws` draws with replacement."""
    picks = rng.integers(size, size=(draws, size)) + size * np.arange(draws)[:, None]
    return np.bincount(picks.ravel(), minlength=draws * size).reshape(draws, size).astype(float)


def bootstrap_limits(scores: np.ndarray, draws: int, rng: np.random.Generator) -> np.ndarray:
    """For a table of events by raters. Draws in which the ICC is undefined are passed over."""
    scores = rated_part(scores)
    step = max(1, _COUNTS_AT_ONCE // len(scores))
    chunks = (min(step, draws - done) for done in range(0, draws, step))
    singles = np.concatenate(
        [resampled_iccs(scores, resample_counts(len(scores), chunk, rng)) for chunk in chunks]
    )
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
