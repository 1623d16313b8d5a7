"""A survey's one SQLite file: frozen batches, their pictures, the raters and who has which batch.

A rater is known only by a secret code. A sitting is one rater's turn at one batch.
"""

import json
import random
import secrets
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from volclass.core.files import content_hash, stored_version
from volclass.core.items import ItemViews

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
Selection = Literal["audit", "uncertain"]
ACTIVE_S = 600
# A rater at work counts as part of a finished one: a fifth at first, since most leave, and nearly
# a whole by the end. They have left once silent for ACTIVE_S, or for as long as it took someone
# else to do a whole batch, so that a rush of visitors leaves no false crowd behind. Among
# equals the newest round goes first, since it was added for what is needed now.
_NEEDIEST = """
WITH active(since_s) AS (
    SELECT max(:now_s - :active_s, coalesce(max(started_s), 0))
    FROM sittings JOIN batches ON batch = id WHERE answered = size
)
SELECT id FROM batches LEFT JOIN sittings ON batch = id
WHERE id NOT IN (SELECT batch FROM sittings WHERE rater = :rater)
GROUP BY id
ORDER BY total(CASE
    WHEN answered = size THEN 1
    WHEN seen_s >= (SELECT since_s FROM active) THEN 0.2 + 0.7 * answered / size
END), round DESC, total(answered), id
LIMIT 1
"""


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


@dataclass(frozen=True)
class FrozenItem:
    name: str
    content: str
    time_s: float | None
    views: ItemViews
    cluster: int = 0
    """Quick mode shows the items of one cluster together."""


def freeze(store: Store, batches: Iterable[Sequence[FrozenItem]], selection: Selection) -> None:
    """Add a round: all of its batches or, on any failure, none."""
    with store:
        (latest,) = store.execute("SELECT coalesce(max(round), 0) FROM batches").fetchone()
        for items in batches:
            batch = store.execute(
                "INSERT INTO batches VALUES (NULL, ?, ?, ?)", [selection, len(items), latest + 1]
            ).lastrowid
            for item in items:
                facts = json.dumps(dict(item.views.facts))
                number = store.execute(
                    "INSERT INTO items VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                    [batch, item.name, item.content, item.time_s, item.cluster, facts],
                ).lastrowid
                for view, png in item.views.pictures.items():
                    add_picture(store, number or 0, view, png)


def add_picture(store: Store, item: int, view: str, png: bytes) -> None:
    """Keep a view of an item, unless it has that view already."""
    store.execute("INSERT OR IGNORE INTO pictures VALUES (?, ?, ?)", [item, view, png])


def picture(store: Store, item: int, view: str) -> bytes | None:
    query = store.execute("SELECT png FROM pictures WHERE item = ? AND view = ?", [item, view])
    return next((row["png"] for row in query), None)


def views_of(store: Store, item: int) -> set[str]:
    query = store.execute("SELECT view FROM pictures WHERE item = ?", [item])
    return {row["view"] for row in query}


def batch_sizes(store: Store) -> dict[int, int]:
    return dict(store.execute("SELECT id, size FROM batches").fetchall())


def frozen_items(store: Store) -> pd.DataFrame:
    """`name, content, time_s`, indexed by the store's own number for each item."""
    query = "SELECT id, name, content, time_s FROM items"
    return pd.read_sql(query, store, index_col="id", dtype={"time_s": float})


def item_uses(store: Store) -> pd.DataFrame:
    """Each frozen item's `batch` and `selection`, if it is `scored` and if its batch is `begun`."""
    query = """
    SELECT items.id, batch, selection,
        items.id IN (SELECT item FROM answers WHERE scores != '{}') AS scored,
        batch IN (SELECT batch FROM sittings WHERE answered) AS begun
    FROM items JOIN batches ON batch = batches.id
    """
    return pd.read_sql(query, store, index_col="id", dtype={"scored": bool, "begun": bool})


def add_rater(store: Store, code: str) -> int:
    """Only the code's hash is kept, so that a copy of the store lets nobody act as a rater."""
    query = store.execute("INSERT INTO raters (code_hash) VALUES (?)", [_hash(code)])
    return query.lastrowid or 0


def find_rater(store: Store, code: str) -> int | None:
    query = store.execute("SELECT id FROM raters WHERE code_hash = ?", [_hash(code)])
    return next((row["id"] for row in query), None)


def rater_tag(store: Store, code: str) -> str:
    """Tells a browser whose unsent changes it holds, and leads to nobody's answers."""
    return _hash(store_id(store) + code)[:16]


def _hash(code: str) -> str:
    return content_hash(code.encode(errors="replace"))


def read_profile(store: Store, rater: int) -> dict[str, Any]:
    """A rater's background, and how useful they found each plot."""
    row = store.execute("SELECT profile FROM raters WHERE id = ?", [rater]).fetchone()
    return dict(json.loads(row["profile"]))


def update_profile(store: Store, rater: int, changes: Mapping[str, Any]) -> None:
    """Merge `changes` into the profile. None takes an answer back."""
    store.execute(
        "UPDATE raters SET profile = json_patch(profile, ?) WHERE id = ?",
        [json.dumps(changes), rater],
    )


def neediest_batch(store: Store, rater: int, now_s: float) -> int | None:
    """Of the batches that `rater` has not had, the one with the fewest finished raters in sight."""
    query = store.execute(_NEEDIEST, {"rater": rater, "now_s": now_s, "active_s": ACTIVE_S})
    return next((row["id"] for row in query), None)


def start_sitting(store: Store, rater: int, batch: int, now_s: float) -> None:
    """Give `rater` a blank answer for each item of `batch`.

    Each has an order of their own, so that those who stop early cover the whole batch.
    """
    store.execute("INSERT INTO sittings VALUES (?, ?, ?, ?, 0)", [rater, batch, now_s, now_s])
    items = [row["id"] for row in store.execute("SELECT id FROM items WHERE batch = ?", [batch])]
    store.executemany(
        "INSERT INTO answers (key, rater, batch, item) VALUES (?, ?, ?, ?)",
        [(secrets.token_hex(8), rater, batch, item) for item in random.sample(items, len(items))],
    )


def rater_batches(store: Store, rater: int) -> dict[int, int]:
    """How many items `rater` has scored in each batch that they were given, the latest last."""
    query = "SELECT batch, answered FROM sittings WHERE rater = ? ORDER BY rowid"
    return dict(store.execute(query, [rater]).fetchall())
