import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from volclass.learn.examples import Examples
from volclass.learn.settings import VitSettings
from volclass.learn.vision.linear_probe import fit_head
from volclass.learn.vision.recipe import Recipe


def problem(seed):
    rng = np.random.default_rng(seed)
    labels = np.arange(60) % 3
    vectors = rng.normal(size=(60, 5)) + np.eye(5)[labels]
    return vectors, labels, rng.uniform(0.5, 2, 60), rng.normal(size=(4, 5))


@given(st.integers(0, 1000))
def test_nuisances_are_a_ridge_penalty_in_other_coordinates(seed):
    vectors, labels, weights, nuisances = problem(seed)
    head = fit_head(vectors, np.eye(3)[labels], weights, 0.5, nuisances=nuisances)
    # The penalty is w'(S'S / 2 + 2 N'N)w / 2, and whitening that matrix makes it plain.
    factor = np.linalg.cholesky(
        0.5 * np.diag(head.spread.numpy() ** 2) + 2 * nuisances.T @ nuisances
    )
    whitened = np.linalg.solve(factor, vectors.T).T
    expected = LogisticRegression(tol=1e-8).fit(whitened, labels, weights).predict_proba(whitened)
    assert softmax(head.logits(vectors), axis=1) == pytest.approx(expected, abs=5e-3)


def test_damping_keeps_labels_and_tames_what_lies_far_out():
    vectors, labels, weights, _ = problem(0)
    head = fit_head(vectors, np.eye(3)[labels], weights, 0.5)
    plain, damped = (
        head.logits(vectors * np.geomspace(0.1, 100, 60)[:, None], d) for d in (0, 0.5)
    )
    assert np.array_equal(plain.argmax(axis=1), damped.argmax(axis=1))
    before, after = (logits.std(axis=1) * 3**0.5 for logits in (plain, damped))
    assert after == pytest.approx(np.sqrt(2 * before), rel=1e-4)


def test_a_cue_that_moves_with_the_sample_does_not_mislead_on_a_new_one():
    """Both columns tell the class, but each sample's lamp shifts the second."""
    rng = np.random.default_rng(0)
    labels, samples = np.arange(400) % 2, np.arange(400) // 100
    vectors = 2 * labels[:, None] + rng.normal(size=(400, 2)) * [0.6, 0.1]
    vectors[:, 1] += np.array([-0.7, 0, 0.7, 4])[samples]
    targets = pd.DataFrame(np.eye(2)[labels])
    examples = Examples(pd.DataFrame({"grain": range(400), "sample": samples}), targets, targets)

    def accuracy(strength):
        settings = VitSettings(epochs=0, sample_invariance=strength)
        recipe = Recipe(None, settings, examples, None, vectors, seed=0)
        logits = recipe.fit_and_predict(np.arange(300), np.arange(300, 400))
        return (logits.argmax(axis=1) == labels[300:]).mean()

    assert accuracy(0) < 0.6 < accuracy(VitSettings().sample_invariance) - 0.1
