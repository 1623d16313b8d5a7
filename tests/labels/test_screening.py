import numpy as np
import pytest
from hypothesis import given

from tests.labels.support import any_scores, noisy_scores, study
from volclass.labels.screening import (
    CARELESS,
    CONSTANT,
    OPPOSED,
    REVERSED,
    screen_raters,
    without_flagged,
)


def concerns(scores):
    found = screen_raters(study(scores)).set_index("rater")["rater_concern"]
    return found[found != ""].to_dict()


def test_each_kind_of_fault_is_named():
    scores = noisy_scores(0, classes=4, missing=0.05)
    scores[..., 1] *= -1
    scores[..., 2] = np.random.default_rng(1).uniform(-1, 1, (4, 10))
    scores[..., 3] = [[1], [-1], [-1], [0]]
    assert concerns(scores) == {"1": REVERSED, "2": CARELESS, "3": CONSTANT}


def test_one_reversed_analyst_of_three_does_not_taint_the_others():
    assert concerns(noisy_scores(0, raters=3, classes=4) * [1, -1, 1]) == {"1": REVERSED}


def test_of_two_opposite_raters_neither_is_blamed_alone():
    assert concerns(noisy_scores(0, raters=2, classes=4) * [1, -1]) == dict.fromkeys("01", OPPOSED)


def test_honest_raters_are_rarely_flagged():
    screened = screen_raters(study(*(noisy_scores(seed, classes=4) for seed in range(50))))
    assert (screened["rater_concern"] != "").mean() < 0.01


def test_the_correlation_is_with_the_mean_of_the_others():
    scores = noisy_scores(0, classes=1)
    expected = np.corrcoef(scores[0, :, 0], scores[0, :, 1:].mean(axis=1))[0, 1]
    assert screen_raters(study(scores))["correlation"][0] == pytest.approx(expected)


def test_only_the_batch_at_fault_is_looked_at_again():
    ratings = study(noisy_scores(0, raters=3) * [1, -1, 1], noisy_scores(1, raters=3))
    kept = without_flagged(ratings, screen_raters(ratings)).table
    assert kept.groupby("batch")["rater"].nunique().to_dict() == {"b1": 2}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(any_scores())
def test_every_rater_who_gave_a_score_is_listed(scores):
    assert len(screen_raters(study(scores))) == (~np.isnan(scores)).any(axis=(0, 1)).sum()
