import numpy as np
import pytest

from volclass.learn.settings import XGBoostSettings
from volclass.learn.trial_arms import hard_labels, out_of_fold_logits, score_arms


def test_ties_are_settled_by_lot_and_not_by_column():
    labels = hard_labels(np.tile([0.4, 0.2, 0.4], (2000, 1)), np.random.default_rng(0))
    np.testing.assert_allclose(labels.mean(axis=0), [0.5, 0, 0.5], atol=0.04)


def test_logits_keep_their_rows_and_never_come_from_their_own_labels():
    rng = np.random.default_rng(0)
    features, folds = rng.normal(size=(300, 2)), rng.integers(3, size=300)
    labels = {"rule": (features[:, 0] > 0).astype(int), "noise": rng.integers(2, size=300)}
    logits = out_of_fold_logits(
        features,
        lambda train: {arm: [np.eye(2)[values[train]]] for arm, values in labels.items()},
        np.ones(300),
        folds,
        XGBoostSettings(trees=30, learning_rate=1, max_depth=8, colsample_bytree=1),
        0,
    )
    right = {arm: (logits[arm][0].argmax(axis=1) == labels[arm]).mean() for arm in labels}
    assert right["rule"] > 0.95
    assert right["noise"] < 0.6


def test_calibration_leaves_no_advantage_to_an_arm_that_is_only_less_sure():
    rng = np.random.default_rng(0)
    logits, rows = rng.normal(size=(600, 3)), np.arange(600)
    reference = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    arms = {"right": [logits], "too_sure": [3 * logits]}
    scores = score_arms(arms, reference, np.ones(600), rows % 5, rows, 0)
    gap = scores.query("arm == 'too_sure' and metric == 'log_loss'").set_index("calibration")
    assert gap.loc["none", "difference_low"] > 0.2
    assert gap.loc["temperature", "difference"] == pytest.approx(0, abs=0.002)
