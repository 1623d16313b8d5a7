"""The one SQLite file that holds frozen batches, their pictures and the answers."""

import asyncio
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from volclass.core.files import stored_version

Store = sqlite3.Connection
_VERSION_1 = """
CREATE TABLE IF NOT EXISTS store AS SELECT lower(hex(randomblob(6))) AS id;
CREATE TABLE IF NOT EXISTS batches (
    id INTEGER PRIMARY KEY,
    selection TEXT NOT NULL,
    size INTEGER NOT NULL
);
CREATE TABLE IF NOT EXISTS items (
    id INTEGER PRIMARY KEY,
    batch INTEGER NOT NULL REFERENCES batches,
    name TEXT NOT NULL,  -- Its id in the data set, when it was frozen.
    content TEXT NOT NULL,
    time_s REAL,
    cluster INTEGER NOT NULL,
    facts TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS pictures (
    item INTEGER NOT NULL REFERENCES items,
    view TEXT NOT NULL,
    png BLOB NOT NULL,
    PRIMARY KEY (item, view)
);
CREATE TABLE IF NOT EXISTS raters (
    id INTEGER PRIMARY KEY,
    code_hash TEXT NOT NULL UNIQUE,
    profile TEXT NOT NULL DEFAULT '{}'
);
CREATE TABLE IF NOT EXISTS sittings (
    rater INTEGER NOT NULL REFERENCES raters,
    batch INTEGER NOT NULL REFERENCES batches,
    started_s REAL NOT NULL,
    seen_s REAL NOT NULL,
    answered INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (rater, batch)
);
CREATE TABLE IF NOT EXISTS answers (
    id INTEGER PRIMARY KEY,  -- Also the order in which the rater sees them.
    key TEXT NOT NULL UNIQUE,
    rater INTEGER NOT NULL REFERENCES raters,
    batch INTEGER NOT NULL REFERENCES batches,
    item INTEGER NOT NULL REFERENCES items,
    scores TEXT NOT NULL DEFAULT '{}',
    other_description TEXT NOT NULL DEFAULT '',
    comment TEXT NOT NULL DEFAULT '',
    UNIQUE (rater, batch, item)
);
"""
_VERSION_2 = """
CREATE TABLE revisions (
    rater INTEGER NOT NULL REFERENCES raters,
    field TEXT NOT NULL,
    revision TEXT NOT NULL,
    PRIMARY KEY (rater, field)
) WITHOUT ROWID;
ALTER TABLE batches ADD COLUMN round INTEGER NOT NULL DEFAULT 0;
-- Version 1 kept no rounds, but one must have begun wherever the selection changes.
UPDATE batches SET round = 1 + (
    SELECT count(*) FROM batches AS this JOIN batches AS previous ON previous.id = this.id - 1
    WHERE this.id <= batches.id AND this.selection != previous.selection
);
ALTER TABLE answers ADD COLUMN moved_on INTEGER NOT NULL DEFAULT 0;
-- Whoever answered a later question had moved on from this one.
UPDATE answers SET moved_on = 1 WHERE scores != '{}' AND (
    EXISTS (
        SELECT * FROM answers AS later WHERE later.rater = answers.rater
        AND later.id > answers.id AND later.scores != '{}'
    )
    OR (SELECT json_extract(profile, '$.usefulness') FROM raters WHERE id = rater) IS NOT NULL
    AND (SELECT answered = size FROM sittings JOIN batches ON sittings.batch = batches.id
        WHERE sittings.rater = answers.rater AND sittings.batch = answers.batch)
)
"""
_VERSIONS = (_VERSION_1, _VERSION_2)
SCHEMA_VERSION = len(_VERSIONS)
Result = TypeVar("Result")


def open_store(path: Path) -> Store:
    """Open, create or upgrade it. A commit returns only once it is on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    store = sqlite3.connect(path, timeout=30, isolation_level="IMMEDIATE", check_same_thread=False)
    store.row_factory = sqlite3.Row
    version = stored_version(store, path, SCHEMA_VERSION)
    store.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON")
    if version < SCHEMA_VERSION:
        _upgrade(store, path)
    return store


def _upgrade(store: Store, path: Path) -> None:
    """All or nothing. The version is read again under the lock, in case another got there first."""
    with store:
        store.execute("BEGIN IMMEDIATE")
        for script in _VERSIONS[stored_version(store, path, SCHEMA_VERSION) :]:
            for statement in script.split(";"):
                store.execute(statement)
        store.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")


def store_id(store: Store) -> str:
    """Tells this store's cookies and exports from those of any other."""
    return str(store.execute("SELECT id FROM store").fetchone()[0])


class GroupCommit:
    """Waiting for the disk once per answer would cap the server at a few hundred a second."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._waiting: list[tuple[Callable[[], Any], asyncio.Future[Any]]] = []

    async def write(self, change: Callable[[], Result]) -> Result:
        """Return what `change` does, once it is safe on the disk; raise if it is not."""
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._commit)
        done: asyncio.Future[Result] = loop.create_future()
        self._waiting.append((change, done))
        return await asyncio.shield(done)

    def _commit(self) -> None:
        group, self._waiting = self._waiting, []
        try:
            with self._store:
                results = [change() for change, _ in group]
        except Exception as error:
            for _, done in group:
                done.set_exception(error)
        else:
            for (_, done), result in zip(group, results, strict=True):
                done.set_result(result)
