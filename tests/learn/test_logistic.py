import numpy as np
import pytest
import shap
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from volclass.learn.logistic import fit_logistic
from volclass.learn.metrics import softmax


def problem(seed):
    """Uniform features, which lie within three standard deviations, and soft labels."""
    rng = np.random.default_rng(seed)
    features = rng.uniform(-1, 1, (80, 5))
    targets = softmax(features[:, :3] * 3 + rng.normal(size=(80, 3)))
    return features, targets, rng.uniform(0.5, 2, 80)


def test_it_is_scikit_learn_s_fit_to_each_row_repeated_for_each_class():
    features, targets, weights = problem(0)
    reference = LogisticRegression(C=1 / 4, tol=1e-8).fit(
        scale(features).repeat(3, axis=0), [0, 1, 2] * 80, (targets * weights[:, None]).ravel()
    )
    found = softmax(fit_logistic(features, targets, weights, 4).logits(features))
    assert found == pytest.approx(reference.predict_proba(scale(features)), abs=1e-3)


def test_its_contributions_are_the_shap_values():
    features, targets, weights = problem(1)
    fitted = fit_logistic(features, targets, weights, 1)
    exact = shap.ExactExplainer(fitted.logits, features)(features[:3]).values
    assert fitted.contributions(features[:3]) == pytest.approx(exact.swapaxes(1, 2), abs=1e-6)


@given(st.integers(0, 99), st.floats(-12, 12))
def test_units_gaps_constants_and_an_absent_class_change_nothing(seed, exponent):
    features, targets, weights = problem(seed)
    expected = softmax(fit_logistic(features, targets, weights, 3).logits(features))
    odd = np.hstack([features * 10**exponent, np.full((80, 3), [np.nan, 0, 0.1])])
    fitted = fit_logistic(odd, np.pad(targets, [(0, 0), (0, 1)]), weights, 3)
    odd[:, -3:] = [5, np.inf, np.nan]
    assert softmax(fitted.logits(odd))[:, :3] == pytest.approx(expected, abs=0.01)
