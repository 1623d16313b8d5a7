import numpy as np
import pingouin
import pytest
from hypothesis import given, settings
from scipy.special import softmax

from tests.labels.support import any_scores, noisy_scores, study
from volclass.core.errors import InputError
from volclass.labels.ratings import Ratings, read_ratings
from volclass.labels.soft import label_details, soft_labels


def labels_of(*batches, method="weighted"):
    """By class and event."""
    return soft_labels(study(*batches), method).iloc[:, 2:].to_numpy(float).T


def label(scores):
    return softmax(np.asarray(scores) / 0.3, axis=0)


def pingouin_weights(scores, name):
    ratings = study(scores)
    tables = (pingouin.intraclass_corr(ratings.table, "event", "rater", c) for c in ratings.classes)
    return np.array([[max(0, table.set_index("Type").loc[name, "ICC"])] for table in tables])


def test_the_papers_equations_5_and_6():
    scores = noisy_scores(0)
    expected = label(pingouin_weights(scores, "ICC(A,k)") * scores.mean(axis=2))
    np.testing.assert_allclose(labels_of(scores, method="paper"), expected)


def test_the_papers_method_gives_no_weight_to_a_constant_or_disputed_class():
    disputed = (np.array([[1, 5, 3], [5, 1, 3], [3, 3, 4], [2, 4, 2]]) - 1) / 4
    np.testing.assert_allclose(labels_of([disputed, np.full((4, 3), 0.3)], method="paper"), 0.5)


def test_a_class_that_all_reject_wins_only_by_the_papers_method():
    scores = noisy_scores(0) / 4 - 0.5
    scores[2] = -1
    assert (labels_of(scores, method="paper").argmax(axis=0) == 2).all()
    assert (labels_of(scores).argmin(axis=0) == 2).all()


def test_a_lone_raters_batch_is_marked_beside_a_panels():
    ratings = study(noisy_scores(0, raters=1), noisy_scores(1))
    details = label_details(ratings, "weighted", 0.3, 100, seed=0)
    assert list(details["single_rater"]) == [1] * 10 + [0] * 10
    assert list(details["stability"].isna()) == [True] * 10 + [False] * 10


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(any_scores(), any_scores())
def test_every_scored_event_gets_a_distribution(first, second):
    ratings = study(first, second)
    scored = sum((~np.isnan(scores)).any(axis=(0, 2)).sum() for scores in (first, second))
    for method in "weighted", "paper":
        labels = soft_labels(ratings, method)
        details = label_details(ratings, method, 0.3, 20, seed=0)
        np.testing.assert_allclose(labels[ratings.classes].sum(axis=1), np.ones(scored))
        assert details[["batch", "event"]].equals(labels[["batch", "event"]])


@settings(max_examples=100)
@given(any_scores(values=(-1, -0.5, 0, 0.5, 0.9, np.nan)))
def test_the_class_that_every_rater_puts_first_comes_first(scores):
    scores[1, 0] = np.nan_to_num(np.fmax.reduce(scores[:, 0], axis=0)).clip(0) + 0.1
    assert labels_of(scores)[:, 0].argmax() == 1


@settings(max_examples=100)
@given(any_scores(values=(-1, -1, -1, -0.9, 1)))
def test_a_class_that_every_rater_rejects_never_comes_first(scores):
    rejected = (scores == -1).all(axis=2)
    top = labels_of(scores).argmax(axis=0)
    assert not (rejected[top, np.arange(len(top))] & ~rejected.all(axis=0)).any()


@pytest.mark.parametrize(("name", "by_the_paper"), [("snow-2008", 3), ("cifar-10s", 17)])
def test_rejected_classes_on_real_ratings(real_data, name, by_the_paper):
    ratings = read_ratings(real_data / "ratings" / name / "ratings.csv", (0, 100))
    highest = ratings.table.groupby(["batch", "event"])[ratings.classes].max().stack()
    for method, expected in ("weighted", 0), ("paper", by_the_paper):
        top = soft_labels(ratings, method).set_index(["batch", "event"]).idxmax(axis=1)
        assert sum(highest[*event, first] == -1 for event, first in top.items()) == expected


def test_two_raters_limits_are_their_own_two_labels():
    """Half the draws take one rater twice, and a quarter take only the one who prefers LP."""
    scores = np.array([[[1, -0.6]], [[-1, 0.6]]])
    (row,) = label_details(study(scores), "weighted", 0.3, 2000, seed=0).itertuples()
    assert [row.VT_high, row.VT_low] == pytest.approx([1, 0.2], abs=0.04)
    assert row.stability == pytest.approx(0.75, abs=0.03)


@pytest.mark.parametrize("method", ["weighted", "paper"])
def test_each_label_lies_within_its_limits_when_batches_are_interleaved(method):
    original = study(noisy_scores(0, missing=0.1), noisy_scores(1))
    ratings = Ratings(original.table.sample(frac=1, random_state=0), original.classes)
    labels, details = soft_labels(ratings, method), label_details(ratings, method, 0.3, 300, 0)
    assert labels["VT"].between(details["VT_low"], details["VT_high"]).all()
    ordered = soft_labels(original, method).merge(labels, on=["batch", "event"])
    np.testing.assert_allclose(ordered["VT_x"], ordered["VT_y"], atol=1e-5)


def test_limits_narrow_with_the_root_of_the_panels_size():
    def width(raters):
        scores = noisy_scores(0, events=60, raters=raters)
        details = label_details(study(scores), "weighted", 0.3, 300, seed=0)
        return (details["VT_high"] - details["VT_low"]).mean()

    assert width(15) / width(60) == pytest.approx(2, abs=0.3)


@pytest.mark.parametrize("choice", [{"temperature": 0}, {"temperature": np.nan}, {"method": "x"}])
def test_bad_choices_are_refused(choice):
    with pytest.raises(InputError, match="must be"):
        soft_labels(study(noisy_scores(0)), **choice)
