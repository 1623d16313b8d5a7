"""Logistic regression on embeddings, penalised for what differs between samples or orientations."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from safetensors.numpy import load_file, save_file

from volclass.learn.logistic import minimise_cross_entropy

_FILE = "head.safetensors"
_USUAL_LENGTH = 2


@dataclass(frozen=True)
class Head:
    """Logits from standardised vectors."""

    centre: np.ndarray
    spread: np.ndarray
    weight: np.ndarray
    """By class and column."""
    bias: np.ndarray

    @classmethod
    def blank(cls, width: int, classes: int) -> "Head":
        return cls(np.zeros(width), np.ones(width), np.zeros((classes, width)), np.zeros(classes))

    def logits(self, vectors: np.ndarray, logit_norm_scaling: float = 0) -> np.ndarray:
        """`logit_norm_scaling` draws each row's length towards a usual one. No label changes.

        A linear head is surest of what lies far from its training items, as a new sample does.
        """
        standard = (vectors.astype(np.float32) - self.centre) / self.spread
        # A matrix product would wake BLAS's threads, which then spin on the network's cores.
        logits = np.vecdot(standard[:, None], self.weight) + self.bias
        length = np.linalg.norm(logits - logits.mean(axis=1, keepdims=True), axis=1, keepdims=True)
        return logits * (_USUAL_LENGTH / length.clip(min=1e-3)) ** logit_norm_scaling

    def save(self, folder: Path) -> None:
        arrays = {name: np.ascontiguousarray(a, np.float32) for name, a in vars(self).items()}
        save_file(arrays, folder / _FILE)

    @classmethod
    def load(cls, folder: Path) -> "Head":
        return cls(**load_file(folder / _FILE))


def fit_head(
    vectors: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    penalty: float,
    nuisances: np.ndarray | None = None,
) -> Head:
    """`minimise_cross_entropy`, on standardised rows of about unit length."""
    centre, spread = vectors.mean(axis=0), vectors.std(axis=0)
    spread = (spread + 0.05 * spread.mean() + 1e-6) * len(spread) ** 0.5
    standard = vectors - centre
    standard /= spread
    moves = None if nuisances is None else nuisances / spread
    coefficients, bias = minimise_cross_entropy(standard, targets, weights, penalty, moves)
    return Head(*(a.astype(np.float32) for a in (centre, spread, coefficients.T.copy(), bias)))


def sample_effects(vectors: np.ndarray, masses: np.ndarray, samples: pd.Series) -> np.ndarray:
    """A row for each class in each sample: how far its mean lies from the whole class's mean.

    `masses` is each item's weight in each class. A row is scaled by the root of its weight, so
    along any direction the squares add up to the between-sample sum of squares.
    """
    members, effects = samples.groupby(samples.to_numpy()).indices.values(), []
    for mass in masses.T[masses.any(axis=0)].astype(vectors.dtype):
        centre = mass @ vectors / mass.sum()
        for rows in members:
            if weight := mass[rows].sum():
                effects.append((mass[rows] @ vectors[rows] / weight - centre) * weight**0.5)
    return np.array(effects)
