"""XGBoost trained on soft labels."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xgboost

from volclass.core.parallel import available_cores
from volclass.learn.examples import balanced_weights
from volclass.learn.settings import XGBoostSettings

_FILE = "xgboost.ubj"
# Below this many cells, starting threads costs more than it saves.
_PARALLEL_CELLS = 200_000


@dataclass(frozen=True)
class BoostedTrees:
    booster: xgboost.Booster

    def logits(self, features: np.ndarray, rounds: int = 0) -> np.ndarray:
        """From the first `rounds` of trees, or from all."""
        return self.booster.inplace_predict(
            features, iteration_range=(0, rounds), predict_type="margin"
        )

    def contributions(self, features: np.ndarray) -> np.ndarray:
        """SHAP values by row, class and feature, with the bias last. They add up to `logits`."""
        return self.booster.predict(xgboost.DMatrix(features), pred_contribs=True)

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_bytes(self.booster.save_raw("ubj"))

    @classmethod
    def load(cls, folder: Path) -> "BoostedTrees":
        saved = bytearray((folder / _FILE).read_bytes())
        return cls(xgboost.Booster({"nthread": 1}, model_file=saved))


def fit_trees(
    features: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    settings: XGBoostSettings,
    seed: int,
) -> BoostedTrees:
    """Minimise the cross-entropy with `targets`, a probability for each row and class.

    A row is repeated for each class, weighted by its probability. That sums to the soft-label
    gradient p - target exactly, and keeps the built-in objective, which any XGBoost can load.
    """
    if settings.balance_classes:
        weights = balanced_weights(targets, weights)
    rows, classes = np.nonzero(targets)
    threads = available_cores() if rows.size * features.shape[1] > _PARALLEL_CELLS else 1
    shares = weights[rows] * targets[rows, classes]
    matrix = xgboost.DMatrix(features[rows], classes, weight=shares, nthread=threads)
    parameters = settings.model_dump(exclude={"trees", "balance_classes"}) | {
        "objective": "multi:softprob",
        "num_class": targets.shape[1],
        # The fitted intercept of a class that a fold lacks is too low for any tree to matter.
        "base_score": 0,
        "max_bin": 64,
        "nthread": threads,
        "seed": seed,
    }
    return BoostedTrees(xgboost.train(parameters, matrix, settings.trees))
