import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from volclass.learn.active import LearningCurve, learning_curve, varied_choice


@given(st.integers(0, 99), st.integers(0, 30), st.integers(1, 12), st.integers(0, 3))
def test_a_choice_is_distinct_full_and_among_the_doubtful(seed, size, count, labelled):
    random = np.random.default_rng(seed)
    points, doubts = random.integers(3, size=(size, 2)), random.random(size)
    chosen = varied_choice(points, doubts, random.integers(3, size=(labelled, 2)), count)
    assert len(set(chosen)) == len(chosen) == min(count, size)
    assert set(chosen) <= set(np.argsort(-doubts)[: 3 * count])


def test_a_choice_visits_every_cluster_but_the_one_that_is_labelled():
    random = np.random.default_rng(0)
    clusters = np.repeat(np.arange(5), [4, 2, 2, 2, 2])
    points = 10 * np.eye(5)[clusters] + random.normal(0, 0.1, (12, 5))
    chosen = varied_choice(points, np.linspace(1, 0.8, 12), 10 * np.eye(5)[[1]], 4)
    assert sorted(clusters[chosen]) == [0, 2, 3, 4]


def test_the_gain_follows_the_law_and_is_never_a_loss():
    sizes = np.array([10, 20, 40, 80.0])
    rising, falling = (
        LearningCurve(100, sizes, 0.8 + b * sizes[None] ** -0.5, []) for b in (-1, 1)
    )
    assert rising.gain == pytest.approx(100**-0.5 - 200**-0.5) and falling.gain == 0


def test_the_curve_rises_to_the_bayes_rate_and_learns_nothing_from_what_it_scores():
    """Two Gaussian classes 2 apart, in one of 20 features, can be told apart 84% of the time."""
    random, labels = np.random.default_rng(0), np.arange(2000) % 2
    features = random.normal(size=(2000, 20)) + 2 * np.outer(labels, np.arange(20) == 0)
    arguments = np.eye(2)[labels], np.ones(2000, bool), np.arange(2000) % 5, 0
    curve = learning_curve(features, *arguments)
    assert curve.sizes[[0, -1]] == pytest.approx([200, 1600])
    assert curve.scores[0, 0] < curve.scores[0, -1] == pytest.approx(norm.cdf(1), abs=0.025)
    blind = learning_curve(random.normal(size=(2000, 200)), *arguments)
    assert blind.scores[0] == pytest.approx(0.5, abs=0.035)
