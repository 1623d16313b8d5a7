"""Confidence intervals: how far a score, or the gap between two, would move on other items."""

import warnings
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from volclass.learn.metrics import GAP_TERMS, class_f1_of_sums, score_terms, scores_of_sums

PAIRED_METRICS = ("log_loss", "brier", "ece", "macro_f1")
_TAILS = (0.025, 0.975)
_DRAWS = 1000
_PAIRED_DRAWS = 2000
_CELLS_AT_ONCE = 100_000


def interval(draws: np.ndarray) -> np.ndarray:
    """The two ends of the 95% interval; NaN for a class that no draw has."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return np.nanquantile(draws, _TAILS, axis=0)


def resampled_class_f1(
    truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray, clusters: pd.DataFrame, seed: int
) -> np.ndarray:
    """Each class's F1 under a bootstrap of each column of `clusters`, such as samples and items.

    One seed gives the same draws for any predictions, so two results pair up.
    """
    sums = _resampled_sums(score_terms(truth, predicted), weights, clusters, seed, _DRAWS)
    return class_f1_of_sums(sums[1:])


def resampled_f1(
    truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray, clusters: pd.DataFrame, seed: int
) -> np.ndarray:
    """Macro-F1 in each of those draws."""
    return np.nanmean(resampled_class_f1(truth, predicted, weights, clusters, seed), axis=1)


def score_intervals(
    truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray, clusters: pd.DataFrame, seed: int
) -> dict[str, np.ndarray]:
    """The 95% interval of everything that `score` gives, from those draws."""
    sums = _resampled_sums(score_terms(truth, predicted), weights, clusters, seed, _DRAWS)
    found = {name: interval(values[1:]) for name, values in _scores(sums).items()}
    found["ece"][0] = _least_calibration_error(sums[:, GAP_TERMS] / sums[:, :1], len(truth))
    return found


def paired_scores(
    rivals: Mapping[str, Sequence[np.ndarray]],
    reference: np.ndarray,
    weights: np.ndarray,
    clusters: np.ndarray,
    seed: int,
) -> pd.DataFrame:
    """`arm, metric`, its `value` and its `difference` from the first arm's, with 95% intervals.

    A rival with several sets of probabilities gets their mean score. F1 counts each share of the
    `reference` as a vote of its own. Whole `clusters` are resampled.
    """

    def resampled(predicted: np.ndarray) -> list[np.ndarray]:
        terms = score_terms(reference, predicted, as_votes=True) * weights[:, None]
        totals = pd.DataFrame(terms).groupby(clusters).sum()
        each, ones = totals.index.to_frame(), np.ones(len(totals))
        found = _scores(_resampled_sums(totals.to_numpy(), ones, each, seed, _PAIRED_DRAWS))
        return [found[metric] for metric in PAIRED_METRICS]

    scores = {arm: np.mean(list(map(resampled, sets)), axis=0) for arm, sets in rivals.items()}
    first = next(iter(scores.values()))
    rows = [
        (arm, metric, values[0], *interval(values[1:]), gaps[0], *interval(gaps[1:]))
        for arm, by_metric in scores.items()
        for metric, values, gaps in zip(PAIRED_METRICS, by_metric, by_metric - first, strict=True)
    ]
    columns = ["value", "low", "high", "difference", "difference_low", "difference_high"]
    return pd.DataFrame(rows, columns=["arm", "metric", *columns])


def _resampled_sums(
    terms: np.ndarray, weights: np.ndarray, clusters: pd.DataFrame, seed: int, draws: int
) -> np.ndarray:
    """The weighted sums of the `terms`: first of the items as they are, then of each draw."""
    rng, sums = np.random.default_rng(seed), [weights @ terms]
    codes = np.array([pd.factorize(clusters[column])[0] for column in clusters])
    # The clusters of all columns are numbered in one run, and each is drawn from its own column's.
    sizes = codes.max(axis=1) + 1
    firsts, total = sizes.cumsum() - sizes, sizes.sum()
    while (wanted := min(draws + 1 - len(sums), 1 + _CELLS_AT_ONCE // codes.size)) > 0:
        picks = rng.integers(sizes.repeat(sizes), size=(wanted, total)) + firsts.repeat(sizes)
        times = np.array([np.bincount(row, minlength=total) for row in picks])
        drawn = weights * times[:, codes + firsts[:, None]].prod(axis=1)
        sums.extend(drawn[drawn.any(axis=1)] @ terms)
    return np.array(sums)


def _scores(sums: np.ndarray) -> dict[str, np.ndarray]:
    scores = scores_of_sums(sums)
    # Noise only ever adds to a sum of absolute gaps, so the draws are moved back to the value.
    ece = scores["ece"]
    ece[1:] = (ece[1:] - ece[1:].mean() + ece[0]).clip(0)
    return scores


def _least_calibration_error(gaps: np.ndarray, items: int) -> float:
    """Noise in the bins can make up the whole of the error, but adds at most its own size."""
    noise = np.quantile(np.abs(gaps[1:] - gaps[0]).sum(axis=1), _TAILS[1])
    # A bootstrap of n items has (n - 1) / n of their variance.
    in_bin = max(2, items / gaps.shape[1])
    return float(max(0, np.abs(gaps[0]).sum() - noise * (in_bin / (in_bin - 1)) ** 0.5))
