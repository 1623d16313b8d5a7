"""What was found in each hour of an archive, kept so that only new data is analysed."""

import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from volclass.seismic.detection.hours import EVENT, MINUTES, SPAN, Hour

_SCHEMA = """
CREATE TABLE IF NOT EXISTS hours (
    hour INTEGER PRIMARY KEY, recipe TEXT, stamp INTEGER, content INTEGER,
    events BLOB, minutes BLOB, spans BLOB, finds BLOB
);
CREATE TABLE IF NOT EXISTS members (event INTEGER PRIMARY KEY, recipe TEXT, family TEXT);
"""


class Known(NamedTuple):
    stamp: int
    """Of the sizes and dates of the files that the hour was read from."""
    content: int
    """Of its samples."""


class Store:
    """Whatever was made by another `recipe`, which stands for code and settings, is dropped."""

    def __init__(self, database: sqlite3.Connection, recipe: str) -> None:
        self._database, self._recipe = database, recipe
        database.executescript(_SCHEMA)
        with database:
            for table in ("hours", "members"):
                database.execute(f"DELETE FROM {table} WHERE recipe != ?", [recipe])

    def known(self) -> dict[int, Known]:
        rows = self._database.execute("SELECT hour, stamp, content FROM hours")
        return {hour: Known(*marks) for hour, *marks in rows}

    def forget(self, hours: Iterable[int]) -> None:
        self._write("DELETE FROM hours WHERE hour = ?", [(hour,) for hour in hours])

    def keep(self, results: Iterable[tuple[int, Known, Hour | None]]) -> None:
        """None stands for an hour whose samples have not changed."""
        new, same = [], []
        for hour, marks, found in results:
            if found is None:
                same.append((marks.stamp, hour))
            else:
                new.append((hour, self._recipe, *marks, *(table.tobytes() for table in found)))
        self._write("INSERT OR REPLACE INTO hours VALUES (?, ?, ?, ?, ?, ?, ?, NULL)", new)
        self._write("UPDATE hours SET stamp = ? WHERE hour = ?", same)

    def everything(self) -> Hour:
        parts = zip(Hour._fields, (EVENT, MINUTES, SPAN), strict=True)
        return Hour(*(self._column(name, dtype) for name, dtype in parts))

    def unsearched(self) -> list[int]:
        """The hours with data that no templates have been run over."""
        query = "SELECT hour FROM hours WHERE finds IS NULL AND length(spans) ORDER BY hour"
        return [hour for (hour,) in self._database.execute(query)]

    def keep_finds(self, results: Iterable[tuple[int, np.ndarray]]) -> None:
        rows = [(finds.tobytes(), hour) for hour, finds in results]
        self._write("UPDATE hours SET finds = ? WHERE hour = ?", rows)

    def finds(self) -> np.ndarray:
        return self._column("finds", EVENT)

    def families(self, events: np.ndarray) -> list[str | None]:
        """Each event's family, "" if it had none, and None if it is new or was measured anew."""
        known = dict(self._database.execute("SELECT event, family FROM members"))
        return list(map(known.get, _keys(events)))

    def keep_families(self, events: np.ndarray, families: Iterable[str]) -> None:
        rows = [(k, self._recipe, name) for k, name in zip(_keys(events), families, strict=True)]
        self._write("INSERT OR REPLACE INTO members VALUES (?, ?, ?)", rows)

    def _column(self, name: str, dtype: np.dtype) -> np.ndarray:
        content = bytearray()
        for (blob,) in self._database.execute(f"SELECT {name} FROM hours ORDER BY hour"):
            content += blob or b""
        return np.frombuffer(content, dtype)

    def _write(self, statement: str, rows: list) -> None:
        with self._database:
            self._database.executemany(statement, rows)


@contextmanager
def open_store(path: Path | None = None, recipe: str = "") -> Iterator[Store]:
    """Without a `path`, SQLite makes a temporary file."""
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path or "", timeout=120)) as database:
        yield Store(database, recipe)


def _keys(events: np.ndarray) -> list[int]:
    """An event keeps its key as long as its onset, stations and rough length stay the same."""
    parts = events["time_s"].round(1), events["channels"], events["duration_s"].clip(max=8).round()
    return [
        (int(time_s) << 28) + zlib.crc32(f"{time_s}{channels[:2]}{length_s}".encode()) % 2**28
        for time_s, channels, length_s in zip(*(part.tolist() for part in parts), strict=True)
    ]
