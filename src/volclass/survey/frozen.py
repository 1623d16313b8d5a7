"""Batches as raters see them, and the raters, who are known only by a secret code."""

import json
import random
import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from volclass.core.files import content_hash
from volclass.core.items import ItemViews
from volclass.survey.store import Store, store_id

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
    return {
        row["view"] for row in store.execute("SELECT view FROM pictures WHERE item = ?", [item])
    }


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
