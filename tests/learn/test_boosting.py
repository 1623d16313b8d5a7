import numpy as np
import pytest

from volclass.learn.boosting import BoostedTrees, fit_trees
from volclass.learn.metrics import permutation_importance, softmax
from volclass.learn.settings import XGBoostSettings


@pytest.fixture(scope="module")
def problem():
    """Feature 0 alone tells class 0 from the rest, and feature 1 splits those."""
    features = np.random.default_rng(0).normal(size=(300, 4))
    targets = np.eye(3)[np.where(features[:, 0] > 0.5, 0, 1 + (features[:, 1] > 0))]
    return (
        features,
        targets,
        fit_trees(features, targets, np.ones(300), XGBoostSettings(trees=40), 0),
    )


def test_soft_labels_are_learnt_as_probabilities():
    features = np.repeat([[0.0], [1.0]], 50, axis=0)
    targets = np.repeat([[0.6, 0.3, 0.1], [0.2, 0.2, 0.6]], 50, axis=0)
    settings = XGBoostSettings(subsample=1, learning_rate=0.3, balance_classes=False)
    trees = fit_trees(features, targets, np.ones(100), settings, 0)
    assert softmax(trees.logits(features)) == pytest.approx(targets, abs=1e-3)


def test_contributions_add_up_to_the_margin(problem):
    features, _, trees = problem
    assert trees.contributions(features).sum(axis=2) == pytest.approx(
        trees.logits(features), abs=1e-4
    )


def test_a_saved_model_predicts_the_same(problem, tmp_path):
    features, _, trees = problem
    features = np.where(np.random.default_rng(1).random(features.shape) < 0.2, np.nan, features)
    trees.save(tmp_path)
    loaded = BoostedTrees.load(tmp_path)
    assert np.array_equal(loaded.logits(features), trees.logits(features))
    assert "booster" not in vars(loaded)
    assert np.array_equal(loaded.contributions(features), trees.contributions(features))
    many = np.tile(features, (10, 1))
    assert np.array_equal(loaded.logits(many)[-300:], loaded.logits(features))


def test_shuffling_shows_which_feature_each_class_needs(problem):
    features, targets, trees = problem
    importance = permutation_importance(trees.logits, features, targets, np.ones(300), 0)
    assert (importance[:2] > 0.15).tolist() == [[True, True, True], [False, True, True]]
    assert np.abs(importance[2:]).max() < 0.03
