"""Out-of-distribution items, found by their distance to the nearest training items."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

_FILE = "familiar.safetensors"
_MAX_REFERENCES = 4000
_NEIGHBOURS = 3
_IN_DISTRIBUTION_SHARE = 0.96
# Of the limit. A training item lies at nearly 0, and few others lie this near to one.
_SAME_ITEM = 0.15


@dataclass(frozen=True)
class Neighbours:
    """Training items as standardised vectors, and how far from them a new one may lie."""

    centre: np.ndarray
    spread: np.ndarray
    references: np.ndarray
    labels: np.ndarray
    limit: np.ndarray

    def unfamiliar(self, vectors: np.ndarray) -> np.ndarray:
        return _neighbour_distance(self._distances(vectors)) > self.limit

    def are_references(self, vectors: np.ndarray) -> np.ndarray:
        return self._distances(vectors).min(axis=1) < _SAME_ITEM * self.limit

    def by_distance(self, vectors: np.ndarray) -> np.ndarray:
        """For each vector, the places of the `references`, the nearest first."""
        return np.argsort(self._distances(vectors), axis=1)

    def _distances(self, vectors: np.ndarray) -> np.ndarray:
        return _distances(_standardise(vectors, self.centre, self.spread), self.references)

    def save(self, folder: Path) -> None:
        arrays = {name: np.ascontiguousarray(array) for name, array in vars(self).items()}
        save_file(arrays, folder / _FILE)

    @classmethod
    def load(cls, folder: Path) -> "Neighbours":
        return cls(**load_file(folder / _FILE))


def reference_rows(items: int, seed: int) -> np.ndarray:
    """The training items that are kept as `references`."""
    return np.sort(np.random.default_rng(seed).permutation(items)[:_MAX_REFERENCES])


def fit_neighbours(
    vectors: np.ndarray, labels: np.ndarray, groups: np.ndarray, seed: int
) -> Neighbours:
    """Set the limit so that nearly all training items pass it without their duplicates' help."""
    kept = reference_rows(len(vectors), seed)
    known = np.ma.masked_invalid(vectors[kept])
    centre, spread = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
    spread = np.where(spread > 1e-9, spread, np.inf)
    references = _standardise(vectors[kept], centre, spread)
    distances = _distances(references, references)
    group_codes = np.unique(groups[kept], return_inverse=True)[1]
    distances[group_codes[:, None] == group_codes] = np.inf
    limit = np.quantile(_neighbour_distance(distances), [_IN_DISTRIBUTION_SHARE], method="higher")
    return Neighbours(centre, spread, references, labels[kept], limit)


def _standardise(vectors: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
    return np.nan_to_num((vectors - centre) / spread).astype(np.float32)


def _distances(points: np.ndarray, references: np.ndarray) -> np.ndarray:
    squares = np.vecdot(points, points)[:, None] + np.vecdot(references, references)
    # For one row, BLAS would wake threads that then spin while the network needs their cores.
    products = np.vecdot(points, references)[None] if len(points) == 1 else points @ references.T
    return np.sqrt((squares - 2 * products).clip(0))


def _neighbour_distance(distances: np.ndarray) -> np.ndarray:
    nearest = min(_NEIGHBOURS, distances.shape[1] - 1)
    return np.partition(distances, nearest, axis=1)[:, :nearest].mean(axis=1)
