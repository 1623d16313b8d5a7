"""Logistic regression on an item's features."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from volclass.learn.settings import LinearSettings
from volclass.models.family import Model

if TYPE_CHECKING:
    import numpy as np

    from volclass.learn.examples import Inputs


@dataclass(frozen=True)
class LinearModel(Model):
    settings_type: ClassVar = LinearSettings

    logistic: Any = None

    def fit(self, inputs: "Inputs", probabilities: "np.ndarray", weights: "np.ndarray") -> Self:
        from volclass.learn.examples import balanced_weights
        from volclass.learn.logistic import fit_logistic

        shares = balanced_weights(probabilities, weights, self.settings.balance) * weights.mean()
        logistic = fit_logistic(self.vectors(inputs), probabilities, shares, self.settings.penalty)
        return replace(self, logistic=logistic)

    def logits(self, vectors: "np.ndarray") -> "np.ndarray":
        return self.logistic.logits(vectors)

    def explain(self, vectors: "np.ndarray") -> "np.ndarray":
        return self.logistic.contributions(vectors)

    def save(self, folder: Path) -> None:
        self.logistic.save(folder)

    @classmethod
    def load(cls, folder: Path, settings: LinearSettings) -> Self:
        from volclass.learn.logistic import Logistic

        return cls(settings, logistic=Logistic.load(folder))
