"""One label for a family of repeating earthquakes."""

from collections.abc import Sequence

import pandas as pd

from volclass.core.verdicts import family_labels, leading_classes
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
    given = ratings.set_index("event")[list(classes)]
    labels = family_labels(leading_classes(given), families := families_of(items))
    labels = labels[~labels.index.isin(given.index) & items["label"][labels.index].eq("")]
    rows = []
    for _, members in labels.groupby(families):
        scores = [1.0 if name == members.iloc[0] else -1.0 for name in classes]
        chosen = members.index[:: -(-len(members) // _MOST_COVERED)]
        rows += [(COVERED, item, COVERED, *scores, "uncertain") for item in chosen]
    return pd.DataFrame(rows, columns=[*KEY_COLUMNS, *classes, "selection"])
