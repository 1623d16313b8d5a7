"""A third family of models: the nearest class mean. The test puts it in `models/`."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from volclass.core.settings import Settings
from volclass.models.family import Model


class CentroidSettings(Settings):
    width: float = 1


@dataclass(frozen=True)
class CentroidModel(Model):
    settings_type: ClassVar = CentroidSettings

    means: Any = None

    def fit(self, inputs, probabilities, weights):
        masses = probabilities * weights[:, None]
        return replace(self, means=masses.T @ self.vectors(inputs) / masses.sum(axis=0)[:, None])

    def logits(self, vectors):
        return -np.square((vectors[:, None] - self.means) / self.settings.width).sum(axis=2)

    def save(self, folder):
        np.save(folder / "means.npy", self.means)

    @classmethod
    def load(cls, folder, settings):
        return cls(settings, means=np.load(folder / "means.npy"))
