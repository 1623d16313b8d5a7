"""Gradient-boosted trees on an item's features."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from volclass.learn.settings import XGBoostSettings
from volclass.models.family import Model

if TYPE_CHECKING:
    import numpy as np

    from volclass.learn.examples import Inputs

_CURVE_POINTS = 20


@dataclass(frozen=True)
class TreeModel(Model):
    settings_type: ClassVar = XGBoostSettings
    requirements: ClassVar = "xgboost"

    trees: Any = None

    def fit(self, inputs: "Inputs", probabilities: "np.ndarray", weights: "np.ndarray") -> Self:
        from volclass.learn.boosting import fit_trees

        trees = fit_trees(self.vectors(inputs), probabilities, weights, self.settings, self.seed)
        return replace(self, trees=trees)

    def logits(self, vectors: "np.ndarray") -> "np.ndarray":
        return self.trees.logits(vectors)

    def staged_logits(self, vectors: "np.ndarray") -> "dict[int, np.ndarray]":
        steps = range(self.settings.trees, 0, -max(1, self.settings.trees // _CURVE_POINTS))
        return {step: self.trees.logits(vectors, step) for step in reversed(steps)}

    def explain(self, vectors: "np.ndarray") -> "np.ndarray":
        return self.trees.contributions(vectors)[..., :-1]

    def save(self, folder: Path) -> None:
        self.trees.save(folder)

    @classmethod
    def load(cls, folder: Path, settings: XGBoostSettings) -> Self:
        from volclass.learn.boosting import BoostedTrees

        return cls(settings, trees=BoostedTrees.load(folder))
