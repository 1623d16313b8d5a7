"""What a user should know about a study before trusting its labels."""

from volclass.labels.ratings import Ratings
from volclass.labels.settings import Method

_MANY_EMPTY = 0.3


def cautions(ratings: Ratings, method: Method = "centred") -> list[str]:
    scored = ratings.scored
    if scored.empty:
        return ["There are no ratings yet."]
    scores, notes = scored[ratings.classes], []
    if scores.min(axis=None) >= 0 or scores.max(axis=None) <= 0:
        notes.append("Every score lies in one half of the scale. Check that the scale is right.")
    if unrated := list(scores.columns[scores.isna().all()]):
        notes.append(f"Nobody rated {', '.join(unrated)}.")
    if (empty := scores.drop(columns=unrated).isna().mean(axis=None)) > _MANY_EMPTY:
        notes.append(
            f"{empty:.0%} of the scores are empty, and count as not rated. If raters left a class "
            "empty to mean no, put the scale's lowest score there."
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
            "uniform labels. The centred method does not."
        )
    return notes
