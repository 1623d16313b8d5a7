import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count, cycle

import httpx
import pytest

from tests.survey.support import begin, exported, serving
from volclass.core.errors import InputError
from volclass.survey.store import SCHEMA_VERSION, open_store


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
