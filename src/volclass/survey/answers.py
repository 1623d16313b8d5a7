"""Raters' answers: the changes that a browser may send, and the ratings table that they make.

Each field of a rater's has a revision, and a page says which one it showed when the change was
made. If the field has moved on since, the change is refused and the rater is asked.

An item's scores are one field: half from one device and half from another is nobody's judgement.
"""

import json
import re
import secrets
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from sqlite3 import Row
from typing import Annotated, Any

import pandas as pd
from pydantic import AfterValidator, Field
from starlette.exceptions import HTTPException

from volclass.core.settings import Settings
from volclass.labels.ratings_file import KEY_COLUMNS, USEFULNESS_PREFIX
from volclass.survey.database import Store

Saved = dict[str, dict[str, Any]]
"""The `value` and `revision` of each field, by its name."""
_REVISION = r"[0-9a-z]{1,32}\.[0-9]{1,9}"
MAX_COMMENT = 2000
MAX_LINE = 200
_MAX_YEARS = 80
NOTES = ("other_description", "comment")
BACKGROUND = ("role", "years_experience", "regions")
_SELECT = """
SELECT key, rater, items.batch, item, cluster, facts, scores, other_description, comment, moved_on
FROM answers JOIN items ON item = items.id
"""
_ANSWERS = """
SELECT batch, item AS event, rater, scores, selection, other_description, comment, profile,
    answered = size AS finished
FROM answers
    JOIN sittings USING (rater, batch)
    JOIN batches ON batch = batches.id
    JOIN raters ON rater = raters.id
WHERE scores != '{}' OR other_description != '' OR comment != ''
ORDER BY batch, item, rater
"""
_FILL = """
SELECT id AS batch, selection, size AS items,
    count(*) FILTER (WHERE answered = size) AS finished,
    count(*) FILTER (WHERE answered BETWEEN 1 AND size - 1) AS unfinished,
    coalesce(sum(answered), 0) AS answers
FROM batches LEFT JOIN sittings ON batch = id GROUP BY id
"""


class Edit(Settings):
    """A revision is `<page>.<count>`: a random name for one page load, and its count of changes."""

    revision: Annotated[str, Field(pattern=f"^{_REVISION}$")]
    seen: Annotated[list[Annotated[str, Field(pattern=f"^({_REVISION})?$")]], Field(max_length=50)]
    """What the page showed when the change was made, saved or still on its way."""

    def follows(self, stored: str) -> bool:
        """Whether it may replace `stored`. Sending it twice does no harm, nor sending it late.

        >>> edit = Edit(revision="b.2", seen=["a.1"])
        >>> [edit.follows(stored) for stored in ("a.1", "b.1", "b.2", "a.2", "b.3", "c.1")]
        [True, True, True, False, False, False]
        """
        page, _, count = stored.partition(".")
        known = (revision.partition(".") for revision in [self.revision, *self.seen])
        return not stored or any(page == name and int(count) <= int(n) for name, _, n in known)


def revise(
    store: Store, rater: int, fields: Collection[str], edits: Mapping[str, Edit]
) -> list[str]:
    """Give each of `fields` its new revision, unless any is stale. Returns the stale ones."""
    edited = (name for name in fields if name in edits)
    if stale := [name for name in edited if not edits[name].follows(_revision(store, rater, name))]:
        return stale
    for name in fields:
        revision = edits[name].revision if name in edits else f"{secrets.token_hex(8)}.0"
        store.execute("INSERT OR REPLACE INTO revisions VALUES (?, ?, ?)", [rater, name, revision])
    return []


def with_revisions(store: Store, rater: int, values: Mapping[str, object]) -> Saved:
    return {
        name: {"value": value, "revision": _revision(store, rater, name)}
        for name, value in values.items()
    }


def _revision(store: Store, rater: int, name: str) -> str:
    query = "SELECT revision FROM revisions WHERE rater = ? AND field = ?"
    return next((row["revision"] for row in store.execute(query, [rater, name])), "")


def _printable(text: str) -> str:
    """Without control characters, which no table or terminal should be given."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text).strip()


Line = Annotated[str, Field(max_length=MAX_LINE), AfterValidator(_printable)]


class Change(Settings):
    edits: dict[str, Edit] = Field(default_factory=dict)
    """By the field's name. A field without one is changed whatever its revision."""


class AnswerChange(Change):
    scores: dict[str, Annotated[float, Field(ge=-1, le=1)] | None] = Field(default_factory=dict)
    other_description: Line | None = None
    comment: Annotated[str, Field(max_length=MAX_COMMENT), AfterValidator(_printable)] | None = None
    moved_on: bool | None = None


class ProfileChange(Change):
    role: Line | None = None
    years_experience: Annotated[float, Field(ge=0, le=_MAX_YEARS)] | None = None
    regions: Annotated[list[Line], Field(max_length=100)] = Field(default_factory=list)
    usefulness: dict[str, Annotated[int, Field(ge=1, le=10)] | None] = Field(default_factory=dict)


class LabelsChange(Change):
    labels: dict[str, str | None]
    """A class for each answer's key; None takes a label back."""


def check_offered(chosen: Iterable[str], offered: Collection[str]) -> None:
    if gone := [name for name in chosen if name not in offered]:
        raise HTTPException(422, f"{gone[0][:60]} is no longer offered. Please reload the page.")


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


def answer_fields(key: str, answer: Answer | AnswerChange) -> dict[str, object]:
    """All of an answer's, or those that a change gives."""
    names = AnswerChange.model_fields.keys() - {"edits"}
    if isinstance(answer, AnswerChange):
        names &= answer.model_fields_set
    return {f"item-{key}/{name}": getattr(answer, name) for name in names}


def profile_fields(profile: Mapping[str, Any]) -> dict[str, object]:
    background = {f"profile/{name}": profile[name] for name in BACKGROUND if name in profile}
    plots = profile.get("usefulness", {})
    return background | {f"profile/usefulness/{plot}": score for plot, score in plots.items()}


def with_blanks(profile: Mapping[str, Any], plots: Iterable[str]) -> dict[str, Any]:
    """`profile`, with None for each question that it does not answer."""
    usefulness = dict.fromkeys(plots) | profile.get("usefulness", {})
    return dict.fromkeys(BACKGROUND) | dict(profile) | {"usefulness": usefulness}


def label_fields(labels: Mapping[str, str | None]) -> dict[str, object]:
    """The gallery's, from the label at each answer's key."""
    return {f"labels/{key}": label for key, label in labels.items()}


def questionnaire_ratings(store: Store, classes: Sequence[str]) -> pd.DataFrame:
    """A row for each answer; `event` is the store's number for the item."""
    rows = pd.read_sql(_ANSWERS, store)
    scores = pd.DataFrame(map(json.loads, rows["scores"]), columns=list(classes), dtype=float)
    profiles = pd.json_normalize(list(map(json.loads, rows["profile"])), sep="_")
    profiles = profiles.reindex(
        columns=[*BACKGROUND, *sorted(profiles.filter(like=USEFULNESS_PREFIX))]
    )
    profiles["regions"] = profiles["regions"].map("; ".join, na_action="ignore")
    keys = rows[list(KEY_COLUMNS)].assign(
        batch=_named("b", rows["batch"]), rater=_named("r", rows["rater"])
    )
    parts = [keys, scores, rows[["selection", *NOTES, "finished"]], profiles.convert_dtypes()]
    return pd.concat(parts, axis=1)


def quick_ratings(store: Store, classes: Sequence[str]) -> pd.DataFrame:
    """The chosen class is +1, and every other −1."""
    ratings = questionnaire_ratings(store, classes)[[*KEY_COLUMNS, *classes, "selection"]]
    return ratings.fillna(-1.0).assign(
        batch=ratings["batch"].str.replace("b", "q"), rater=ratings["rater"].str.replace("r", "a")
    )


def batch_fill(store: Store, prefix: str) -> pd.DataFrame:
    """How full each batch is. A rater has finished once every item has a score."""
    fill = pd.read_sql(_FILL, store)
    return fill.assign(batch=_named(prefix, fill["batch"]))


def _named(prefix: str, numbers: pd.Series) -> pd.Series:
    return prefix + numbers.astype(str)
