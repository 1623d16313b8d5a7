import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score, log_loss

from volclass.learn.bootstrap import PAIRED_METRICS, paired_scores, resampled_f1, score_intervals
from volclass.learn.metrics import macro_f1, score


def test_limits_of_f1_have_the_binomial_width():
    rng = np.random.default_rng(0)
    labels = np.arange(400) % 2
    truth, predicted = np.eye(2)[labels], np.eye(2)[labels ^ (rng.random(400) < 0.2)]
    draws = resampled_f1(truth, predicted, np.ones(400), pd.DataFrame({"item": range(400)}), 1)
    f1 = macro_f1(truth, predicted, np.ones(400))
    assert draws.std() == pytest.approx(np.sqrt(f1 * (1 - f1) / 400), rel=0.1)


@given(seed=st.integers(0, 10_000), classes=st.integers(2, 5))
def test_drawing_one_cluster_gives_the_plain_scores_of_the_top_classes(seed, classes):
    rng = np.random.default_rng(seed)
    (truth, predicted), weights = rng.dirichlet([1] * classes, (2, 30)), rng.uniform(0.2, 1, 30)
    arrays = truth, predicted, weights, pd.DataFrame({"item": [0] * 30}), 1
    labels, found = (truth.argmax(axis=1), predicted.argmax(axis=1)), score_intervals(*arrays)
    f1 = f1_score(*labels, average="macro", sample_weight=weights)
    assert np.allclose([*found["macro_f1"], *resampled_f1(*arrays)], f1)
    assert np.allclose(found["accuracy"], accuracy_score(*labels, sample_weight=weights))


def test_every_score_has_limits_and_a_mean_s_are_the_normal_ones():
    rng = np.random.default_rng(0)
    predicted = rng.dirichlet([1] * 3, 400)
    arrays = (truth := rng.multinomial(1, predicted)), predicted, np.ones(400)
    found = score_intervals(*arrays, pd.DataFrame({"item": range(400)}), 1)
    for name, value in score(*arrays).items():
        assert found[name][0] < value < found[name][1]
    by_item = {
        "accuracy": truth.argmax(axis=1) == predicted.argmax(axis=1),
        "log_loss": -np.log(predicted[truth == 1]),
        "brier": np.square(truth - predicted).sum(axis=1),
    }
    for name, values in by_item.items():
        assert np.ptp(found[name]) == pytest.approx(2 * 1.96 * values.std() / 20, rel=0.1)


@pytest.mark.parametrize(("items", "error"), [(75, 0), (450, 0), (450, 0.08), (450, 0.3)])
def test_the_limits_of_calibration_error_cover_the_true_one(items, error):
    rng, found = np.random.default_rng(0), []
    for _ in range(100):
        confidence = rng.uniform(0.5, 1, items)
        truth = np.eye(2)[(rng.random(items) > confidence - error).astype(int)]
        arrays = truth, np.column_stack([confidence, 1 - confidence]), np.ones(items)
        found.append(score_intervals(*arrays, pd.DataFrame({"item": range(items)}), 1)["ece"])
    low, high = np.transpose(found)
    assert np.mean((low <= error) & (error <= high)) >= 0.9
    assert low.mean() >= error - 0.1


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
    assert list(found["value"]) == pytest.approx([expected[metric] for metric in PAIRED_METRICS])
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
