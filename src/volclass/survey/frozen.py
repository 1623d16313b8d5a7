"""Batches as raters see them. They are only ever added to, never changed."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from volclass.core.items import ItemViews
from volclass.survey.store import Store

Selection = Literal["audit", "uncertain"]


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
