"""One side of a split made ready to fit, and the other to predict."""

from dataclasses import dataclass

import numpy as np
from imblearn.over_sampling import SMOTE
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

_SMOTE_NEIGHBOURS = 5


@dataclass(frozen=True)
class Fold:
    features: np.ndarray
    labels: np.ndarray
    held_out: np.ndarray
    """Features of the rows to predict, which had no part in the filling, scaling or SMOTE."""


def prepare_fold(features: np.ndarray, labels: np.ndarray, held_out: np.ndarray, seed: int) -> Fold:
    """Fill gaps with the median, standardise, and oversample every class to the largest."""
    scaler = make_pipeline(
        SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler()
    )
    scaled = scaler.fit_transform(features)
    return Fold(*_oversampled(scaled, labels, seed), scaler.transform(held_out))


def _oversampled(
    features: np.ndarray, labels: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """SMOTE. A small class makes do with the neighbours that it has, and a lone item is copied."""
    counts = np.bincount(labels)
    if np.count_nonzero(counts) < 2:
        return features, labels
    rows = np.repeat(np.arange(len(labels)), np.where(counts[labels] == 1, 2, 1))
    features, labels = features[rows], labels[rows]
    counts = np.bincount(labels)
    neighbours = np.minimum(counts - 1, _SMOTE_NEIGHBOURS)
    for count in np.unique(neighbours[counts > 0]):
        sizes = dict.fromkeys(np.flatnonzero(neighbours == count), counts.max())
        smote = SMOTE(sampling_strategy=sizes, k_neighbors=count, random_state=seed)
        features, labels = smote.fit_resample(features, labels)
    return features, labels
