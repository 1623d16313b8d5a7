"""From pretrained weights to a classifier: a linear probe, fine-tuning, and the probe again."""

from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd

from volclass.core.parallel import spread
from volclass.learn.examples import Inputs, balanced_weights
from volclass.learn.settings import VitSettings
from volclass.learn.vision import linear_probe
from volclass.learn.vision.fine_tuning import fine_tune
from volclass.learn.vision.images import Images
from volclass.learn.vision.linear_probe import Head, Orientation, fit_head, sample_effects
from volclass.learn.vision.network import Network, best_device, inference_batches
from volclass.learn.vision.weights import tensors_file


@dataclass(frozen=True)
class Recipe:
    settings: VitSettings
    inputs: Inputs
    """With the pretrained backbone's embeddings, each followed by any features."""
    targets: np.ndarray
    weights: np.ndarray
    seed: int

    def first_head(self) -> Head:
        vectors = cast(np.ndarray, self.inputs.embeddings)
        if self.settings.linear_probe:
            return self._probe(vectors)
        return Head(vectors.shape[1], self.targets.shape[1])

    def fine_tune(
        self, backbone: Path, checkpoint: Path | None = None
    ) -> tuple[Network, np.ndarray]:
        """The network, and its embeddings of the inputs."""
        network, images = Network(backbone, self.settings), self.inputs.images
        network.head = self.first_head().to(network.device)
        fine_tune(network, images, self.targets, self._draws(), self.seed, checkpoint)
        vectors = network.vectors(images)
        if self.settings.linear_probe:
            # The fine-tuned head has seen only parts of pictures, and is biased on whole ones.
            effects = self._orientation_effects(network, vectors)
            network.head = self._probe(vectors, *effects).to(network.device)
        return network, vectors

    def _orientation_effects(self, network: Network, vectors: np.ndarray) -> list[np.ndarray]:
        def embed(rows: np.ndarray, orientation: Orientation) -> np.ndarray:
            return network.vectors(self.inputs.images.take(rows), orientation)

        if not self.settings.consistency:
            return []
        changes = self.settings.augmentation
        effects = linear_probe.orientation_effects(vectors, self.weights, embed, changes, self.seed)
        return [effects * self.settings.consistency**0.5]

    def _probe(self, vectors: np.ndarray, *nuisances: np.ndarray) -> Head:
        settings, features = self.settings, self.inputs.features.shape[1]
        samples = cast(pd.DataFrame, self.inputs.described)["sample"]
        effects = sample_effects(vectors, self.targets * self.weights[:, None], samples)
        effects = effects * settings.sample_invariance**0.5
        moves = np.concatenate([effects, *nuisances], dtype=np.float32)
        draws = self._draws()
        return fit_head(vectors, self.targets, draws, settings.head_penalty, features, moves)

    def _draws(self) -> np.ndarray:
        """Each row's part in an epoch, which is as long as there are items, unless oversampled."""
        mass = self.weights @ self.targets
        length = mass.max() * np.count_nonzero(mass) if self.settings.oversample else mass.sum()
        shares = balanced_weights(self.targets, self.weights, self.settings.balance)
        return shares * length / len(self.targets)


def frozen_vectors(weights: Path, settings: VitSettings, images: Images) -> np.ndarray:
    batches = [images.take(rows) for rows in inference_batches(len(images), best_device())]
    # torch spreads each batch over this machine's cores by itself.
    return np.concatenate(spread(partial(_embed, weights, settings), batches, "Embedding", "one"))


def _embed(weights: Path, settings: VitSettings, images: Images) -> np.ndarray:
    changed_ns = tensors_file(weights).stat().st_mtime_ns
    return _network(weights, settings, changed_ns).vectors(images)


@lru_cache(maxsize=1)
def _network(weights: Path, settings: VitSettings, _changed_ns: int) -> Network:
    return Network(weights, settings)
