from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from imblearn.over_sampling import SMOTE
from sklearn.preprocessing import StandardScaler

from volclass.learn.comparison.algorithms import (
    SPACES,
    Fold,
    Recipe,
    Strategy,
    predict_fold,
    prepare_fold,
)


@pytest.mark.parametrize("strategy", get_args(Strategy))
@pytest.mark.parametrize("algorithm", SPACES)
def test_separate_classes_are_learnt_though_one_is_absent(algorithm, strategy):
    labels = np.repeat([0, 2, 3], 12)
    fold = Fold(np.eye(4)[labels], labels, np.eye(4)[[3, 0, 2]])
    params = {name: space[0] for name, space in SPACES[algorithm].items()}
    assert predict_fold(Recipe(algorithm, params, strategy), fold, 0).tolist() == [3, 0, 2]


@pytest.mark.parametrize("strategy", get_args(Strategy))
def test_more_neighbours_than_rows_are_no_obstacle(strategy):
    labels = np.repeat([0, 1, 2], 2)
    recipe = Recipe("nearest_neighbours", {"n_neighbors": 50, "weights": "distance"}, strategy)
    assert predict_fold(recipe, Fold(np.eye(3)[labels], labels, np.eye(3)), 0).tolist() == [0, 1, 2]


def test_a_fold_with_one_class_predicts_it():
    fold = Fold(np.eye(2), np.array([2, 2]), np.zeros((3, 2)))
    assert predict_fold(Recipe("gradient_boosting", {}), fold, 0).tolist() == [2, 2, 2]


def test_ordinary_classes_get_plain_scaling_and_smote():
    rng = np.random.default_rng(0)
    features, held_out = rng.normal(5, 3, (50, 4)), rng.normal(50, 1, (5, 4))
    labels = np.repeat([0, 1, 2], [30, 12, 8])
    fold = prepare_fold(features, labels, held_out, 7)
    scaler = StandardScaler().fit(features)
    expected, _ = SMOTE(random_state=7).fit_resample(scaler.transform(features), labels)
    np.testing.assert_allclose(fold.features, expected)
    np.testing.assert_allclose(fold.held_out, scaler.transform(held_out))


def test_gaps_get_the_median_of_the_training_rows():
    features = np.array([[1, np.nan], [2, np.nan], [9, np.nan], [np.nan, np.nan]])
    fold = prepare_fold(features, np.array([0, 0, 1, 1]), np.array([[np.nan, 1], [100, 1]]), 0)
    assert fold.held_out[0, 0] == fold.features[1, 0] == fold.features[3, 0]
    assert np.isfinite(fold.features).all()


@given(st.lists(st.integers(0, 9), min_size=2, max_size=5).filter(any))
def test_classes_of_any_size_end_up_equal_and_within_their_own_range(sizes):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    features = (labels + np.random.default_rng(0).uniform(0, 0.5, len(labels)))[:, None]
    fold = prepare_fold(features, labels, features, 0)
    counts = np.bincount(fold.labels, minlength=len(sizes))
    assert set(counts[np.array(sizes) > 0]) == {counts.max()}
    for label in set(labels):
        real, made = fold.held_out[labels == label], fold.features[fold.labels == label]
        assert real.min() - 1e-9 <= made.min() and made.max() <= real.max() + 1e-9
