"""From pretrained weights to a classifier: a linear probe, and perhaps fine-tuning."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np
import pandas as pd

from volclass.learn.examples import Inputs, balanced_weights
from volclass.learn.settings import VitSettings
from volclass.learn.vision.linear_probe import Head, fit_head, sample_effects
from volclass.learn.vision.orientations import orientation_effects, other_views

if TYPE_CHECKING:
    from volclass.learn.vision.network import Network


class FineTuned(NamedTuple):
    network: "Network"
    head: Head
    vectors: np.ndarray
    """Its embeddings of the inputs."""
    losses: dict[int, float]
    """By epoch."""


@dataclass(frozen=True)
class Recipe:
    settings: VitSettings
    inputs: Inputs
    """With the pretrained backbone's embeddings."""
    targets: np.ndarray
    weights: np.ndarray
    seed: int

    def first_head(self) -> Head:
        vectors = cast(np.ndarray, self.inputs.embeddings)
        if self.settings.linear_probe:
            return self._probe(vectors, self.inputs.views)
        return Head.blank(vectors.shape[1], self.targets.shape[1])

    def fine_tune(self, backbone: Path, checkpoint: Path | None = None) -> FineTuned:
        from volclass.learn.vision.fine_tuning import fine_tune
        from volclass.learn.vision.network import Network

        settings, images, draws = self.settings, self.inputs.images, self._draws()
        network, head = Network(backbone, settings), self.first_head()
        head, losses = fine_tune(network, head, images, self.targets, draws, self.seed, checkpoint)
        vectors = network.vectors(images)
        if settings.linear_probe:
            # The fine-tuned head has seen only parts of pictures, and is biased on whole ones.
            changes = settings.augmentation
            views = other_views(images, network.vectors, changes) if settings.consistency else None
            head = self._probe(vectors, views)
        return FineTuned(network, head, vectors, losses)

    def _probe(self, vectors: np.ndarray, views: np.ndarray | None) -> Head:
        settings, samples = self.settings, cast(pd.DataFrame, self.inputs.described)["sample"]
        effects = sample_effects(vectors, self.targets * self.weights[:, None], samples)
        moves = [effects * settings.sample_invariance**0.5]
        if views is not None:
            moves.append(orientation_effects(vectors, views, self.weights * settings.consistency))
        nuisances = np.concatenate(moves, dtype=np.float32)
        return fit_head(vectors, self.targets, self._draws(), settings.head_penalty, nuisances)

    def _draws(self) -> np.ndarray:
        """Each row's part in an epoch, which is as long as there are items, unless oversampled."""
        mass = self.weights @ self.targets
        length = mass.max() * np.count_nonzero(mass) if self.settings.oversample else mass.sum()
        shares = balanced_weights(self.targets, self.weights, self.settings.balance)
        return shares * length / len(self.targets)
