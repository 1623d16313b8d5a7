"""Temperature scaling (Guo et al. 2017): one number that makes confidence match accuracy."""

import numpy as np

from volclass.learn.metrics import log_loss

_TEMPERATURES = np.geomspace(1 / 8, 8, 169)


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
