"""The default soft labels, from a file as a user gives it."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from tests.labels.support import CLASSES, any_scores, study
from volclass.api import labels
from volclass.demo.raters import simulate_scores
from volclass.labels.soft import soft_labels

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture
def soft(tmp_path):
    def label(scores, scale=(-1, 1), **options):
        """From scores by class, event and rater, to labels by class and event."""
        study(scores).table.to_csv(path := tmp_path / "ratings.csv", index=False)
        return labels.soft(path, scale, **options).iloc[:, 2:].to_numpy().T

    return label


def panel(raters, events=60, seed=0):
    """The true classes, and the noisy scores of simulated raters."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(4, size=events)
    return truth, simulate_scores(np.eye(4)[truth], np.full(4, 1.1), raters, rng).T


def joined(*panels):
    return np.concatenate(panels, axis=2)


@pytest.mark.parametrize(("scale", "score"), [((-1, 1), 1), ((-1, 1), 0.7), ((0, 100), 30)])
def test_raters_who_move_only_one_slider_are_heard(soft, scale, score):
    scores = np.full((4, 6, 5), np.nan)
    scores[0, :, :4] = scores[1, :, 4] = score
    vt, lp, *others = soft(scores, scale)
    assert (vt >= 0.7).all() and (lp > 0.1).all() and (lp > 2 * np.array(others)).all()


def test_one_slider_counts_as_much_as_a_full_answer(soft):
    full = np.array([[[1, 1, -1]], [[-1, -1, 1]], [[-1, -1, -1]]], float)
    lazy = full.copy()
    lazy[1:, 0, :2] = np.nan
    np.testing.assert_allclose(soft(lazy)[:, 0], [2 / 3, 1 / 3, 0])
    np.testing.assert_allclose(soft(full), soft(lazy))


def test_a_lone_slider_that_was_moved_down_is_a_vote_for_the_others(soft):
    scores = np.full((4, 1, 3), np.nan)
    scores[0] = -0.8
    assert soft(scores)[0, 0] < 0.1


def test_blanks_for_zeros_change_nothing_on_a_scale_from_zero(soft):
    scores = (panel(5)[1].clip(0) * 60).round()
    scores[0, scores.max(axis=0) == 0] = 5
    blanked = np.where(scores == 0, np.nan, scores)
    np.testing.assert_allclose(soft(blanked, (0, 100)), soft(scores, (0, 100)), atol=1e-9)


@pytest.mark.parametrize(("scale", "score"), [((0, 100), 40), ((1, 10), 5), ((1, 5), 2)])
def test_with_no_negative_end_an_untouched_slider_never_outweighs_a_moved_one(soft, scale, score):
    scores = np.full((2, 3, 5), np.nan)
    scores[0, 0] = scores[0, 1, :4] = scores[1, 1, 4] = score
    # In the last event, every rater also enters the lowest score.
    scores[0, 2], scores[1, 2] = scale[1], scale[0]
    unanimous, four_to_one, _ = soft(scores, scale)[0]
    assert unanimous == pytest.approx(1) and four_to_one >= 0.8 - 1e-9


@pytest.mark.parametrize("scale", [(0, 100), (1, 10), (0.1, 0.7)])
def test_a_lone_lowest_score_is_a_vote_for_the_others(soft, scale):
    scores = np.full((3, 1, 2), np.nan)
    scores[0] = scale[0]
    np.testing.assert_allclose(soft(scores, scale)[:, 0], [0, 0.5, 0.5], atol=1e-9)


def test_a_class_that_was_not_on_offer_gets_nothing(soft):
    scores = panel(3)[1]
    scores[3] = np.nan
    assert np.median(soft(scores)[3]) == 0 and (soft(scores).argmax(axis=0) != 3).all()


@pytest.mark.parametrize("raters", [1, 2, 3, 12])
@pytest.mark.parametrize("events", [1, 40])
@pytest.mark.parametrize("end", [1, 0.9])
def test_unanimous_certain_ratings_stay_above_nine_tenths(soft, raters, events, end):
    scores = panel(raters, events)[1]
    scores[:, 0] = [[-end], [end], [-end], [-end]]
    assert soft(scores)[1, 0] > 0.9


def test_the_scale_s_numbers_do_not_matter(soft):
    scores = panel(4)[1]
    np.testing.assert_allclose(soft(50 * scores + 50, (0, 100)), soft(scores), atol=1e-9)
    scores[np.random.default_rng(0).random(scores.shape) < 0.1] = np.nan
    np.testing.assert_allclose(soft(50 * scores, (-50, 50)), soft(scores), atol=1e-9)
    np.testing.assert_allclose(
        soft(4.5 * scores + 5.5, (1, 10)), soft(scores + 1, (0, 2)), atol=1e-9
    )


@pytest.mark.parametrize("score", [-1, 0])
def test_a_rater_who_gives_every_class_the_same_changes_nothing(soft, score):
    scores = panel(3)[1]
    np.testing.assert_allclose(soft(joined(scores, np.full((4, 60, 1), score))), soft(scores))


@pytest.mark.parametrize("raters", [2, 5])
def test_a_reversed_rater_is_all_but_ignored_and_a_guesser_counts_little(soft, raters):
    scores = panel(raters + 1)[1]
    good, guess = scores[..., 1:], np.random.default_rng(0).uniform(-1, 1, (4, 60, 1))

    def moved(label, bad):
        return np.abs(label(joined(good, bad)) - label(good)).sum(axis=0).mean() / 2

    def plain(scores):
        return softmax(scores.mean(axis=2) / 0.3, axis=0)

    assert moved(soft, -scores[..., :1]) < 0.03
    assert moved(soft, guess) < 0.7 * moved(plain, guess)


def test_a_timid_rater_counts_about_as_much_as_a_bold_one(soft):
    scores = np.eye(2)[np.arange(60) % 2].T[..., None].repeat(2, axis=2)
    scores[:, 0, 1] = [0, 1]
    assert soft(scores * [100, 30], (0, 100))[0, 0] == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("raters", [2, 4, 12])
def test_a_label_is_about_as_sure_as_its_panel_s_halves_agree(soft, raters):
    scores = panel(raters, events=1500)[1]
    one, other = (half.mean(axis=2).argmax(axis=0) for half in np.split(scores, 2, axis=2))
    assert soft(scores).max(axis=0).mean() == pytest.approx((one == other).mean(), abs=0.06)


@pytest.mark.parametrize("raters", [3, 12])
def test_it_finds_the_truth_at_least_as_often_as_the_majority(soft, raters):
    truth, scores = panel(raters, events=1500)
    majority = np.eye(4)[scores.argmax(axis=0)].sum(axis=1).argmax(axis=1)
    assert (soft(scores).argmax(axis=0) == truth).mean() >= (majority == truth).mean()


def test_halving_the_temperature_squares_the_odds(soft):
    scores = panel(3)[1]
    squares = soft(scores) ** 2
    np.testing.assert_allclose(soft(scores, temperature=0.15), squares / squares.sum(axis=0))


def test_an_event_that_everyone_all_but_rejects_is_no_certainty(soft):
    scores = panel(3)[1]
    scores[:, :2] = -1
    scores[0, 0, 0] = -0.98
    assert soft(scores)[:, :2].max() < 0.6


@given(any_scores(classes=4), st.permutations(CLASSES), st.integers(0, 9))
def test_the_order_of_rows_and_classes_does_not_matter(scores, classes, seed):
    ratings = study(scores)
    table = ratings.table[["batch", "event", "rater", "selection", *classes]]
    shuffled = type(ratings)(table.sample(frac=1, random_state=seed), classes)
    one, other = (soft_labels(r).sort_values("event")[CLASSES] for r in (ratings, shuffled))
    np.testing.assert_allclose(one.to_numpy(float), other.to_numpy(float), atol=2e-3)


@pytest.mark.parametrize(
    ("name", "gold", "top_1", "distance"),
    [("snow-2008", "gold.csv", 0.5, 0.345), ("cifar-10s", "cifar10h_counts.csv", 0.935, 0.137)],
)
def test_against_gold_labels(real_data, name, gold, top_1, distance):
    folder, keys = real_data / "ratings" / name, ["batch", "event"]
    found = labels.soft(folder / "ratings.csv", (0, 100)).set_index(keys)
    gold = pd.read_csv(folder / gold, dtype={"event": str}).set_index(keys).reindex_like(found)
    assert (found.idxmax(axis=1) == gold.idxmax(axis=1)).mean() >= top_1
    assert (found - gold.div(gold.sum(axis=1), axis=0)).abs().sum(axis=1).mean() / 2 <= distance
