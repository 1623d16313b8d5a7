"""Scores of predicted probabilities, their calibration, and each feature's part in them.

The scores are scikit-learn's, and tested against it. They are written here since its functions
refuse soft labels, and take a hundred times as long over each of a bootstrap's draws.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import special

_BINS = 10
GAP_TERMS = slice(3, 3 + _BINS)
"""The columns of `score_terms` with each calibration bin's confidence less its accuracy."""
_TEMPERATURES = np.geomspace(1 / 8, 8, 169)
_SHUFFLES = 10
_VALUES_AT_ONCE = 500_000


def score(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> dict[str, float]:
    """`macro_f1`, `accuracy`, `log_loss`, `brier` and `ece`, the expected calibration error."""
    scores = scores_of_sums(weights @ score_terms(truth, predicted))
    return {name: float(value) for name, value in scores.items()}


def score_terms(truth: np.ndarray, predicted: np.ndarray, as_votes: bool = False) -> np.ndarray:
    """Each row's part in the sums that the scores are made of, so that a resample need only add.

    F1 and accuracy go by a soft label's top class, unless its shares count `as_votes`.
    """
    chosen, gaps = _top_class(predicted), np.zeros((len(truth), _BINS))
    gap = ((predicted - truth) * chosen).sum(axis=1)
    for place, rows in enumerate(_bins(predicted)):
        gaps[rows, place] = gap[rows]
    losses, squares = _log_losses(truth, predicted), ((truth - predicted) ** 2).sum(axis=1)
    true = truth if as_votes else _top_class(truth)
    return np.column_stack([np.ones(len(gap)), losses, squares, gaps, true * chosen, true + chosen])


def scores_of_sums(sums: np.ndarray) -> dict[str, np.ndarray]:
    """The scores from weighted sums of `score_terms`, which lie along the last axis."""
    total, hits = sums[..., 0], np.split(sums[..., GAP_TERMS.stop :], 2, axis=-1)[0]
    return {
        "macro_f1": np.nanmean(class_f1_of_sums(sums), axis=-1),
        "accuracy": hits.sum(axis=-1) / total,
        "log_loss": sums[..., 1] / total,
        "brier": sums[..., 2] / total,
        "ece": np.abs(sums[..., GAP_TERMS]).sum(axis=-1) / total,
    }


def class_f1_of_sums(sums: np.ndarray) -> np.ndarray:
    return _f1(*np.split(sums[..., GAP_TERMS.stop :], 2, axis=-1))


def confusion(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Weighted counts of top classes; rows are true and columns predicted."""
    size = truth.shape[1]
    cells = truth.argmax(axis=1) * size + predicted.argmax(axis=1)
    return np.bincount(cells, weights, size * size).reshape(size, size)


def class_f1(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """NaN for a class that is neither there nor predicted."""
    counts = confusion(truth, predicted, weights)
    return _f1(counts.diagonal(), counts.sum(axis=0) + counts.sum(axis=1))


def macro_f1(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
    return float(np.nanmean(class_f1(truth, predicted, weights)))


def log_loss(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
    return float(np.average(_log_losses(truth, predicted), weights=weights))


def reliability(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> pd.DataFrame:
    """`confidence`, `accuracy` and `weight` of the top class, in bins of equal count.

    With soft labels, a prediction is right to the extent that the label gives its class.
    """
    confidence = predicted.max(axis=1)
    right = truth[np.arange(len(truth)), predicted.argmax(axis=1)]
    return pd.DataFrame(
        {
            "confidence": np.average(confidence[rows], weights=weights[rows]),
            "accuracy": np.average(right[rows], weights=weights[rows]),
            "weight": weights[rows].sum(),
        }
        for rows in _bins(predicted)
    )


def softmax(logits: np.ndarray, temperature: float | np.ndarray = 1) -> np.ndarray:
    # Shifted in the logits' own precision, so that a stored model's answers keep every digit.
    shifted = (logits - logits.max(axis=1, keepdims=True)).astype(float)
    return special.softmax(shifted / temperature, axis=-1)


def fit_temperature(logits: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> float:
    """The most probable temperature. A log-normal prior holds it near 1 when items are few."""
    if not weights.any():
        return 1.0
    parts = min(1 + len(_TEMPERATURES) * logits.size // _VALUES_AT_ONCE, len(_TEMPERATURES))
    losses = [
        _log_losses(truth, softmax(logits, some[:, None, None])) @ weights
        for some in np.array_split(_TEMPERATURES, parts)
    ]
    return float(_TEMPERATURES[np.argmin(np.hstack(losses) + 2 * np.log(_TEMPERATURES) ** 2)])


def permutation_importance(
    predict: Callable[[np.ndarray], np.ndarray],
    features: np.ndarray,
    truth: np.ndarray,
    weights: np.ndarray,
    seed: int,
) -> np.ndarray:
    """The decrease in each class's F1 when a feature is shuffled, by feature and class.

    scikit-learn's needs an estimator, and would predict each shuffle in a call of its own.
    """
    rng = np.random.default_rng(seed)

    def f1(predicted: np.ndarray) -> np.ndarray:
        return np.nan_to_num(class_f1(truth, predicted, weights))

    intact, importance = f1(predict(features)), []
    for column in range(features.shape[1]):
        copies = np.tile(features, (_SHUFFLES, 1, 1))
        copies[..., column] = rng.permuted(copies[..., column], axis=1)
        predicted = np.split(predict(copies.reshape(-1, features.shape[1])), _SHUFFLES)
        importance.append(intact - np.mean([f1(part) for part in predicted], axis=0))
    # Rounding errors would fill the axes where no feature matters.
    return np.array(importance).round(9)


def _f1(hits: np.ndarray, true_plus_predicted: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return 2 * hits / true_plus_predicted


def _log_losses(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return -(truth * np.log(predicted.clip(1e-12))).sum(axis=-1)


def _top_class(probabilities: np.ndarray) -> np.ndarray:
    return np.eye(probabilities.shape[1])[probabilities.argmax(axis=1)]


def _bins(predicted: np.ndarray) -> list[np.ndarray]:
    """The rows of each calibration bin: equally many, the least confident first."""
    return np.array_split(predicted.max(axis=1).argsort(kind="stable"), min(_BINS, len(predicted)))
