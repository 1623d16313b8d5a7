"""Confidence intervals: how far a score, or the gap between two, would move on other items."""

import warnings
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from volclass.learn.metrics import CALIBRATION_BINS

METRICS = ("log_loss", "brier", "ece", "macro_f1")
"""The rows of `scores_of_sums`."""
_TAILS = (0.025, 0.975)
_DRAWS = 1000
_PAIRED_DRAWS = 2000


def resampled_class_f1(
    truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray, clusters: pd.DataFrame, seed: int
) -> np.ndarray:
    """Each class's F1 under a bootstrap of each column of `clusters`, such as samples and grains.

    One seed gives the same draws for any predictions, so two results pair up.
    """
    terms = _f1_terms(_top_class(truth), _top_class(predicted))
    draws = _resampled_weights(weights, clusters, seed)
    return _f1_of_sums(np.array([drawn @ terms for drawn in draws]))


def resampled_f1(
    truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray, clusters: pd.DataFrame, seed: int
) -> np.ndarray:
    """Macro-F1 in each of those draws."""
    by_class = resampled_class_f1(truth, predicted, weights, clusters, seed)
    return np.asarray(np.nanmean(by_class, axis=1))


def score_intervals(
    truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray, clusters: pd.DataFrame, seed: int
) -> dict[str, np.ndarray]:
    """The 95% limits of everything that `score` gives, from those draws."""
    soft, hard = score_terms(predicted, truth), _f1_terms(_top_class(truth), _top_class(predicted))
    terms, draws = np.hstack([soft, hard]), _resampled_weights(weights, clusters, seed)
    sums = np.array([weights @ terms, *(drawn @ terms for drawn in draws)])
    shares, counts = sums[:, : soft.shape[1]], sums[1:, soft.shape[1] :]
    scores = dict(zip(METRICS, scores_of_sums(shares)[:, 1:], strict=True)) | {
        # These go by the top class of a soft label, where the others count each share.
        "accuracy": counts[:, : truth.shape[1]].sum(axis=1) / (2 * shares[1:, 0]),
        "macro_f1": np.nanmean(_f1_of_sums(counts), axis=1),
    }
    found = {name: interval(values) for name, values in scores.items()}
    found["ece"][0] = _least_calibration_error(shares, len(truth))
    return found


def interval(draws: np.ndarray) -> np.ndarray:
    """The lower and upper 95% limit; NaN for a class that no draw has."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return np.asarray(np.nanquantile(draws, _TAILS, axis=0))


def score_terms(predicted: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Each row's part in the sums that the metrics are made of, so that a draw need only add."""
    chosen = _top_class(predicted)
    confidence, hits = predicted.max(axis=1), reference * chosen
    gaps = np.zeros((len(predicted), CALIBRATION_BINS))
    for place, rows in enumerate(np.array_split(confidence.argsort(kind="stable"), gaps.shape[1])):
        gaps[rows, place] = confidence[rows] - hits[rows].sum(axis=1)
    losses = -(reference * np.log(predicted.clip(1e-12))).sum(axis=1)
    squares = ((reference - predicted) ** 2).sum(axis=1)
    by_class = _f1_terms(reference, chosen)
    return np.column_stack([np.ones(len(gaps)), losses, squares, gaps, by_class])


def scores_of_sums(sums: np.ndarray) -> np.ndarray:
    """The `METRICS` of weighted sums of `score_terms`: first of the items, then of each draw."""
    means, gaps, by_class = np.split(sums.T[1:] / sums.T[0], [2, 2 + CALIBRATION_BINS])
    f1 = np.nanmean(_f1_of_sums(by_class.T), axis=1)
    ece = np.abs(gaps).sum(axis=0)
    # Noise only ever adds to a sum of absolute gaps, so the draws are moved back to the value.
    ece[1:] = (ece[1:] - ece[1:].mean() + ece[0]).clip(0)
    return np.array([*means, ece, f1])


def _least_calibration_error(sums: np.ndarray, items: int) -> float:
    """Noise in the bins can make up the whole of the error, but adds at most its own size."""
    gaps = sums[:, 3 : 3 + CALIBRATION_BINS] / sums[:, :1]
    noise = np.quantile(np.abs(gaps[1:] - gaps[0]).sum(axis=1), _TAILS[1])
    # A bootstrap of n items has (n - 1) / n of their variance.
    in_bin = max(2, items / CALIBRATION_BINS)
    return float(max(0, np.abs(gaps[0]).sum() - noise * (in_bin / (in_bin - 1)) ** 0.5))


def _top_class(probabilities: np.ndarray) -> np.ndarray:
    return np.asarray(np.eye(probabilities.shape[1])[probabilities.argmax(axis=1)])


def _f1_terms(reference: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Each row's part in the numerator of each class's F1, and then in each denominator."""
    return np.hstack([2 * reference * chosen, reference + chosen])


def _f1_of_sums(sums: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.divide(*np.hsplit(sums, 2)))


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
        (arm, metric, *_with_interval(values[place]), *_with_interval(values[place] - first[place]))
        for arm, values in scores.items()
        for place, metric in enumerate(METRICS)
    ]
    columns = ["value", "low", "high", "difference", "difference_low", "difference_high"]
    return pd.DataFrame(rows, columns=["arm", "metric", *columns])


def _with_interval(values: np.ndarray) -> tuple[float, ...]:
    return values[0], *interval(values[1:])


def _resampled(terms: np.ndarray, clusters: np.ndarray, seed: int) -> np.ndarray:
    """By metric: its value, and then its value in each draw."""
    rng = np.random.default_rng(seed)
    sums = pd.DataFrame(terms).groupby(clusters).sum().to_numpy()
    size = len(sums)
    counts = (
        np.bincount(rng.integers(size, size=size), minlength=size) for _ in range(_PAIRED_DRAWS)
    )
    return scores_of_sums(np.array([sums.sum(axis=0), *(count @ sums for count in counts)]))
