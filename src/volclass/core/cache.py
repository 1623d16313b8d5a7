"""Per-item results, kept by content and settings so that no item is measured twice.

A result is dropped once it has gone unused for two months, or its item has three later ones.
"""

import io
import sqlite3
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from volclass.core.errors import InputError
from volclass.core.parallel import Item, Result, Workers, spread

_SAVE_EVERY = 2000
_UNUSED_DAYS = 60
_RECIPES_AN_ITEM = 3
_SCHEMA = """
PRAGMA auto_vacuum = FULL;
CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, array BLOB);
CREATE TABLE IF NOT EXISTS uses (key TEXT PRIMARY KEY, item TEXT, used_s REAL);
CREATE INDEX IF NOT EXISTS uses_by_item ON uses (item, used_s);
CREATE INDEX IF NOT EXISTS uses_by_time ON uses (used_s);
CREATE TRIGGER IF NOT EXISTS prune AFTER DELETE ON uses
BEGIN DELETE FROM results WHERE key = old.key; END;
"""
_INSERT = "INSERT OR REPLACE INTO results VALUES (?, ?)"


@dataclass(frozen=True)
class ItemCache:
    """One kind of result. `recipe` stands for the code and settings that made it."""

    path: Path
    recipe: str


def measure_items(
    measure: Callable[[Item], Result],
    items: Sequence[Item],
    description: str,
    keys: Sequence[str] = (),
    cache: ItemCache | None = None,
    workers: Workers = "threads",
) -> Sequence[Result | np.ndarray | InputError]:
    """`measure` of each item, or the `InputError` that it raised, so that the rest go on.

    With a `cache`, `keys` gives each item's content hash.
    """

    def attempt(item: Item) -> Result | InputError:
        try:
            return measure(item)
        except InputError as error:
            return error.with_traceback(None)

    def attempt_all(positions: Sequence[int]) -> list[Result | InputError]:
        return spread(attempt, [items[position] for position in positions], description, workers)

    return attempt_all(range(len(items))) if cache is None else cached(attempt_all, keys, cache)


def cached(
    compute: Callable[[Sequence[int]], Iterable[Result]], keys: Sequence[str], cache: ItemCache
) -> list[np.ndarray | Result]:
    """A result for each key. `compute` gets the positions of the new ones; its arrays are kept."""
    cache.path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(cache.path, timeout=120)) as store:
        store.executescript(_SCHEMA)
        _note_use(store, keys, cache.recipe)
        results: dict[str, np.ndarray | Result] = {}
        for key in keys:
            query = store.execute("SELECT array FROM results WHERE key = ?", [cache.recipe + key])
            if row := query.fetchone():
                results[key] = np.load(io.BytesIO(row[0]))
        new = list({key: at for at, key in enumerate(keys) if key not in results}.values())
        for start in range(0, len(new), _SAVE_EVERY):
            positions = new[start : start + _SAVE_EVERY]
            computed = dict(zip([keys[at] for at in positions], compute(positions), strict=True))
            results |= computed
            with store:
                for key, result in computed.items():
                    if isinstance(result, np.ndarray):
                        store.execute(_INSERT, [cache.recipe + key, _to_bytes(result)])
        _drop_unrecorded(store)
    return [results[key] for key in keys]


def _note_use(store: sqlite3.Connection, keys: Sequence[str], recipe: str) -> None:
    now_s = time.time()
    with store:
        store.executemany(
            "INSERT INTO uses VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET used_s = excluded.used_s",
            [(recipe + key, key, now_s) for key in keys],
        )
        store.executemany(
            """DELETE FROM uses WHERE key IN
            (SELECT key FROM uses WHERE item = ? ORDER BY used_s DESC LIMIT -1 OFFSET ?)""",
            [(key, _RECIPES_AN_ITEM) for key in keys],
        )
        store.execute("DELETE FROM uses WHERE used_s < ?", [now_s - _UNUSED_DAYS * 86_400])


def _drop_unrecorded(store: sqlite3.Connection) -> None:
    """A cache from volclass 0.2.0 has results of older code, and a file that cannot shrink."""
    if store.execute("PRAGMA auto_vacuum").fetchone() == (0,):
        store.executescript("DELETE FROM results WHERE key NOT IN (SELECT key FROM uses); VACUUM")


def _to_bytes(array: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()
