"""One label for a family of repeating earthquakes."""

from collections.abc import Sequence

import pandas as pd

from volclass.labels.ratings import COVERED
from volclass.labels.ratings_file import KEY_COLUMNS

# A swarm of thousands must not outweigh all else that a model learns.
_MOST_COVERED = 30


def families_of(items: pd.DataFrame) -> pd.Series:
    """The family of each item that has one."""
    families = items.get("family", pd.Series(dtype=str))
    return families[families.fillna("") != ""]


def still_to_label(items: pd.DataFrame, labelled: pd.Index, wanted: pd.Index) -> pd.Index:
    """The `wanted`, less those whose family has a label or an earlier member among them."""
    family = families_of(items).reindex([*labelled, *wanted.difference(labelled, sort=False)])
    return wanted[~wanted.isin(family.index[family.notna() & family.duplicated()])]


def covered_ratings(
    ratings: pd.DataFrame, items: pd.DataFrame, classes: Sequence[str]
) -> pd.DataFrame:
    """Rows for unlabelled members of each family whose labels in the gallery all agree.

    They are spread over its life. Like doubtful items, they train a model and never score it.
    """
    families, rows = families_of(items), []
    unlabelled = families[~families.index.isin(ratings["event"])]
    members = unlabelled[items["label"][unlabelled.index].eq("")].groupby(unlabelled).groups
    for family, given in ratings.groupby(ratings["event"].map(families)):
        if family in members and len(scores := given[list(classes)].drop_duplicates()) == 1:
            chosen = members[family][:: -(-len(members[family]) // _MOST_COVERED)]
            rows += [(COVERED, item, COVERED, *scores.iloc[0], "uncertain") for item in chosen]
    return pd.DataFrame(rows, columns=[*KEY_COLUMNS, *classes, "selection"])
