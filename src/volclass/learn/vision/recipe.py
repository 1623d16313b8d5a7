"""From pretrained weights to a classifier: fit the head, tune the whole, fit the head again."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from volclass.core.files import content_hash
from volclass.learn.examples import Examples, balanced_weights, view_weights
from volclass.learn.sample_effects import sample_effects
from volclass.learn.settings import VitSettings
from volclass.learn.vision.frames import Frames
from volclass.learn.vision.head import Head, fit_head
from volclass.learn.vision.network import Network
from volclass.learn.vision.poses import Pose, pose_effects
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

    def fit(self, rows: np.ndarray) -> tuple[Network, np.ndarray]:
        """The network, and its embeddings of those rows."""
        network, settings = Network(self.weights, self.settings), self.settings
        vectors = self.frozen_vectors[rows] if settings.head_first else self.frozen_vectors
        network.head = self._head(vectors, rows).to(network.device)
        if not settings.epochs:
            return network, vectors
        name = content_hash(rows.tobytes() + settings.model_dump_json().encode())[:16]
        checkpoint = self.checkpoints and self.checkpoints / f"{name}.safetensors"
        frames, targets = self.frames.take(rows), self.examples.targets_of(rows)
        tune(network, frames, targets, self._draws(rows, targets), self.seed, checkpoint)
        vectors = network.vectors(frames)
        if settings.head_first:
            # The tuned head has seen only parts of pictures, and is biased on whole ones.
            effects = self._pose_effects(network, vectors, rows)
            network.head = self._head(vectors, rows, *effects).to(network.device)
        return network, vectors

    def fit_and_predict(self, train: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        if not self.settings.epochs:
            head = self._head(self.frozen_vectors[train], train)
            return head.logits(self.frozen_vectors[held_out], self.settings.damping)
        network, _ = self.fit(train)
        return network.logits(network.vectors(self.frames.take(held_out)))

    def _pose_effects(
        self, network: Network, vectors: np.ndarray, rows: np.ndarray
    ) -> list[np.ndarray]:
        def embed(some: np.ndarray, pose: Pose) -> np.ndarray:
            return network.vectors(self.frames.take(rows[some]), pose)

        if not self.settings.consistency:
            return []
        weights = view_weights(self.examples.items["grain"].iloc[rows])
        effects = pose_effects(vectors, weights, embed, self.settings.augmentation, self.seed)
        return [effects * self.settings.consistency**0.5]

    def _head(self, vectors: np.ndarray, rows: np.ndarray, *nuisances: np.ndarray) -> Head:
        settings, items = self.settings, self.examples.items.iloc[rows]
        if not settings.head_first:
            return Head(vectors.shape[1], len(self.examples.classes))
        targets = self.examples.targets_of(rows)
        masses = targets * view_weights(items["grain"])[:, None]
        effects = sample_effects(vectors, masses, items["sample"]) * settings.sample_invariance**0.5
        return fit_head(
            vectors,
            targets,
            self._draws(rows, targets),
            settings.head_penalty,
            len(self.features),
            np.concatenate([effects, *nuisances], dtype=np.float32),
        )

    def _draws(self, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Each row's part in an epoch, which is as long as there are grains, unless oversampled."""
        weights = view_weights(self.examples.items["grain"].iloc[rows])
        mass = weights @ targets
        length = mass.max() * np.count_nonzero(mass) if self.settings.oversample else mass.sum()
        shares = balanced_weights(targets, weights, self.settings.balance)
        return np.asarray(shares * length / len(rows))
