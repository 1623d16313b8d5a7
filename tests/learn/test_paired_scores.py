import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score, log_loss

from volclass.learn.bootstrap import METRICS, paired_scores
from volclass.learn.metrics import score


def scored(rivals, reference, weights=None, clusters=None):
    weights = np.ones(len(reference)) if weights is None else weights
    clusters = np.arange(len(reference)) if clusters is None else clusters
    return paired_scores(rivals, reference, weights, clusters, 0).set_index(["arm", "metric"])


@given(st.integers(0, 999))
def test_hard_references_give_the_scores_that_every_model_reports(seed):
    rng = np.random.default_rng(seed)
    truth, predicted = np.eye(3)[rng.integers(3, size=25)], rng.dirichlet([1] * 3, 25)
    weights = rng.uniform(0.1, 1, 25)
    found, expected = scored({"a": [predicted]}, truth, weights), score(truth, predicted, weights)
    assert list(found["value"]) == pytest.approx([expected[metric] for metric in METRICS])
    assert found["value"].between(found["low"], found["high"]).all()


def test_shares_score_as_their_votes_do_one_by_one():
    rng = np.random.default_rng(1)
    votes, predicted = rng.integers(3, size=(40, 5)), rng.dirichlet([1] * 3, 40)
    found = scored({"a": [predicted]}, np.eye(3)[votes].mean(axis=1)).loc["a", "value"]
    each = predicted.repeat(5, axis=0)
    assert found["log_loss"] == pytest.approx(log_loss(votes.ravel(), each))
    assert found["macro_f1"] == pytest.approx(
        f1_score(votes.ravel(), each.argmax(axis=1), average="macro")
    )


def test_limits_of_a_difference_are_the_paired_normal_ones_and_copies_do_not_narrow_them():
    rng = np.random.default_rng(2)
    labels, first = rng.integers(3, size=400), rng.dirichlet([3] * 3, 400)
    second = 0.9 * first + 0.1 / 3
    gaps = np.log(first / second)[np.arange(400), labels]
    rows = np.arange(400).repeat(4)
    rivals = {"a": [first[rows]], "b": [second[rows]]}
    found = scored(rivals, np.eye(3)[labels[rows]], clusters=rows).loc["b", "log_loss"]
    assert found["difference"] == pytest.approx(gaps.mean())
    width = found["difference_high"] - found["difference_low"]
    assert width == pytest.approx(2 * 1.96 * gaps.std() / 20, rel=0.1)


def test_draws_of_one_arm_are_averaged_as_scores_not_as_an_ensemble():
    truth = np.eye(2)[[0] * 20]
    draws = [np.tile([0.9, 0.1], (20, 1)), np.tile([0.1, 0.9], (20, 1))]
    assert scored({"a": draws}, truth).loc[("a", "log_loss"), "value"] == pytest.approx(
        -np.log(0.3)
    )
