"""Checked ratings, on the scale from -1 (no) to 1 (yes), and what to warn of in them."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

import numpy as np
import pandas as pd

from volclass.core.cells import is_empty
from volclass.core.errors import InputError
from volclass.core.labelled import class_key
from volclass.core.output import write_table
from volclass.core.tables import TableSource, source_name
from volclass.labels import ratings_file
from volclass.labels.ratings_file import KEY_COLUMNS, RatingsFile, read_ratings_file
from volclass.labels.settings import METHOD, Method

Form = Literal["two_sided", "one_sided", "votes"]
"""Sliders that rest in the middle, sliders with no negative end, or a choice of one class."""
COVERED = "families"
"""The batch and the rater of the rows that a family's label gives to its unlabelled members."""
_MANY_EMPTY = 0.3


@dataclass(frozen=True)
class Ratings:
    table: pd.DataFrame
    """One row per batch, event and rater, with a column for each class. NaN is not rated."""
    classes: list[str]
    form: Form = "two_sided"

    @cached_property
    def scored(self) -> pd.DataFrame:
        """The answers: the rows that have at least one score."""
        has_score = ~np.isnan(self.table[self.classes].to_numpy(float)).all(axis=1)
        return self.table if has_score.all() else self.table[has_score]

    @property
    def scores(self) -> np.ndarray:
        """By class and answer."""
        return np.ascontiguousarray(self.scored[self.classes].to_numpy(float).T)

    @cached_property
    def batch_numbers(self) -> np.ndarray:
        """Of each answer, counted from 0 in the file's order."""
        return pd.factorize(self.scored["batch"])[0]

    @cached_property
    def event_numbers(self) -> np.ndarray:
        return self._numbers("event")

    @cached_property
    def rater_numbers(self) -> np.ndarray:
        return self._numbers("rater")

    @cached_property
    def events(self) -> pd.DataFrame:
        """`batch`, `event` and how many `raters` scored it, in the order of `event_numbers`."""
        _, first, raters = np.unique(self.event_numbers, return_index=True, return_counts=True)
        ids = self.scored[["batch", "event"]].iloc[first]
        return ids.assign(raters=raters).reset_index(drop=True)

    @property
    def selections(self) -> np.ndarray:
        """How each of `events` was picked. One `uncertain` answer keeps it out of the audit."""
        doubted = np.bincount(self.event_numbers, self.scored["selection"] == "uncertain")
        return np.where(doubted > 0, "uncertain", "audit")

    def _numbers(self, column: str) -> np.ndarray:
        """Batch by batch, since ids may start again in each."""
        codes, ids = pd.factorize(self.scored[column])
        order = np.argsort(self.batch_numbers, kind="stable")
        numbers = np.empty(len(codes), int)
        numbers[order] = pd.factorize((self.batch_numbers * len(ids) + codes)[order])[0]
        return numbers

    def only(self, rows: pd.Series | np.ndarray) -> Self:
        """The rows that a mask picks out."""
        return replace(self, table=self.table[rows].reset_index(drop=True))

    @property
    def by_people(self) -> Self:
        """Without the `COVERED` rows, which train a model but are nobody's answers."""
        is_covered = self.table["rater"].eq(COVERED)
        return self.only(~is_covered) if is_covered.any() else self

    def without(self, raters: Collection[str]) -> Self:
        """These ratings less those of `raters`, each of whom must be in them."""
        known = set(self.table["rater"].unique())
        spelt = {name.casefold(): name for name in known}
        raters = [name if name in known else spelt.get(name.casefold(), name) for name in raters]
        if unknown := sorted(set(raters) - known):
            raise InputError(f"Cannot exclude {', '.join(unknown)}: no rater has that name.")
        return self.only(~self.table["rater"].isin(raters))

    def respelt(self, spellings: dict[str, str]) -> Self:
        """With the `spellings` of the classes, by `class_key`. New classes are added to those."""
        names = {name: spellings.setdefault(class_key(name), name) for name in self.classes}
        return replace(self, table=self.table.rename(columns=names), classes=[*names.values()])

    def save(self, path: Path) -> None:
        table = self.table.copy(deep=False)
        table.attrs = {"classes": self.classes, "form": self.form}
        write_table(table, path)

    @classmethod
    def load(cls, path: Path) -> Self:
        table = pd.read_parquet(path)
        # Version 0.2 did not store the classes.
        guessed = {"classes": list(filter(ratings_file.is_class_column, table))}
        saved, table.attrs = guessed | table.attrs, {}
        return cls(table, **saved)


def read_ratings(source: TableSource, scale: tuple[float, float] = (-1, 1)) -> Ratings:
    """Read and check ratings whose scores run from `scale[0]` to `scale[1]`."""
    _check_range(scale)
    ratings_file.check_keys(file := read_ratings_file(source, scale))
    ratings_file.check_scale(file, scale)
    return scaled_ratings(file, scale)


def read_study(sources: Sequence[TableSource], scale: tuple[float, float]) -> Ratings:
    """Several tables of ratings, as if they were the parts of one."""
    parts, spellings = [read_ratings(source, scale) for source in sources], dict[str, str]()
    if len(parts) == 1:
        return parts[0]
    if len({part.form for part in parts}) != 1:
        raise InputError("A study needs one or more tables, all of votes or all of scores.")
    table = pd.concat([part.respelt(spellings).table for part in parts], keys=range(len(parts)))
    table["rater"] = ratings_file.one_case(table["rater"], table["event"])
    classes, keys = list(spellings.values()), list(KEY_COLUMNS)
    if parts[0].form == "votes":
        # A vote is also against the classes that only the other tables have.
        classes, voted = sorted(classes), table[classes].notna().any(axis=1)
        table.loc[voted, classes] = table.loc[voted, classes].fillna(-1)
    answers = table.groupby(keys, sort=False, as_index=False)
    repeated = table[answers[classes].transform("count").gt(1).any(axis=1)]
    for (_, event, rater), rows in repeated.groupby(keys):
        names = " and ".join(str(source_name(sources[part])) for part, _ in rows.index)
        raise InputError(f"{names}: rater {rater} rated event {event} more than once.")
    return Ratings(answers.first(), classes, parts[0].form)


def rated_events(path: Path) -> list[str]:
    """The events that have a score, in the file's order. The scale does not matter."""
    cells = read_ratings_file(path).cells.dropna(subset=["event", "score"])
    return list(cells["event"].sort_index().unique())


def _check_range(scale: tuple[float, float]) -> None:
    low, high = scale
    if not (low < high and math.isfinite(high - low)):
        raise InputError(f"The scale {low:g},{high:g} must run from a low number to a high one.")


def scaled_ratings(file: RatingsFile, scale: tuple[float, float]) -> Ratings:
    """It checks no rule, since a project's are in its suite, and may have been relaxed.

    A score past an end of the scale counts as that end. Of repeated scores the last counts, and a
    row that does not say who rated what is left out.
    """
    low, high = scale
    answers = file.answers.groupby(list(KEY_COLUMNS), sort=False, as_index=False)
    classes, given = file.cells["class"].cat, file.cells["score"].to_numpy()
    rows = answers.ngroup()[file.cells.index].to_numpy()
    used = ~np.isnan(rows + given)
    scores = np.full((answers.ngroups, len(classes.categories)), np.nan)
    scores[rows[used].astype(int), classes.codes.to_numpy()[used]] = given[used]
    mapped = (scores - (low + high) / 2) / ((high - low) / 2)
    by_class = pd.DataFrame(mapped.clip(-1, 1), columns=classes.categories)
    form: Form = "votes" if file.has_votes else "one_sided" if low >= 0 else "two_sided"
    return Ratings(pd.concat([answers.first(), by_class], axis=1), list(by_class), form)


def cautions(ratings: Ratings, method: Method = METHOD) -> list[str]:
    """A sentence for each thing that may make the ratings or their labels mislead."""
    scored = (ratings := ratings.by_people).scored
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
    raters = ratings.events.set_index("batch")["raters"]
    if alone := int((raters == 1).sum()):
        notes.append(
            f"{alone:,} of {len(raters):,} items have one rater, "
            "so their labels are one person's opinion, with no measure of uncertainty."
        )
    if method == "paper" and (raters.groupby("batch").agg(["max", "size"]) == 1).any(axis=None):
        notes.append(
            "A batch with one rater or one item has no ICC, so the paper's method gives it "
            "uniform labels. The weighted method does not."
        )
    return notes
