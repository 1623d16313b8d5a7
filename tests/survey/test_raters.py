from collections import Counter
from itertools import count

import pytest

from volclass.core.items import ItemViews
from volclass.survey.answers import sitting_answers, update_answer
from volclass.survey.frozen import (
    ACTIVE_S,
    FrozenItem,
    add_rater,
    freeze,
    neediest_batch,
    start_sitting,
)
from volclass.survey.store import open_store

codes = map(str, count())


@pytest.fixture
def store(tmp_path):
    store = open_store(tmp_path / "answers.sqlite")
    freeze(store, [[FrozenItem("item", "", None, ItemViews({}))] * 10] * 3, "audit")
    return store


def arrive(store, now_s, answers=0, batch=None):
    rater = add_rater(store, next(codes))
    batch = batch or neediest_batch(store, rater, now_s)
    start_sitting(store, rater, batch, now_s)
    for answer in sitting_answers(store, rater, batch)[:answers]:
        update_answer(store, answer, now_s, {"VT": 1})
    return batch


def test_a_rush_is_spread_evenly_even_when_one_batch_is_behind(store):
    arrive(store, 0, 10, batch=1)
    arrive(store, 0, 10, batch=2)
    # Five who have only begun make up for the one finished rater that batch 3 lacks.
    assert Counter(arrive(store, 1) for _ in range(35)) == {1: 10, 2: 10, 3: 15}


def test_those_who_left_long_ago_hold_no_place(store):
    for batch in (1, 2):
        arrive(store, 0, 10, batch)
    for _ in range(4):
        arrive(store, 1, 9, batch=3)
    assert arrive(store, 2) != 3
    assert arrive(store, 2 + ACTIVE_S) == 3


def test_nor_do_those_who_were_silent_while_another_did_a_whole_batch(store):
    for _ in range(20):
        arrive(store, 0, 2, batch=3)
    for batch in (1, 2):
        arrive(store, 5, 10, batch)
    assert arrive(store, 6) == 3


def test_each_rater_has_an_order_of_their_own(store):
    for _ in range(3):
        arrive(store, 0, batch=1)
    orders = {tuple(a.item for a in sitting_answers(store, rater, 1)) for rater in (1, 2, 3)}
    assert len(orders) > 1
    assert {tuple(sorted(order)) for order in orders} == {tuple(range(1, 11))}
