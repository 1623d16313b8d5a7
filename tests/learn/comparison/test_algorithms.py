from typing import get_args

import numpy as np
import pytest

from volclass.learn.comparison.algorithms import SPACES, Fold, Recipe, Strategy, predict_fold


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
