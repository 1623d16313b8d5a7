"""One rater's answer to one item. A class that was not rated has no score at all."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from sqlite3 import Row

from volclass.survey.store import Store

_SELECT = """
SELECT key, rater, items.batch, item, cluster, facts, scores, other_description, comment, moved_on
FROM answers JOIN items ON item = items.id
"""


@dataclass(frozen=True)
class Answer:
    key: str
    """Random, and all that a page or URL ever tells of the item."""
    rater: int
    batch: int
    item: int
    cluster: int
    facts: Mapping[str, str]
    scores: Mapping[str, float]
    other_description: str
    comment: str
    moved_on: bool
    """The rater pressed Next on it, so the classes that it lacks were left out on purpose."""


def find_answer(store: Store, rater: int, key: str) -> Answer | None:
    """The answer at `key`, if it is this rater's."""
    query = store.execute(_SELECT + "WHERE key = ? AND rater = ?", [key, rater])
    return next(map(_answer, query), None)


def sitting_answers(store: Store, rater: int, batch: int) -> list[Answer]:
    where = "WHERE rater = ? AND answers.batch = ? ORDER BY answers.id"
    return list(map(_answer, store.execute(_SELECT + where, [rater, batch])))


def _answer(row: Row) -> Answer:
    decoded = {name: json.loads(row[name]) for name in ("facts", "scores")}
    decoded["moved_on"] = bool(row["moved_on"])
    return Answer(**dict(row) | decoded)


def update_answer(
    store: Store,
    answer: Answer,
    now_s: float,
    scores: Mapping[str, float | None],
    other_description: str | None = None,
    comment: str | None = None,
    moved_on: bool | None = None,
) -> None:
    """Change only what is given. A score of None is removed."""
    before = store.execute("SELECT scores FROM answers WHERE key = ?", [answer.key]).fetchone()
    old = json.loads(before["scores"])
    new = {name: score for name, score in (old | dict(scores)).items() if score is not None}
    store.execute(
        """UPDATE answers SET scores = ?, other_description = coalesce(?, other_description),
        comment = coalesce(?, comment), moved_on = coalesce(?, moved_on) WHERE key = ?""",
        [json.dumps(new), other_description, comment, moved_on, answer.key],
    )
    store.execute(
        "UPDATE sittings SET seen_s = ?, answered = answered + ? WHERE rater = ? AND batch = ?",
        [now_s, bool(new) - bool(old), answer.rater, answer.batch],
    )


def rated_classes(store: Store) -> set[str]:
    query = store.execute("SELECT DISTINCT score.key FROM answers, json_each(scores) AS score")
    return {row["key"] for row in query}
