"""Scores of predicted probabilities, their calibration, and each feature's part in them."""

from collections.abc import Callable

import numpy as np
import pandas as pd

CALIBRATION_BINS = 10
_TEMPERATURES = np.geomspace(1 / 8, 8, 169)
_SHUFFLES = 10


def confusion(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Weighted counts of top classes; rows are true and columns predicted."""
    size = truth.shape[1]
    cells = truth.argmax(axis=1) * size + predicted.argmax(axis=1)
    return np.bincount(cells, weights, size * size).reshape(size, size)


def class_f1(counts: np.ndarray) -> np.ndarray:
    """F1 of each class of a confusion matrix; NaN for one that is neither there nor predicted."""
    with np.errstate(invalid="ignore"):
        return np.asarray(2 * counts.diagonal() / (counts.sum(axis=0) + counts.sum(axis=1)))


def macro_f1(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
    return float(np.nanmean(class_f1(confusion(truth, predicted, weights))))


def log_loss(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
    losses = -(truth * np.log(predicted.clip(1e-12))).sum(axis=1)
    return float(np.average(losses, weights=weights))


def reliability(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> pd.DataFrame:
    """`confidence`, `accuracy` and `weight` of the top class, in bins of equal count.

    With soft labels, a prediction is right to the extent that the label gives its class.
    """
    confidence = predicted.max(axis=1)
    right = truth[np.arange(len(truth)), predicted.argmax(axis=1)]
    bins = np.array_split(np.argsort(confidence, kind="stable"), min(CALIBRATION_BINS, len(truth)))
    return pd.DataFrame(
        {
            "confidence": np.average(confidence[rows], weights=weights[rows]),
            "accuracy": np.average(right[rows], weights=weights[rows]),
            "weight": weights[rows].sum(),
        }
        for rows in bins
    )


def score(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> dict[str, float]:
    counts = confusion(truth, predicted, weights)
    bins = reliability(truth, predicted, weights)
    gaps = (bins["confidence"] - bins["accuracy"]).abs()
    return {
        "macro_f1": macro_f1(truth, predicted, weights),
        "accuracy": float(counts.trace() / counts.sum()),
        "log_loss": log_loss(truth, predicted, weights),
        "brier": float(np.average(((truth - predicted) ** 2).sum(axis=1), weights=weights)),
        "ece": float(np.average(gaps, weights=bins["weight"])),
    }


def softmax(logits: np.ndarray, temperature: float = 1) -> np.ndarray:
    odds = np.exp((logits - logits.max(axis=1, keepdims=True)).astype(float) / temperature)
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def fit_temperature(logits: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> float:
    """The most probable temperature. A log-normal prior holds it near 1 when items are few."""
    if not weights.any():
        return 1.0
    costs = [
        weights.sum() * log_loss(truth, softmax(logits, temperature), weights)
        + 2 * np.log(temperature) ** 2
        for temperature in _TEMPERATURES
    ]
    return float(_TEMPERATURES[np.argmin(costs)])


def permutation_importance(
    predict: Callable[[np.ndarray], np.ndarray],
    features: np.ndarray,
    truth: np.ndarray,
    weights: np.ndarray,
    seed: int,
) -> np.ndarray:
    """The fall in each class's F1 when a feature is shuffled, by feature and class."""
    rng = np.random.default_rng(seed)

    def f1(predicted: np.ndarray) -> np.ndarray:
        return np.nan_to_num(class_f1(confusion(truth, predicted, weights)))

    intact, importance = f1(predict(features)), []
    for column in range(features.shape[1]):
        copies = np.tile(features, (_SHUFFLES, 1, 1))
        copies[..., column] = rng.permuted(copies[..., column], axis=1)
        predicted = np.split(predict(copies.reshape(-1, features.shape[1])), _SHUFFLES)
        importance.append(intact - np.mean([f1(part) for part in predicted], axis=0))
    # Rounding errors would fill the axes where no feature matters.
    return np.array(importance).round(9)
