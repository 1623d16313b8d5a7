from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from tests.registry.models import LABELS, model, relabelled
from volclass.learn.held_out import HeldOut, present_f1
from volclass.registry.challenge import judge, ranking

SORTED = np.sort(LABELS)
NEW_CLASS = relabelled({0: "tremor"})
LAST_SIX_C = relabelled(dict.fromkeys(range(194, 200), "c"))


@pytest.mark.parametrize(
    ("challenger", "champion", "outcome", "reason"),
    [
        (model(44), model(40), "promoted", "0.780 against version 0's 0.800 on 200"),
        (model(46), model(40), "refused", "0.770 against"),
        (model(0, synthetic=True), model(80), "refused", "real data"),
        (model(80), model(0, synthetic=True), "promoted", "real data"),
        (
            model(80, preprocessor={"window": {"length_s": 40}}),
            model(0),
            "refused",
            "0.600 against",
        ),
        (model(80, truth=NEW_CLASS), model(0), "refused", "on 199"),
        (model(0, said=NEW_CLASS), model(10), "promoted", "0.997 against"),
        (model(0, said=np.full(200, "tremor")), model(80), "refused", "0.000 against"),
        (model(0, truth=relabelled({0: "A"})), model(10), "held", "misspelling of a"),
        (model(0, truth=SORTED, said=SORTED), model(40), "held", "100 of 200 labels"),
        (model(0), model(0, truth=LAST_SIX_C), "held", "6 of the 6 items of c"),
        (model(0, truth=relabelled({0: "b", 1: "a", 2: "b"})), model(10), "promoted", "on 200"),
        (model(0, first_item=200), model(80), "held", "cannot be compared"),
        (model(0, first_item=192), model(80), "held", "cannot be compared"),
        (model(0, first_item=200, data_set="other"), model(80), "held", "cannot be compared"),
        (model(0), model(0, class_items={"a": 100, "b": 100, "c": 9}), "held", "no item of c"),
    ],
)
def test_nothing_is_promoted_without_a_comparison(challenger, champion, outcome, reason):
    verdict = judge(challenger, [champion], tolerance=0.02)
    assert verdict.outcome == outcome and reason in verdict.reason


def test_the_test_fold_does_not_decide_a_promotion():
    worse_on_test = model(100, role=["test"] * 100 + ["train"] * 100)
    assert judge(worse_on_test, [model(0)], tolerance=0).outcome == "promoted"


@pytest.mark.parametrize(("shift_s", "outcome"), [(1, "refused"), (60, "held")])
def test_an_event_that_is_cut_again_is_known_by_its_id_and_time(shift_s, outcome):
    def cut(contender, version, shift_s):
        times = pd.to_datetime(600 * np.arange(200) + shift_s, unit="s", utc=True)
        rows = contender.held_out.rows
        rows = rows.assign(time=times, content=rows["content"] + version)
        return replace(contender, held_out=replace(contender.held_out, rows=rows))

    assert judge(cut(model(80), "2", shift_s), [cut(model(0), "1", 0)], 0.02).outcome == outcome


def test_small_steps_do_not_add_up():
    verdict = judge(model(16), [model(14), model(12), replace(model(10), version=1)], 0.02)
    assert verdict.outcome == "refused" and "version 1's 0.950" in verdict.reason


def test_small_steps_do_not_add_up_when_the_best_champions_items_are_gone():
    champions = [replace(model(14), shortfall=0.02), model(10, first_item=200)]
    assert judge(model(16), champions, 0.02).outcome == "refused"
    assert judge(model(12), champions, 0.02).shortfall == pytest.approx(0.01)


def test_small_steps_do_not_add_up_when_the_best_champion_is_deleted():
    assert judge(model(16), [replace(model(14), shortfall=0.02)], 0.02).outcome == "refused"


def test_a_misspelling_in_a_few_rows_is_no_new_class():
    champion = model(0, class_items={"flow": 100, "fall": 100})
    challenger = model(0, class_items={"flow": 97, "fall": 100, "flwo": 3})
    assert "flwo may be a misspelling of flow" in judge(challenger, [champion], 0.02).reason


def test_an_early_champions_luck_on_a_few_items_bars_nothing():
    early = model(0)
    early = replace(early, held_out=early.held_out[np.arange(200) < 12])
    assert judge(model(10), [model(20), early], 0.02).outcome == "promoted"


def test_the_best_of_the_leading_real_data_set_is_chosen():
    rivals = [model(0, data_set="demo", synthetic=True), model(30), model(20, model="vit")]
    found = ranking([*rivals, model(4, data_set="later")])
    assert list(found.items()) == [(2, pytest.approx(0.9)), (1, pytest.approx(0.85))]


def test_rivals_are_compared_on_every_fold_that_all_have_but_the_test_fold():
    roles = np.repeat(["validation", "train", "test"], [20, 140, 40])

    def rival(wrong, splits):
        said = np.where(np.isin(np.arange(200), wrong), np.roll(LABELS, 1), LABELS)
        contender = model(0, said=said, role=roles)
        once = contender.held_out
        rows = pd.concat([once.rows.assign(split=roles), once.rows], ignore_index=True)
        twice = (np.tile(of, (2, 1)) for of in (once.truth, once.probabilities))
        held_out = HeldOut(rows, once.classes, *twice).of("validation", "test", *splits)
        return replace(contender, held_out=held_out)

    lucky, steady = range(20, 50), [0, 1, *range(160, 200)]
    assert list(ranking([rival(lucky, ["cv"]), rival(steady, ["cv"])])) == [1, 0]
    assert list(ranking([rival(lucky, []), rival(steady, ["cv"])])) == [0, 1]


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abcd")), min_size=1))
def test_the_score_is_scikit_learns_over_the_classes_present(pairs):
    truth, said = map(pd.Series, zip(*pairs, strict=True))
    expected = f1_score(truth, said, labels=truth.unique(), average="macro")
    assert present_f1(truth, said, truth.index.to_series()) == pytest.approx(expected)
