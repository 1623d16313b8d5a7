"""Per-item results, kept by content and settings so that no item is measured twice."""

import io
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from volclass.core.errors import InputError
from volclass.core.parallel import Item, Result, spread

_SAVE_EVERY = 2000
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
        return spread(attempt, [items[position] for position in positions], description)

    return attempt_all(range(len(items))) if cache is None else cached(attempt_all, keys, cache)


def cached(
    compute: Callable[[Sequence[int]], Iterable[Result]], keys: Sequence[str], cache: ItemCache
) -> list[np.ndarray | Result]:
    """A result for each key. `compute` gets the positions of the new ones; its arrays are kept."""
    cache.path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(cache.path, timeout=120)) as store:
        store.execute("CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, array BLOB)")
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
    return [results[key] for key in keys]


def _to_bytes(array: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()
