"""Rival predictions of the same items, scored on the same bootstrap draws."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from volclass.learn.metrics import CALIBRATION_BINS

METRICS = ("log_loss", "brier", "ece", "macro_f1")
_DRAWS = 2000
_TAILS = (0.025, 0.975)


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
            [_resampled(_terms(p, reference) * weights[:, None], clusters, seed) for p in draws], 0
        )
        for arm, draws in rivals.items()
    }
    first = next(iter(scores.values()))
    rows = [
        (arm, metric, *_with_limits(values[place]), *_with_limits(values[place] - first[place]))
        for arm, values in scores.items()
        for place, metric in enumerate(METRICS)
    ]
    limits = ["value", "low", "high", "difference", "difference_low", "difference_high"]
    return pd.DataFrame(rows, columns=["arm", "metric", *limits])


def _with_limits(values: np.ndarray) -> tuple[float, ...]:
    return values[0], *np.quantile(values[1:], _TAILS)


def _terms(predicted: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Each row's part in the sums that the metrics are made of, so that a draw need only add."""
    chosen = np.eye(predicted.shape[1])[predicted.argmax(axis=1)]
    confidence, hits = predicted.max(axis=1), reference * chosen
    gaps = np.zeros((len(predicted), CALIBRATION_BINS))
    for place, rows in enumerate(np.array_split(confidence.argsort(kind="stable"), gaps.shape[1])):
        gaps[rows, place] = confidence[rows] - hits[rows].sum(axis=1)
    losses = -(reference * np.log(predicted.clip(1e-12))).sum(axis=1)
    squares = ((reference - predicted) ** 2).sum(axis=1)
    return np.column_stack(
        [np.ones(len(gaps)), losses, squares, gaps, 2 * hits, reference + chosen]
    )


def _resampled(terms: np.ndarray, clusters: np.ndarray, seed: int) -> np.ndarray:
    """By metric: its value, and then its value in each draw."""
    rng = np.random.default_rng(seed)
    sums = pd.DataFrame(terms).groupby(clusters).sum().to_numpy()
    size = len(sums)
    counts = (np.bincount(rng.integers(size, size=size), minlength=size) for _ in range(_DRAWS))
    totals = np.array([sums.sum(axis=0), *(count @ sums for count in counts)]).T
    means, gaps, by_class = np.split(totals[1:] / totals[0], [2, 2 + CALIBRATION_BINS])
    with np.errstate(invalid="ignore"):
        f1 = np.nanmean(np.divide(*np.split(by_class, 2)), axis=0)
    ece = np.abs(gaps).sum(axis=0)
    # Noise only ever adds to a sum of absolute gaps, so the draws are moved back to the value.
    ece[1:] = (ece[1:] - ece[1:].mean() + ece[0]).clip(0)
    return np.array([*means, ece, f1])
