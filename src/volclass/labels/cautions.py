"""What a user should know about a study before trusting its labels."""

import pandas as pd

from volclass.core.cells import is_empty
from volclass.labels.ratings import Ratings
from volclass.labels.settings import METHOD, Method

_MANY_EMPTY = 0.3


def cautions(ratings: Ratings, method: Method = METHOD) -> list[str]:
    scored = ratings.scored
    if scored.empty:
        return ["There are no ratings yet."]
    scores, notes = scored[ratings.classes], []
    # A class that nobody rated has its own note, unless raters move one slider each.
    lone_sliders = scores.notna().sum(axis=1).eq(1).all() and len(ratings.classes) > 2
    empty = scores.loc[:, scores.notna().any() | lone_sliders].isna().mean(axis=None)
    # Raters who move only the slider that they believe in never use the lower half.
    upper_half = scores.min(axis=None) >= 0 and empty <= _MANY_EMPTY and ratings.form != "votes"
    if upper_half or scores.max(axis=None) <= 0:
        notes.append("Every score lies in one half of the scale. Check that the scale is right.")
    if unrated := list(scores.columns[scores.isna().all()]):
        notes.append(f"Nobody rated {', '.join(unrated)}.")
    if empty > _MANY_EMPTY:
        notes.append(
            f"{empty:.0%} of the scores are empty. The ICCs and the paper's labels take them as "
            "not rated. The weighted labels go by the sliders that each rater did move."
        )
    names = pd.Series(ratings.classes, dtype=str)
    if ratings.form == "votes" and (blank_like := list(names[is_empty(names)])):
        notes.append(
            f"The label {blank_like[0]} is read as a class. If it means not rated, empty its cells."
        )
    raters = scored.groupby(["batch", "event"]).size()
    if alone := int((raters == 1).sum()):
        notes.append(
            f"{alone:,} of {len(raters):,} events have one rater, "
            "so their labels are one person's opinion, with no measure of uncertainty."
        )
    if method == "paper" and (raters.groupby("batch").agg(["max", "size"]) == 1).any(axis=None):
        notes.append(
            "A batch with one rater or one event has no ICC, so the paper's method gives it "
            "uniform labels. The weighted method does not."
        )
    return notes
