"""Labelled items, ready to train on."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from volclass.core.output import write_table

_TABLES = ("items", "targets", "truth")


@dataclass(frozen=True)
class Examples:
    """Three tables with the same rows."""

    items: pd.DataFrame
    """`item, content, grain, group, fold, grain_fold, role`, and whatever else describes them."""
    targets: pd.DataFrame
    """What to learn: a probability for each class."""
    truth: pd.DataFrame
    """What to score against. All zero for an item that was picked for being doubtful."""
    relabel: Callable[[np.ndarray], tuple[pd.DataFrame, pd.DataFrame]] | None = None
    """Some rows' targets and truth without the other rows, where labels are fitted across items."""

    @property
    def classes(self) -> list[str]:
        return list(self.targets.columns)

    def rows(self, *roles: str) -> np.ndarray:
        return np.flatnonzero(self.items["role"].isin(roles))

    def targets_of(self, rows: np.ndarray) -> np.ndarray:
        """What a fit on `rows` learns. It owes nothing to the ratings of any other row."""
        return np.asarray(self.relabel(rows)[0] if self.relabel else self.targets.iloc[rows])

    def truth_of(self, rows: np.ndarray) -> np.ndarray:
        """Likewise, what a fit on `rows` may be calibrated on."""
        return np.asarray(self.relabel(rows)[1] if self.relabel else self.truth.iloc[rows])

    def save(self, folder: Path) -> None:
        for name in _TABLES:
            write_table(getattr(self, name), folder / f"{name}.parquet")

    @classmethod
    def load(cls, folder: Path) -> "Examples":
        return cls(*(pd.read_parquet(folder / f"{name}.parquet") for name in _TABLES))


def view_weights(grains: pd.Series) -> np.ndarray:
    """Weights with which a grain counts once, however many pictures it has."""
    return np.asarray(1 / grains.map(grains.value_counts()), float)


def balanced_weights(targets: np.ndarray, weights: np.ndarray, strength: float = 1) -> np.ndarray:
    """`weights`, rescaled so that at full `strength` every class has a like say. Their mean is 1.

    >>> balanced_weights(np.eye(2)[[0, 0, 0, 1]], np.ones(4)).round(2)
    array([0.67, 0.67, 0.67, 2.  ])
    >>> balanced_weights(np.eye(2)[[0, 0, 0, 0, 1]], np.ones(5), 0.5).round(2)
    array([0.83, 0.83, 0.83, 0.83, 1.67])
    """
    mass = weights @ targets
    balanced = weights * (targets @ np.maximum(mass, 1) ** -strength)
    return np.asarray(balanced / balanced.mean())
