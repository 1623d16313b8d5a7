"""XGBoost trained on soft labels."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from safetensors.numpy import load_file, save_file

from volclass.core.parallel import available_cores
from volclass.learn.examples import balanced_weights
from volclass.learn.settings import XGBoostSettings

if TYPE_CHECKING:
    import xgboost

_FILE, _NODES = "xgboost.ubj", "trees.safetensors"
# Below this many cells, starting threads costs more than it saves.
_PARALLEL_CELLS = 200_000
# XGBoost gives the same ten times as fast, which repays its import on a long catalogue.
_WORTH_AN_IMPORT = 1000


@dataclass(frozen=True)
class BoostedTrees:
    saved: bytearray
    """In XGBoost's own format."""
    nodes: dict[str, np.ndarray] | None = None
    """The same trees as arrays. Importing XGBoost takes longer than classifying a file without."""

    @cached_property
    def booster(self) -> "xgboost.Booster":
        import xgboost

        return xgboost.Booster({"nthread": 1}, model_file=self.saved)

    def logits(self, features: np.ndarray, rounds: int = 0) -> np.ndarray:
        """From the first `rounds` of trees, or from all."""
        if self.nodes and not rounds and len(features) < _WORTH_AN_IMPORT:
            return _walk(self.nodes, features)
        return self.booster.inplace_predict(
            features, iteration_range=(0, rounds), predict_type="margin"
        )

    def contributions(self, features: np.ndarray) -> np.ndarray:
        """SHAP values by row, class and feature, with the bias last. They add up to `logits`."""
        from xgboost import DMatrix

        return self.booster.predict(DMatrix(features), pred_contribs=True)

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_bytes(self.saved)
        save_file(_nodes_of(self.booster), folder / _NODES)

    @classmethod
    def load(cls, folder: Path) -> "BoostedTrees":
        nodes = load_file(folder / _NODES) if (folder / _NODES).exists() else None
        return cls(bytearray((folder / _FILE).read_bytes()), nodes)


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
    import xgboost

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
    return BoostedTrees(xgboost.train(parameters, matrix, settings.trees).save_raw("ubj"))


def _nodes_of(booster: "xgboost.Booster") -> dict[str, np.ndarray]:
    """All the trees' nodes in one list. A leaf leads to itself, and its `split` is its value."""
    model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
    sizes = [len(tree["left_children"]) for tree in model["trees"]]
    roots = np.cumsum([0, *sizes[:-1]])

    def joined(field: str) -> np.ndarray:
        return np.concatenate([tree[field] for tree in model["trees"]])

    left, right = (
        np.where(child < 0, np.arange(len(child)), child + np.repeat(roots, sizes))
        for child in map(joined, ["left_children", "right_children"])
    )
    return {
        "roots": roots.reshape(-1, max(model["tree_info"]) + 1),
        "feature": joined("split_indices"),
        "split": joined("split_conditions").astype(np.float32),
        "below": left,
        "above": right,
        "unknown": np.where(joined("default_left"), left, right),
    }


def _walk(nodes: dict[str, np.ndarray], features: np.ndarray) -> np.ndarray:
    """Every row down every tree, a level at a time. As in XGBoost, values are single precision."""
    rows = np.asarray(features, np.float32)
    at = np.broadcast_to(nodes["roots"], (len(rows), *nodes["roots"].shape))
    while (nodes["below"][at] != at).any():
        values = rows[np.arange(len(rows))[:, None, None], nodes["feature"][at]]
        known = np.where(values < nodes["split"][at], nodes["below"][at], nodes["above"][at])
        at = np.where(np.isnan(values), nodes["unknown"][at], known)
    return np.asarray(nodes["split"][at].sum(axis=1))
