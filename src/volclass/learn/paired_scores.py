"""Rival predictions of the same items, scored on the same bootstrap draws."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from volclass.learn.bootstrap import METRICS, limits, score_terms, scores_of_sums

_DRAWS = 2000


def paired_scores(
    rivals: Mapping[str, Sequence[np.ndarray]],
    reference: np.ndarray,
    weights: np.ndarray,
    clusters: np.ndarray,
    seed: int,
) -> pd.DataFrame:
    """`arm, metric`, its `value` and its `difference` from the first arm's, with 95% limits.

    A rival with several sets of probabilities gets their mean score. F1 counts each share of the
    `reference` as a vote of its own. Whole `clusters` are resampled.
    """
    scores = {
        arm: np.mean(
            [
                _resampled(score_terms(p, reference) * weights[:, None], clusters, seed)
                for p in draws
            ],
            0,
        )
        for arm, draws in rivals.items()
    }
    first = next(iter(scores.values()))
    rows = [
        (arm, metric, *_with_limits(values[place]), *_with_limits(values[place] - first[place]))
        for arm, values in scores.items()
        for place, metric in enumerate(METRICS)
    ]
    columns = ["value", "low", "high", "difference", "difference_low", "difference_high"]
    return pd.DataFrame(rows, columns=["arm", "metric", *columns])


def _with_limits(values: np.ndarray) -> tuple[float, ...]:
    return values[0], *limits(values[1:])


def _resampled(terms: np.ndarray, clusters: np.ndarray, seed: int) -> np.ndarray:
    """By metric: its value, and then its value in each draw."""
    rng = np.random.default_rng(seed)
    sums = pd.DataFrame(terms).groupby(clusters).sum().to_numpy()
    size = len(sums)
    counts = (np.bincount(rng.integers(size, size=size), minlength=size) for _ in range(_DRAWS))
    return scores_of_sums(np.array([sums.sum(axis=0), *(count @ sums for count in counts)]))
