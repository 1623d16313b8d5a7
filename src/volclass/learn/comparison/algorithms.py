"""The five algorithms, the settings to search, and each fold made ready for them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from imblearn.over_sampling import SMOTE
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from volclass.core.parallel import spread
from volclass.learn.settings import Algorithm

_SMOTE_NEIGHBOURS = 5
Strategy = Literal["multiclass", "one_vs_one", "one_vs_rest"]
# A pair of numbers is a range, searched on a log scale. A list is a choice.
SPACES: dict[Algorithm, dict[str, tuple[float, float] | list[str]]] = {
    "decision_tree": {
        "criterion": ["gini", "entropy"],
        "max_depth": (2, 20),
        "min_samples_leaf": (1, 30),
    },
    "nearest_neighbours": {
        "n_neighbors": (1, 50),
        "weights": ["uniform", "distance"],
        "metric": ["euclidean", "manhattan"],
    },
    "random_forest": {
        "n_estimators": (30, 300),
        "max_depth": (3, 20),
        "min_samples_leaf": (1, 20),
        "max_features": (0.05, 0.6),
    },
    "gradient_boosting": {
        "n_estimators": (20, 200),
        "learning_rate": (0.01, 0.3),
        "max_depth": (2, 8),
        "subsample": (0.5, 1.0),
        "max_features": (0.05, 0.6),
    },
    "xgboost": {
        "trees": (30, 300),
        "learning_rate": (0.01, 0.3),
        "max_depth": (2, 10),
        "min_child_weight": (0.5, 10.0),
        "subsample": (0.5, 1.0),
        "colsample_bytree": (0.2, 1.0),
        "reg_alpha": (0.01, 10.0),
        "reg_lambda": (0.1, 10.0),
    },
}


@dataclass(frozen=True)
class Recipe:
    algorithm: Algorithm
    params: dict[str, Any]
    strategy: Strategy = "multiclass"


PAPER_XGBOOST = Recipe(
    "xgboost",
    {
        "trees": 45,
        "learning_rate": 0.01,
        "max_depth": 10,
        "colsample_bytree": 0.47,
        "reg_alpha": 1,
        "reg_lambda": 1,
    },
)


@dataclass(frozen=True)
class Fold:
    features: np.ndarray
    labels: np.ndarray
    held_out: np.ndarray
    """Features of the rows to predict, which had no part in the filling, scaling or SMOTE."""


def prepare_fold(features: np.ndarray, labels: np.ndarray, held_out: np.ndarray, seed: int) -> Fold:
    """Fill gaps with the median, standardise, and oversample every class to the largest."""
    imputer = SimpleImputer(strategy="median", keep_empty_features=True)
    scaler = make_pipeline(imputer, StandardScaler())
    scaled = scaler.fit_transform(features)
    return Fold(*_oversampled(scaled, labels, seed), scaler.transform(held_out))


def predict_folds(fits: Sequence[tuple[Recipe, Fold]], seed: int) -> list[np.ndarray]:
    return spread(lambda fit: predict_fold(*fit, seed), fits, "", "processes")


def predict_fold(recipe: Recipe, fold: Fold, seed: int) -> np.ndarray:
    """Fit `recipe`, and give the class of each held-out row."""
    classes, labels = np.unique(fold.labels, return_inverse=True)
    if len(classes) == 1:
        return classes.repeat(len(fold.held_out))
    # No binary problem has fewer rows than this.
    model = _estimator(recipe, 2 * np.bincount(labels).min(), seed)
    if recipe.strategy == "one_vs_one":
        model = OneVsOneClassifier(model)
    elif recipe.strategy == "one_vs_rest":
        model = OneVsRestClassifier(model)
    # An ensemble would check the same things again for each of its trees.
    with config_context(assume_finite=True, skip_parameter_validation=True):
        return classes[model.fit(fold.features, labels).predict(fold.held_out)]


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


def _estimator(recipe: Recipe, rows: int, seed: int) -> BaseEstimator:
    params = dict(recipe.params)
    match recipe.algorithm:
        case "decision_tree":
            return DecisionTreeClassifier(**params, random_state=seed)
        case "nearest_neighbours":
            return KNeighborsClassifier(min(params.pop("n_neighbors"), rows), **params)
        case "random_forest":
            return RandomForestClassifier(**params, random_state=seed)
        case "gradient_boosting":
            return GradientBoostingClassifier(**params, random_state=seed)
        case "xgboost":
            # The bins are those of the xgboost stage, so that the settings carry over.
            params["n_estimators"] = params.pop("trees")
            return XGBClassifier(**params, max_bin=64, n_jobs=1, random_state=seed)
