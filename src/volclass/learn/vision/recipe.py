"""From pretrained weights to a classifier: fit the head, then tune the whole."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from volclass.core.files import content_hash
from volclass.learn.examples import Examples, balanced_weights, view_weights
from volclass.learn.settings import VitSettings
from volclass.learn.vision.frames import Frames
from volclass.learn.vision.head import fit_head
from volclass.learn.vision.network import Head, Network
from volclass.learn.vision.tuning import tune


@dataclass(frozen=True)
class Recipe:
    """All that a fit needs, apart from the rows to fit on."""

    weights: Path
    settings: VitSettings
    examples: Examples
    frames: Frames
    frozen_vectors: np.ndarray
    """The untuned backbone's embeddings: of every frame if the head comes first, else of one."""
    seed: int
    checkpoints: Path | None = None
    features: tuple[str, ...] = ()
    """The measurements that follow the embedding in each of `frozen_vectors`."""

    def fit(self, rows: np.ndarray) -> Network:
        network = Network(self.weights, self.settings)
        network.head = self._first_head(rows).to(network.device)
        if self.settings.epochs:
            name = content_hash(rows.tobytes() + self.settings.model_dump_json().encode())[:16]
            checkpoint = self.checkpoints and self.checkpoints / f"{name}.safetensors"
            targets = self.examples.targets.to_numpy()[rows]
            tune(network, self.frames.take(rows), targets, self._draws(rows), self.seed, checkpoint)
        return network

    def fit_and_predict(self, train: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        if not self.settings.epochs:
            return self._first_head(train).logits(self.frozen_vectors[held_out])
        network = self.fit(train)
        return network.head.logits(self.vectors(network, held_out))

    def vectors(self, network: Network, rows: np.ndarray) -> np.ndarray:
        if self.settings.epochs:
            return network.vectors(self.frames.take(rows))
        return self.frozen_vectors[rows]

    def _first_head(self, rows: np.ndarray) -> Head:
        if not self.settings.head_first:
            return Head(self.frozen_vectors.shape[1], len(self.examples.classes))
        targets = self.examples.targets.to_numpy()[rows]
        penalty, draws = self.settings.head_penalty, self._draws(rows)
        return fit_head(self.frozen_vectors[rows], targets, draws, penalty, len(self.features))

    def _draws(self, rows: np.ndarray) -> np.ndarray:
        """Classes share an epoch equally. It is as long as there are grains, unless oversampled."""
        targets = self.examples.targets.to_numpy()[rows]
        weights = view_weights(self.examples.items["grain"].iloc[rows])
        mass = weights @ targets
        length = mass.max() * np.count_nonzero(mass) if self.settings.oversample else mass.sum()
        return np.asarray(balanced_weights(targets, weights) * length / len(rows))
