import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as oracle

from volclass.learn.bootstrap import resampled_f1, score_intervals
from volclass.learn.metrics import fit_temperature, macro_f1, score, softmax


@given(seed=st.integers(0, 10_000), size=st.integers(2, 60), classes=st.integers(3, 6))
@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_scores_agree_with_scikit_learn(seed, size, classes):
    rng = np.random.default_rng(seed)
    labels, predicted = rng.integers(classes, size=size), rng.dirichlet(np.ones(classes), size)
    weights, top = rng.uniform(0.1, 1, size), predicted.argmax(axis=1)
    found = score(np.eye(classes)[labels], predicted, weights)
    shared = {"sample_weight": weights, "labels": range(classes)}
    assert found["macro_f1"] == pytest.approx(
        oracle.f1_score(labels, top, average="macro", sample_weight=weights)
    )
    assert found["accuracy"] == pytest.approx(
        oracle.accuracy_score(labels, top, sample_weight=weights)
    )
    assert found["log_loss"] == pytest.approx(oracle.log_loss(labels, predicted, **shared))
    assert found["brier"] == pytest.approx(oracle.brier_score_loss(labels, predicted, **shared))


def test_calibration_error_is_the_gap_between_confidence_and_accuracy():
    truth = np.eye(2)[[0, 1] * 50]
    assert score(truth, np.tile([0.9, 0.1], (100, 1)), np.ones(100))["ece"] == pytest.approx(0.4)


def test_limits_of_f1_have_the_binomial_width():
    rng = np.random.default_rng(0)
    labels = np.arange(400) % 2
    truth, predicted = np.eye(2)[labels], np.eye(2)[labels ^ (rng.random(400) < 0.2)]
    draws = resampled_f1(truth, predicted, np.ones(400), pd.DataFrame({"grain": range(400)}), 1)
    f1 = macro_f1(truth, predicted, np.ones(400))
    assert draws.std() == pytest.approx(np.sqrt(f1 * (1 - f1) / 400), rel=0.1)


@given(seed=st.integers(0, 10_000), classes=st.integers(2, 5))
def test_drawing_one_cluster_gives_the_plain_scores_of_the_top_classes(seed, classes):
    rng = np.random.default_rng(seed)
    (truth, predicted), weights = rng.dirichlet([1] * classes, (2, 30)), rng.uniform(0.2, 1, 30)
    arrays = truth, predicted, weights, pd.DataFrame({"grain": [0] * 30}), 1
    labels, found = (truth.argmax(axis=1), predicted.argmax(axis=1)), score_intervals(*arrays)
    f1 = oracle.f1_score(*labels, average="macro", sample_weight=weights)
    assert np.allclose([*found["macro_f1"], *resampled_f1(*arrays)], f1)
    assert np.allclose(found["accuracy"], oracle.accuracy_score(*labels, sample_weight=weights))


def test_every_score_has_limits_and_a_mean_s_are_the_normal_ones():
    rng = np.random.default_rng(0)
    predicted = rng.dirichlet([1] * 3, 400)
    arrays = (truth := rng.multinomial(1, predicted)), predicted, np.ones(400)
    found = score_intervals(*arrays, pd.DataFrame({"grain": range(400)}), 1)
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
        found.append(score_intervals(*arrays, pd.DataFrame({"grain": range(items)}), 1)["ece"])
    low, high = np.transpose(found)
    assert np.mean((low <= error) & (error <= high)) >= 0.9
    assert low.mean() >= error - 0.1


@pytest.mark.parametrize("true_temperature", [0.5, 3])
def test_the_temperature_that_made_the_labels_is_found(true_temperature):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 3, (4000, 3))
    truth = rng.multinomial(1, softmax(logits, true_temperature))
    assert fit_temperature(logits, truth, np.ones(4000)) == pytest.approx(true_temperature, rel=0.1)
