import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from volclass.learn.adaptation import SampleLearner, unit_rows


@pytest.fixture
def sample():
    rng = np.random.default_rng(0)
    truths = rng.choice(3, 200, p=[0.5, 0.3, 0.2])
    return rng.normal(size=(200, 12)) + 2 * np.eye(12)[truths], truths


def test_with_no_model_it_is_a_ridge_logistic_regression(sample):
    vectors, truths = sample
    adapted = SampleLearner(vectors, np.full((200, 3), 1 / 3)).adapt(np.arange(60), truths[:60])
    columns = np.c_[np.full(200, 0.5**0.5), 1.5**0.5 * unit_rows(vectors)]
    expected = LogisticRegression(fit_intercept=False, tol=1e-8).fit(columns[:60], truths[:60])
    assert adapted.best == pytest.approx(expected.predict_proba(columns), abs=0.005)


def test_cross_fitted_probabilities_do_not_remember_a_label(sample):
    _, truths = sample
    noise = np.random.default_rng(1).normal(size=(200, 500))
    adapted = SampleLearner(noise, np.full((200, 3), 1 / 3)).adapt(np.arange(100), truths[:100])

    def gap(probabilities):
        right = probabilities[np.arange(200), truths]
        return right[:100].mean() - right[100:].mean()

    assert abs(gap(adapted.cross_fitted)) < 0.03 < 0.15 < gap(adapted.best)
