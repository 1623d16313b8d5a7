"""The estimate from checked grains, on simulated samples whose shares are known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import linregress

from volclass.ash.shares import counts, even_pick
from volclass.learn.adaptation import SampleLearner

SHARES = np.array([0.15, 0.25, 0.6])


def estimates(skill, lean=0.0, samples=400, grains=400, checked=50):
    """By sample, the counts with a model and without, whose logits `lean` to the first class."""
    rng = np.random.default_rng(0)
    for _ in range(samples):
        truths = rng.choice(3, grains, p=SHARES)
        logits = skill * np.eye(3)[truths] + rng.normal(size=(grains, 3)) + [lean, 0, 0]
        learner = SampleLearner(rng.normal(size=(grains, 8)), softmax(logits, axis=1))
        probabilities = learner.adapt(np.arange(checked), truths[:checked]).cross_fitted
        labels = np.where(np.arange(grains) < checked, truths, -1)
        yield counts(labels, 3, probabilities), counts(labels, 3, None)


def errors(found):
    return np.array([[[count.share for count in way] for way in ways] for ways in found]) - SHARES


def test_a_model_that_leans_leaves_no_bias_and_intervals_that_cover():
    found = list(estimates(skill=2, lean=2))
    assisted, by_hand = errors(found).transpose(1, 0, 2)
    assert abs(assisted.mean(axis=0)).max() < 0.007
    assert np.square(assisted).mean() < 0.6 * np.square(by_hand).mean()
    low, high = np.array([[count.interval() for count in way] for way, _ in found]).transpose(
        2, 0, 1
    )
    assert 0.93 <= np.mean((low <= SHARES) & (high >= SHARES)) <= 0.98


def test_a_useless_model_is_no_worse_than_counting_by_hand():
    assisted, by_hand = np.square(errors(estimates(skill=0))).mean(axis=(0, 2))
    assert assisted < 1.005 * by_hand


def test_it_is_the_textbook_regression_estimator():
    rng = np.random.default_rng(1)
    chance = rng.beta(1, 2, 5000)
    truths = (rng.random(5000) > chance).astype(int)
    line = linregress(chance[:1000], truths[:1000] == 0)
    labels = np.where(np.arange(5000) < 1000, truths, -1)
    count, _ = counts(labels, 2, np.c_[chance, 1 - chance])
    assert count.share == pytest.approx(line.intercept + line.slope * chance.mean())
    assert count.explained == pytest.approx(line.rvalue**2, abs=0.005)


@given(st.integers(1, 60), st.integers(1, 25))
def test_an_even_pick_gives_every_grain_one_chance_and_each_class_its_part(grains, count):
    probabilities = np.random.default_rng(grains).dirichlet(np.ones(3), grains)
    picks = [even_pick(probabilities, count, (at + 0.5) / grains) for at in range(grains)]
    count, best = min(count, grains), np.eye(3)[probabilities.argmax(axis=1)]
    assert np.bincount(np.concatenate(picks)).tolist() == [count] * grains
    for rows in picks:
        assert list(rows) == sorted(set(rows))
        assert abs(best[rows].sum(axis=0) - count * best.mean(axis=0)).max() < 1


def test_things_that_are_no_grain_take_no_share():
    first, second = counts(np.array([0, 1, 1, 1, 2, 2, -1]), 2, None)
    assert (first.share, second.share, first.checked, first.grains) == (0.25, 0.75, 4, 5)


@given(st.lists(st.integers(-1, 3), min_size=1, max_size=60), st.integers(0, 99))
def test_only_a_class_that_was_seen_has_a_share(labels, seed):
    probabilities = np.random.default_rng(seed).dirichlet(np.ones(4), len(labels))
    found = counts(np.array(labels), 3, probabilities)
    assert [count.detected() for count in found] == [at in labels for at in range(3)]
    assert sum(count.share for count in found) == pytest.approx(float(bool({0, 1, 2} & {*labels})))
    assert all(
        0 <= count.interval()[0] <= count.share <= count.interval()[1] <= 1 for count in found
    )
