import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as oracle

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
    assert macro_f1(np.eye(classes)[labels], predicted, weights) == pytest.approx(found["macro_f1"])
    assert found["accuracy"] == pytest.approx(
        oracle.accuracy_score(labels, top, sample_weight=weights)
    )
    assert found["log_loss"] == pytest.approx(oracle.log_loss(labels, predicted, **shared))
    assert found["brier"] == pytest.approx(oracle.brier_score_loss(labels, predicted, **shared))


def test_calibration_error_is_the_gap_between_confidence_and_accuracy():
    truth = np.eye(2)[[0, 1] * 50]
    assert score(truth, np.tile([0.9, 0.1], (100, 1)), np.ones(100))["ece"] == pytest.approx(0.4)


@pytest.mark.parametrize("true_temperature", [0.5, 3])
def test_the_temperature_that_made_the_labels_is_found(true_temperature):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 3, (4000, 3))
    truth = rng.multinomial(1, softmax(logits, true_temperature))
    assert fit_temperature(logits, truth, np.ones(4000)) == pytest.approx(true_temperature, rel=0.1)
