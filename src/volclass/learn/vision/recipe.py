"""From pretrained weights to a classifier: a linear probe, fine-tuning, and the probe again."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from volclass.learn.examples import Inputs, balanced_weights
from volclass.learn.sample_effects import sample_effects
from volclass.learn.settings import VitSettings
from volclass.learn.vision.head import Head, fit_head
from volclass.learn.vision.network import Network
from volclass.learn.vision.poses import Pose, pose_effects
from volclass.learn.vision.tuning import tune


@dataclass(frozen=True)
class Recipe:
    settings: VitSettings
    inputs: Inputs
    """With the untuned backbone's embeddings, each followed by any features."""
    targets: np.ndarray
    weights: np.ndarray
    seed: int

    def first_head(self) -> Head:
        vectors: Any = self.inputs.embeddings
        if self.settings.linear_probe:
            return self._probe(vectors)
        return Head(vectors.shape[1], self.targets.shape[1])

    def fine_tune(
        self, backbone: Path, checkpoint: Path | None = None
    ) -> tuple[Network, np.ndarray]:
        """The network, and its embeddings of the inputs."""
        network, images = Network(backbone, self.settings), self.inputs.images
        network.head = self.first_head().to(network.device)
        tune(network, images, self.targets, self._draws(), self.seed, checkpoint)
        vectors = network.vectors(images)
        if self.settings.linear_probe:
            # The tuned head has seen only parts of pictures, and is biased on whole ones.
            effects = self._pose_effects(network, vectors)
            network.head = self._probe(vectors, *effects).to(network.device)
        return network, vectors

    def _pose_effects(self, network: Network, vectors: np.ndarray) -> list[np.ndarray]:
        def embed(rows: np.ndarray, pose: Pose) -> np.ndarray:
            return network.vectors(self.inputs.images.take(rows), pose)

        if not self.settings.consistency:
            return []
        effects = pose_effects(vectors, self.weights, embed, self.settings.augmentation, self.seed)
        return [effects * self.settings.consistency**0.5]

    def _probe(self, vectors: np.ndarray, *nuisances: np.ndarray) -> Head:
        settings = self.settings
        described: Any = self.inputs.described
        effects = sample_effects(vectors, self.targets * self.weights[:, None], described["sample"])
        return fit_head(
            vectors,
            self.targets,
            self._draws(),
            settings.head_penalty,
            self.inputs.features.shape[1],
            np.concatenate(
                [effects * settings.sample_invariance**0.5, *nuisances], dtype=np.float32
            ),
        )

    def _draws(self) -> np.ndarray:
        """Each row's part in an epoch, which is as long as there are items, unless oversampled."""
        mass = self.weights @ self.targets
        length = mass.max() * np.count_nonzero(mass) if self.settings.oversample else mass.sum()
        shares = balanced_weights(self.targets, self.weights, self.settings.balance)
        return np.asarray(shares * length / len(self.targets))
