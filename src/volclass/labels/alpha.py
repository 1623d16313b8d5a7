"""Krippendorff's α for categories: agreement beyond chance, whoever skipped whichever events.

    α = 1 − observed disagreement / disagreement expected by chance       (Krippendorff 2011)

Both are among the pairs of votes that one event got, so an event with one vote has no part.
"""

import numpy as np

from volclass.labels.icc import TAILS

_DRAWS = 2000
_COUNTS_AT_ONCE = 2_000_000


def nominal_alphas(votes: np.ndarray, seed: int = 0) -> np.ndarray:
    """α and its 95% limits: a row for each class against the rest, then one for all classes.

    `votes` are counts by event and class. The limits are from resampling events. α is NaN where
    no event has two votes, or all the votes are alike.

    >>> nominal_alphas(np.array([[2, 0], [1, 1], [0, 2]]))[-1, 0].round(3).item()
    0.444
    """
    # Events with the same votes are drawn together, so a large study takes no longer.
    patterns, events = np.unique(votes[votes.sum(axis=1) > 1], axis=0, return_counts=True)
    found = np.full((votes.shape[1] + 1, 3), np.nan)
    if not events.size:
        return found
    found[:, 0] = _alphas(patterns, events[None])[0]
    rng, step = np.random.default_rng(seed), max(1, _COUNTS_AT_ONCE // len(events))
    total, sizes = events.sum(), np.diff([*range(0, _DRAWS, step), _DRAWS])
    drawn = np.vstack([_alphas(patterns, rng.multinomial(total, events / total, n)) for n in sizes])
    for row in np.flatnonzero(~np.isnan(found[:, 0]) & (total > 1)):
        found[row, 1:] = np.nanquantile(drawn[:, row], TAILS)
    return found


def _alphas(patterns: np.ndarray, events: np.ndarray) -> np.ndarray:
    """A row for each row of `events`, which says how many events have each pattern of votes."""
    raters = patterns.sum(axis=1, keepdims=True)
    observed = events @ (patterns * (raters - patterns) / (raters - 1))
    by_class = events @ patterns.astype(float)
    total = by_class.sum(axis=1, keepdims=True)
    expected = by_class * (total - by_class) / (total - 1)
    observed, expected = (np.column_stack([d, d.sum(axis=1)]) for d in (observed, expected))
    with np.errstate(invalid="ignore"):
        return np.asarray(1 - observed / expected)
