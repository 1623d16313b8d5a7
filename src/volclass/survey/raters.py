"""Raters, who are known only by a secret code, and the batch that each is given."""

import json
import random
import secrets
from collections.abc import Mapping
from typing import Any

from volclass.core.files import content_hash
from volclass.survey.store import Store, store_id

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
