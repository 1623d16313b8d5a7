import numpy as np
import pandas as pd

from volclass.labels.ratings import Ratings
from volclass.models.label_trial import RaterLabels, cast_votes
from volclass.pipeline.params import SoftLabelParams


def labels_of(*rows):
    table = pd.DataFrame(rows, columns=["batch", "event", "rater", "selection", "X", "Y", "Z"])
    return RaterLabels(Ratings(table), table["event"].where(table["event"] != "unknown"))


def test_a_vote_is_the_highest_slider_and_only_moving_some_down_is_none():
    scores = [
        (0.2, 0.9, -1),
        (1, 1, 0),
        (np.nan, np.nan, 0.3),
        (-1, np.nan, np.nan),
        (-1, -1, -0.5),
    ]
    votes = cast_votes(
        labels_of(*[("b", "e", n, "audit", *s) for n, s in enumerate(scores)]).ratings
    )
    assert votes.T.to_dict("list") == {0: [0, 1, 0], 1: [0.5, 0.5, 0], 2: [0, 0, 1], 4: [0, 0, 1]}


def test_rounds_of_doubtful_items_train_and_do_not_score():
    labels = labels_of(
        ("b1", "a", "r1", "audit", 1, 0, 0),
        ("b1", "unknown", "r1", "audit", 1, 0, 0),
        *[("b2", event, rater, "uncertain", 0, 1, 0) for event in "ab" for rater in ("r1", "r2")],
    )
    assert list(labels.items) == ["a", "b"]
    assert labels.audited_votes().tolist() == [[1, 0, 0], [0, 0, 0]]
    assert labels.majority(np.random.default_rng(0)).tolist() == [[0, 1, 0], [0, 1, 0]]


def test_one_rater_labels_everything_that_they_rated():
    labels = labels_of(
        *[("b", event, "r1", "audit", 1, 0, 0) for event in "abc"],
        *[("b", event, "r2", "audit", 0, 1, 0) for event in "ba"],
    )
    rng = np.random.default_rng(0)
    assert {tuple(labels.lone_rater(rng).argmax(axis=1)) for _ in range(20)} == {
        (0, 0, 0),
        (1, 1, 0),
    }


def test_ratings_of_held_out_items_have_no_part_in_the_soft_labels():
    scores = np.random.default_rng(0).uniform(-1, 1, (6, 3, 3))

    def soft():
        rows = [("b", f"e{e}", r, "audit", *scores[e, r]) for e, r in np.ndindex(6, 3)]
        return labels_of(*rows).soft(np.arange(6) < 4, SoftLabelParams())

    before = soft()
    scores[4:] = [1, -1, -1]
    np.testing.assert_array_equal(soft(), before)
    np.testing.assert_allclose(before.sum(axis=1), np.ones(4))
