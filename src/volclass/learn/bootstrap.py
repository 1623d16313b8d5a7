"""How far a score would move on other samples and grains."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd

from volclass.learn.metrics import CALIBRATION_BINS, class_f1, confusion

METRICS = ("log_loss", "brier", "ece", "macro_f1")
"""The rows of `scores_of_sums`."""
_TAILS = (0.025, 0.975)
_DRAWS = 1000


def resampled_class_f1(
    truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray, clusters: pd.DataFrame, seed: int
) -> np.ndarray:
    """Each class's F1 under a bootstrap of each column of `clusters`, such as samples and grains.

    One seed gives the same draws for any predictions, so two results pair up.
    """
    draws = _resampled_weights(weights, clusters, seed)
    return np.array([class_f1(confusion(truth, predicted, drawn)) for drawn in draws])


def resampled_f1(
    truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray, clusters: pd.DataFrame, seed: int
) -> np.ndarray:
    """Macro-F1 in each of those draws."""
    by_class = resampled_class_f1(truth, predicted, weights, clusters, seed)
    return np.asarray(np.nanmean(by_class, axis=1))


def resampled_scores(
    truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray, clusters: pd.DataFrame, seed: int
) -> dict[str, np.ndarray]:
    """Everything that `score` gives, in each of those draws."""
    right = truth.argmax(axis=1) == predicted.argmax(axis=1)
    terms = np.column_stack([score_terms(predicted, truth), right])
    draws = _resampled_weights(weights, clusters, seed)
    sums = np.array([weights @ terms, *(drawn @ terms for drawn in draws)])
    return dict(zip(METRICS, scores_of_sums(sums[:, :-1])[:, 1:], strict=True)) | {
        "accuracy": sums[1:, -1] / sums[1:, 0],
        # It goes by the top class of a soft label, where the sums count each share.
        "macro_f1": resampled_f1(truth, predicted, weights, clusters, seed),
    }


def limits(draws: np.ndarray) -> np.ndarray:
    """The lower and upper 95% limit; NaN for a class that no draw has."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return np.asarray(np.nanquantile(draws, _TAILS, axis=0))


def score_terms(predicted: np.ndarray, reference: np.ndarray) -> np.ndarray:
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


def scores_of_sums(sums: np.ndarray) -> np.ndarray:
    """The `METRICS` of weighted sums of `score_terms`: first of the items, then of each draw."""
    means, gaps, by_class = np.split(sums.T[1:] / sums.T[0], [2, 2 + CALIBRATION_BINS])
    with np.errstate(invalid="ignore"):
        f1 = np.nanmean(np.divide(*np.split(by_class, 2)), axis=0)
    ece = np.abs(gaps).sum(axis=0)
    # Noise only ever adds to a sum of absolute gaps, so the draws are moved back to the value.
    ece[1:] = (ece[1:] - ece[1:].mean() + ece[0]).clip(0)
    return np.array([*means, ece, f1])


def _resampled_weights(
    weights: np.ndarray, clusters: pd.DataFrame, seed: int
) -> Iterator[np.ndarray]:
    rng, left = np.random.default_rng(seed), _DRAWS
    levels = [pd.factorize(clusters[column])[0] for column in clusters]
    while left:
        drawn = weights.copy()
        for codes in levels:
            size = codes.max() + 1
            drawn *= np.bincount(rng.integers(size, size=size), minlength=size)[codes]
        if drawn.any():
            left -= 1
            yield drawn
