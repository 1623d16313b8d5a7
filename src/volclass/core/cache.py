"""Per-item results, kept by content and settings so that no item is measured twice."""

import io
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from volclass.core.errors import InputError
from volclass.core.parallel import map_items

Item = TypeVar("Item")

_SAVE_EVERY = 2000


@dataclass(frozen=True)
class ItemCache:
    """One kind of result. `recipe` stands for the code and settings that made it."""

    path: Path
    recipe: str


def measure_items(
    measure: Callable[[Item], np.ndarray],
    items: Sequence[Item],
    description: str,
    keys: Sequence[str] = (),
    cache: ItemCache | None = None,
) -> list[np.ndarray | InputError]:
    """`measure` of each item, or the `InputError` that it raised, so that the rest go on.

    With a `cache`, `keys` gives each item's content hash.
    """

    def attempt(item: Item) -> np.ndarray | InputError:
        try:
            return measure(item)
        except InputError as error:
            return error.with_traceback(None)

    if cache is None:
        return map_items(attempt, items, description)
    cache.path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(cache.path, timeout=120)) as store:
        store.execute("CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, array BLOB)")
        results: dict[str, np.ndarray | InputError] = {}
        for key in keys:
            query = store.execute("SELECT array FROM results WHERE key = ?", [cache.recipe + key])
            if row := query.fetchone():
                results[key] = np.load(io.BytesIO(row[0]))
        new = [(key, item) for key, item in zip(keys, items, strict=True) if key not in results]
        for start in range(0, len(new), _SAVE_EVERY):
            new_keys, new_items = zip(*new[start : start + _SAVE_EVERY], strict=True)
            measured = dict(zip(new_keys, map_items(attempt, new_items, description), strict=True))
            results |= measured
            with store:
                store.executemany(
                    "INSERT OR REPLACE INTO results VALUES (?, ?)",
                    [
                        (cache.recipe + key, _to_bytes(result))
                        for key, result in measured.items()
                        if isinstance(result, np.ndarray)
                    ],
                )
    return [results[key] for key in keys]


def _to_bytes(array: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()
