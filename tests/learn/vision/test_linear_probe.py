import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from statsmodels.formula.api import wls

from volclass.learn.examples import Inputs
from volclass.learn.settings import VitSettings
from volclass.learn.vision.linear_probe import fit_head, sample_effects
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
    factor = np.linalg.cholesky(0.5 * np.diag(head.spread**2) + 2 * nuisances.T @ nuisances)
    whitened = np.linalg.solve(factor, vectors.T).T
    expected = LogisticRegression(tol=1e-8).fit(whitened, labels, weights).predict_proba(whitened)
    assert softmax(head.logits(vectors), axis=1) == pytest.approx(expected, abs=5e-3)


def test_logit_norm_scaling_keeps_labels_and_tames_what_lies_far_out():
    vectors, labels, weights, _ = problem(0)
    head = fit_head(vectors, np.eye(3)[labels], weights, 0.5)
    plain, scaled = (
        head.logits(vectors * np.geomspace(0.1, 100, 60)[:, None], d) for d in (0, 0.5)
    )
    assert np.array_equal(plain.argmax(axis=1), scaled.argmax(axis=1))
    before, after = (logits.std(axis=1) * 3**0.5 for logits in (plain, scaled))
    assert after == pytest.approx(np.sqrt(2 * before), rel=1e-4)


def test_a_cue_that_moves_with_the_sample_does_not_mislead_on_a_new_one():
    """Both columns tell the class, but each sample's lamp shifts the second."""
    rng = np.random.default_rng(0)
    labels, samples = np.arange(400) % 2, np.arange(400) // 100
    vectors = 2 * labels[:, None] + rng.normal(size=(400, 2)) * [0.6, 0.1]
    vectors[:, 1] += np.array([-0.7, 0, 0.7, 4])[samples]
    described = pd.DataFrame({"sample": samples})
    inputs = Inputs(described[[]], None, described, vectors).take(np.arange(300))

    def accuracy(strength):
        settings = VitSettings(epochs=0, sample_invariance=strength)
        head = Recipe(settings, inputs, np.eye(2)[labels[:300]], np.ones(300), 0).first_head()
        logits = head.logits(vectors[300:])
        return (logits.argmax(axis=1) == labels[300:]).mean()

    assert accuracy(0) < 0.6 < accuracy(VitSettings().sample_invariance) - 0.1


@given(st.integers(0, 1000))
def test_the_squares_are_what_samples_explain_beyond_classes(seed):
    rng = np.random.default_rng(seed)
    labels, weights = rng.integers(3, size=40), rng.uniform(0.2, 1, 40)
    table = pd.DataFrame(
        {"x": rng.normal(size=40), "label": labels, "sample": rng.choice(list("abc"), 40)},
        index=rng.permutation(100)[:40],
    )
    table["cell"] = table["sample"] + table["label"].astype(str)
    by_class, by_cell = (
        wls(f"x ~ C({k})", table, weights=weights).fit().ssr for k in ("label", "cell")
    )
    masses = np.eye(4)[labels] * weights[:, None]
    effects = sample_effects(table[["x"]].to_numpy(), masses, table["sample"])
    assert np.square(effects).sum() == pytest.approx(by_class - by_cell)


def test_a_sample_s_mix_of_classes_is_no_effect():
    labels = np.array([0, 0, 0, 1, 0, 1, 1, 1])
    effects = sample_effects(labels[:, None] * 5.0, np.eye(2)[labels], pd.Series(list("aaaabbbb")))
    assert effects.shape == (4, 1) and not effects.any()
