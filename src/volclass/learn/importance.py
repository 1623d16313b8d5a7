"""How much a model's score rests on each feature."""

from collections.abc import Callable

import numpy as np

from volclass.learn.metrics import class_f1, confusion

_SHUFFLES = 10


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
