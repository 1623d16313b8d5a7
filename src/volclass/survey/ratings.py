"""A store's answers as the ratings table that the pipeline reads."""

import json
from collections.abc import Collection, Sequence
from typing import TypeVar

import pandas as pd

from volclass.core.tables import heading_key
from volclass.labels.ratings_file import KEY_COLUMNS, RESERVED_COLUMNS, USEFULNESS_PREFIX
from volclass.survey.store import Store

NOTES = ("other_description", "comment")
BACKGROUND = ("role", "years_experience", "regions")

Names = TypeVar("Names", bound=Collection[str])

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


def check_class_names(names: Names) -> Names:
    """A class is a column of the ratings file, so it cannot be named like another column."""
    taken = set(map(heading_key, [*KEY_COLUMNS, *RESERVED_COLUMNS]))
    for name in names:
        if heading_key(name) in taken or name.lower().startswith(USEFULNESS_PREFIX):
            raise ValueError(f"the class {name} is named like another column of the ratings")
        taken.add(heading_key(name))
    return names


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
