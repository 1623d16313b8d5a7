"""Labelled items, ready to train on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Examples:
    """Three tables with the same rows."""

    items: pd.DataFrame
    """`item, content, duplicate_group, group, fold, mixed_fold, role`, and any others."""
    targets: pd.DataFrame
    """What to learn: a probability for each class."""
    truth: pd.DataFrame
    """What to score against. All zero for an item that was picked for being doubtful."""
    relabel: Callable[[np.ndarray], tuple[pd.DataFrame, pd.DataFrame]] | None = None
    """Some rows' targets and truth without the other rows, where labels are fitted across items."""

    @property
    def classes(self) -> list[str]:
        return list(self.targets.columns)

    @property
    def scoring_weights(self) -> np.ndarray:
        """With these, duplicates count once, and an item that has no truth counts for nothing."""
        return duplicate_weights(self.items["duplicate_group"]) * self.truth.to_numpy().any(axis=1)

    def rows(self, *roles: str) -> np.ndarray:
        return np.flatnonzero(self.items["role"].isin(roles))

    def targets_of(self, rows: np.ndarray) -> np.ndarray:
        """What a fit on `rows` learns. It owes nothing to the ratings of any other row."""
        return np.asarray(self.relabel(rows)[0] if self.relabel else self.targets.iloc[rows])

    def truth_of(self, rows: np.ndarray) -> np.ndarray:
        """Likewise, what a fit on `rows` may be calibrated on."""
        return np.asarray(self.relabel(rows)[1] if self.relabel else self.truth.iloc[rows])


@dataclass(frozen=True)
class Inputs:
    """What a model is given of some items."""

    features: pd.DataFrame
    """By item. It has no columns if the model takes none."""
    images: Any = None
    """A square RGBA picture of each, if the model takes them."""
    described: pd.DataFrame | None = None
    """In training, their rows of `Examples.items`."""
    embeddings: np.ndarray | None = None
    """What a model has worked out once for all its fits."""
    views: np.ndarray | None = None
    """Likewise, for each item a list of its embeddings in other orientations."""

    def take(self, rows: np.ndarray) -> "Inputs":
        return Inputs(
            self.features.iloc[rows],
            None if self.images is None else self.images.take(rows),
            None if self.described is None else self.described.iloc[rows].reset_index(drop=True),
            None if self.embeddings is None else self.embeddings[rows],
            None if self.views is None else self.views[rows],
        )


def duplicate_weights(groups: pd.Series) -> np.ndarray:
    """Weights with which an item counts once, however many pictures or copies it has."""
    return np.asarray(1 / groups.map(groups.value_counts()), float)


def balanced_weights(targets: np.ndarray, weights: np.ndarray, strength: float = 1) -> np.ndarray:
    """`weights`, rescaled so that at full `strength` all classes count equally. Their mean is 1.

    >>> balanced_weights(np.eye(2)[[0, 0, 0, 1]], np.ones(4)).round(2)
    array([0.67, 0.67, 0.67, 2.  ])
    >>> balanced_weights(np.eye(2)[[0, 0, 0, 0, 1]], np.ones(5), 0.5).round(2)
    array([0.83, 0.83, 0.83, 0.83, 1.67])
    """
    mass = weights @ targets
    balanced = weights * (targets @ np.maximum(mass, 1) ** -strength)
    return balanced / balanced.mean()
