import sqlite3
from contextlib import closing

import numpy as np

from volclass.core.cache import ItemCache, cached


def computed(path, keys, recipe):
    """The keys whose results had to be computed."""
    asked = []

    def compute(positions):
        asked.extend(keys[at] for at in positions)
        return [np.zeros(10_000) for _ in positions]

    cached(compute, keys, ItemCache(path, recipe))
    return "".join(asked)


def test_an_item_keeps_the_results_of_its_three_latest_recipes(tmp_path):
    path = tmp_path / "cache.sqlite"
    computed(path, "z", "of another data set")
    for recipe in "1231456":
        computed(path, "ab", recipe)
    assert path.stat().st_size < 8 * 80_000
    assert [computed(path, "ab", recipe) for recipe in "4561"] == ["", "", "", "ab"]
    assert computed(path, "z", "of another data set") == ""


def test_results_that_are_long_unused_are_dropped(tmp_path, monkeypatch):
    path = tmp_path / "cache.sqlite"
    for day, keys, expected in [(0, "ab", "ab"), (100, "a", ""), (101, "ab", "b")]:
        monkeypatch.setattr("volclass.core.cache.time.time", lambda day=day: day * 86_400)
        assert computed(path, keys, "recipe") == expected


def test_a_cache_without_a_record_of_use_shrinks(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "cache.sqlite")) as store, store:
        store.execute("CREATE TABLE results (key TEXT PRIMARY KEY, array BLOB)")
        store.execute("INSERT INTO results VALUES ('old', zeroblob(2000000))")
    assert computed(path, "a", "recipe") == "a"
    assert path.stat().st_size < 200_000
    assert computed(path, "a", "recipe") == ""
