import sqlite3
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import count, cycle
from pathlib import Path

import httpx
import pytest
from fastapi.testclient import TestClient

from tests.survey.support import app_of, begin, exported, measured_project, serving, shown_number
from volclass.core.errors import InputError
from volclass.core.items import ItemViews
from volclass.survey.answers import sitting_answers, update_answer
from volclass.survey.database import (
    ACTIVE_S,
    SCHEMA_VERSION,
    FrozenItem,
    add_rater,
    freeze,
    neediest_batch,
    open_store,
    start_sitting,
)


@pytest.fixture
def old_project(make_project):
    project = measured_project(make_project)
    (path := project.root / "survey/vent/answers.sqlite").parent.mkdir(parents=True)
    with closing(sqlite3.connect(path)) as store:
        store.executescript(Path(__file__).with_name("store-1.sql").read_text(encoding="utf-8"))
        store.execute("PRAGMA journal_mode=WAL")
    return project


def test_a_store_of_version_1_opens_whole_though_many_open_it_at_once(old_project):
    def rows(store):
        tables = ["store", "batches", "items", "pictures", "raters", "sittings", "answers"]
        return [list(map(tuple, store.execute(f"SELECT * FROM {table}"))) for table in tables]

    path = old_project.root / "survey/vent/answers.sqlite"
    before = rows(sqlite3.connect(path))
    with ThreadPoolExecutor(4) as pool:
        store, *_ = pool.map(open_store, [path] * 4)
    for old, new in zip(before, rows(store), strict=True):
        assert [row[: len(old[0])] for row in new] == old
    assert len(exported(old_project)) == 5


def test_the_personal_links_of_version_1_lead_on(old_project):
    app = app_of(old_project)
    assert TestClient(app).get("resume?code=finished").url.path == "/thanks"
    client = TestClient(app)
    page = client.get("resume?code=half-way")
    assert "Event 2 <small>" in page.text
    key = page.url.path.removeprefix("/")
    edits = {f"{key}/scores": {"revision": "page.1", "seen": [""]}}
    client.patch(key, json={"scores": {"OT": -1}, "edits": edits}).raise_for_status()
    row = exported(old_project).set_index("event").loc[f"quake{shown_number(page)}"]
    assert row[["LP", "OT", "comment", "role"]].tolist() == [0.5, -1, "señal", "Student"]
    # Its uncertain round of two no longer waits behind the empty third batch.
    assert len(begin(TestClient(app))) == 2


def test_a_store_from_a_later_version_is_left_alone(tmp_path):
    open_store(tmp_path / "store").execute(f"PRAGMA user_version = {SCHEMA_VERSION + 1}")
    with pytest.raises(InputError, match="Upgrade volclass"):
        open_store(tmp_path / "store")


def test_a_file_that_is_no_store_is_named(tmp_path):
    (tmp_path / "store").write_text("not a database " * 99)
    with pytest.raises(InputError, match="store cannot be opened"):
        open_store(tmp_path / "store")


def test_every_acknowledged_answer_survives_kill_9_under_load(project):
    acknowledged, total, enough = {}, count(), threading.Event()

    def answer_until_killed(url):
        with httpx.Client(base_url=url, verify=False, trust_env=False) as client:
            items = begin(client)
            with suppress(httpx.TransportError):
                for turn, item in enumerate(cycle(items)):
                    change = {"scores": {"VT": turn / 1000}, "comment": item}
                    client.patch(item, json=change).raise_for_status()
                    acknowledged[item] = turn / 1000
                    if next(total) > 600 and len(acknowledged) == 60:
                        enough.set()

    with ThreadPoolExecutor(20) as pool, serving(project) as (url, server):
        raters = [pool.submit(answer_until_killed, url) for _ in range(20)]
        assert enough.wait(60)
    assert server.exitcode == -9
    assert not any(rater.exception() for rater in raters)
    stored = exported(project).set_index("comment")["VT"]
    # The one answer that each rater had in flight may have been stored too.
    assert all(stored[item] >= score for item, score in acknowledged.items())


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
