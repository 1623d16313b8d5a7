import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import count, cycle
from pathlib import Path

import httpx
import pytest
from fastapi.testclient import TestClient

from tests.survey.support import app_of, begin, exported, measured_project, serving, shown_number
from volclass.core.errors import InputError
from volclass.survey.store import SCHEMA_VERSION, open_store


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
    assert server.returncode == -9
    assert not any(rater.exception() for rater in raters)
    stored = exported(project).set_index("comment")["VT"]
    # The one answer that each rater had in flight may have been stored too.
    assert all(stored[item] >= score for item, score in acknowledged.items())
