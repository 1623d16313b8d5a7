"""Scores of predicted probabilities against true ones. Every model reports the same set."""

import numpy as np
import pandas as pd

CALIBRATION_BINS = 10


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
