"""Whether a challenger should replace the champion."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import pandas as pd

from volclass.core.labelled import misspellings
from volclass.datasets.identity import SAME_EVENT_S
from volclass.learn.held_out import HeldOut, present_f1, selection_scores
from volclass.models.card import Card, ModelFolder

_FEWEST_SHARED = 10
"""Items that a comparison needs."""
_MOST_RELABELLED = 0.1
# A class with fewer items can vanish, or change hands, with one correction.
_ESTABLISHED_CLASS = 5
_RARE_CLASS = 9


@dataclass(frozen=True)
class Contender:
    card: Card
    held_out: HeldOut
    version: int = 0
    shortfall: float = 0
    """How far its macro-F1 lay below the best earlier champion's when it was promoted."""

    @classmethod
    def load(cls, folder: Path, version: int = 0, shortfall: float = 0) -> "Contender":
        model = ModelFolder(folder)
        return cls(model.card, model.held_out(), version, shortfall)


@dataclass(frozen=True)
class Verdict:
    outcome: Literal["promoted", "refused", "held"]
    """A held model may be the better one, but only a person can tell."""
    reason: str
    shortfall: float = 0
    scores: dict[str, float] = field(default_factory=dict)
    """Its macro-F1 and the last champion's, on the items that they share."""


def ranking(rivals: Sequence[Contender]) -> dict[int, float]:
    """Macro-F1 on the folds that choose the model, by the rival's place, the best first.

    Scores compare only within a data set, so these are of the first real one, else of the first.
    """
    leading = min(rivals, key=lambda rival: rival.card.synthetic).card.data_set
    places = [at for at, rival in enumerate(rivals) if rival.card.data_set == leading]
    scores = selection_scores([rivals[at].held_out for at in places])
    ranked = sorted(zip(places, scores, strict=True), key=lambda pair: pair[1], reverse=True)
    return {at: f1 for at, (f1, _) in ranked}


def judge(challenger: Contender, champions: Sequence[Contender], tolerance: float) -> Verdict:
    """Compare the challenger with the last champion and those before it, the latest first."""
    last, *earlier = champions
    if challenger.card.synthetic != last.card.synthetic:
        outcome: Literal["promoted", "refused"] = "promoted" if last.card.synthetic else "refused"
        return Verdict(outcome, "a model of real data goes before a synthetic one")
    shared = _shared_items(challenger, last)
    if doubt := _relabelling(shared) or _changed_classes(challenger.card, last.card):
        return Verdict("held", doubt)
    if not (latest := _compare(shared, challenger, last)):
        return Verdict(
            "held",
            f"it cannot be compared with version {last.version}, which takes {_FEWEST_SHARED} "
            "items that both held out, of two classes that both know",
        )
    found = [_compare(_shared_items(challenger, old), challenger, old) for old in earlier]
    # An early champion's luck on a handful of items must not bar every later model.
    direct = [paired for paired in found if paired and 2 * paired.items >= latest.items]
    best = max([latest, *direct], key=lambda paired: paired.shortfall)
    shortfall, reason = best.shortfall, str(latest) if best is latest else f"{latest}, and {best}"
    if last.shortfall + latest.shortfall > max(shortfall, 0):
        shortfall = last.shortfall + latest.shortfall
        if last.shortfall:
            reason += f"; version {last.version} was {last.shortfall:.3f} below an earlier champion"
    passed = round(shortfall, 9) <= tolerance
    scores = {
        "paired_macro_f1": latest.challenger_f1,
        "paired_champion_macro_f1": latest.champion_f1,
        "paired_items": latest.items,
    }
    return Verdict("promoted" if passed else "refused", reason, max(shortfall, 0), scores)


@dataclass(frozen=True)
class _Paired:
    version: int
    items: int
    challenger_f1: float
    champion_f1: float

    @property
    def shortfall(self) -> float:
        return self.champion_f1 - self.challenger_f1

    def __str__(self) -> str:
        return (
            f"macro-F1 is {self.challenger_f1:.3f} against version {self.version}'s "
            f"{self.champion_f1:.3f} on {self.items} held-out items"
        )


def _shared_items(new: Contender, old: Contender) -> pd.DataFrame:
    """The challenger's held-out rows that the champion has too, with `old_truth, old_label`."""
    rows, old_rows = (of.held_out.widest().top_classes() for of in (new, old))

    def place_by(column: str) -> pd.Series:
        first = old_rows[column].drop_duplicates()
        return rows[column].map(pd.Series(first.index, first))

    places = place_by("content")
    if "time" in rows and "time" in old_rows:
        # An event that is cut again, by another window or version, has other samples.
        namesakes = place_by("item")
        apart = rows["time"] - old_rows["time"].reindex(namesakes).set_axis(rows.index)
        places = places.fillna(namesakes.where(apart.dt.total_seconds().abs() <= SAME_EVENT_S))
    then = old_rows[["truth", "label"]].add_prefix("old_")
    return rows.assign(place=places).dropna(subset="place").join(then, on="place")


def _compare(shared: pd.DataFrame, new: Contender, old: Contender) -> _Paired | None:
    """Against today's labels, in the classes that both know, without today's test fold."""
    known = shared["truth"].isin(set(new.card.classes) & set(old.card.classes))
    rows = shared[known & shared["role"].ne("test")]
    if (items := rows["duplicate_group"].nunique()) < _FEWEST_SHARED or rows["truth"].nunique() < 2:
        return None
    scores = (
        present_f1(rows["truth"], rows[of], rows["duplicate_group"])
        for of in ("label", "old_label")
    )
    return _Paired(old.version, items, *scores)


def _relabelling(shared: pd.DataFrame) -> str:
    """Scores against labels that have gone wrong would favour the model that learnt them."""
    items = shared.drop_duplicates("duplicate_group")
    changed = items["truth"] != items["old_truth"]
    if changed.sum() > max(_MOST_RELABELLED * len(items), 2):
        return f"{changed.sum()} of {len(items)} labels differ from those that the champion learnt"
    for name, of_class in changed.groupby(items["old_truth"]):
        if len(of_class) >= _ESTABLISHED_CLASS and of_class.mean() > 0.5:
            return f"{of_class.sum()} of the {len(of_class)} items of {name} have another label now"
    return ""


def _changed_classes(new: Card, old: Card) -> str:
    for name, count in old.class_items.items():
        if count >= _ESTABLISHED_CLASS and not new.class_items.get(name):
            return f"it has no item of {name}, of which the champion learnt {count}"
    for name, meant in misspellings(new.class_items, rare=_RARE_CLASS).items():
        if name not in old.classes:
            return f"its new class {name} may be a misspelling of {meant}"
    return ""
