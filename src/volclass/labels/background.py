"""What raters said about themselves and about the plots."""

import re

import numpy as np
import pandas as pd

from volclass.labels.agreement import pooled_agreement
from volclass.labels.ratings import USEFULNESS_PREFIX, Ratings

_YEARS_EDGES = (0, 1, 5, 10, 20, np.inf)
_YEARS_NAMES = ("Under 1 year", "1-5 years", "5-10 years", "10-20 years", "20 years or more")
_MAX_GROUPS = 12


def experience_groups(ratings: Ratings) -> dict[str, Ratings]:
    """The ratings at each of the commonest levels of experience, the least experienced first.

    Bare numbers of years fall into the paper's groups; other answers are groups as they stand.
    """
    if "years_experience" not in ratings.table:
        return {}
    stated = ratings.table.groupby(["batch", "rater"])["years_experience"].transform("first")
    years = pd.to_numeric(stated.str.replace(",", "."), errors="coerce")
    binned = pd.cut(years, _YEARS_EDGES, right=False, labels=_YEARS_NAMES)
    levels = binned.astype(str).fillna(stated)
    commonest = levels.value_counts().index[:_MAX_GROUPS]
    ordered = sorted(
        commonest, key=lambda level: (list(map(int, re.findall(r"\d+", level))), level)
    )
    return {level: Ratings(ratings.table[levels == level]) for level in ordered}


def agreement_by_experience(ratings: Ratings) -> pd.DataFrame:
    """Pooled ICC(2,1) among raters of like experience, by level and class."""
    groups = experience_groups(ratings)
    return pd.DataFrame({level: pooled_agreement(group) for level, group in groups.items()}).T


def usefulness_scores(ratings: Ratings) -> pd.DataFrame:
    """One row per rater who scored the plots, and one column per plot."""
    columns = [name for name in ratings.table if name.startswith(USEFULNESS_PREFIX)]
    per_batch = ratings.table.groupby(["batch", "rater"], as_index=False)[columns].first()
    scores = per_batch.drop_duplicates(["rater", *columns])[columns]
    scores = scores.dropna(how="all").dropna(how="all", axis=1)
    return scores.rename(columns=lambda name: name.removeprefix(USEFULNESS_PREFIX))
