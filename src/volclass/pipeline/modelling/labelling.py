"""Joining labels to a data set's items."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from volclass.core.errors import InputError
from volclass.core.labelled import match_names
from volclass.labels.ratings import Ratings
from volclass.pipeline.modelling.label_sources import LabelSources, RatedItems
from volclass.pipeline.project import Project
from volclass.pipeline.surveys.identity import reassigned_items

_COLUMN_NAMES = {"label", "unfamiliar", "warning", "item", "image", "event"}


@dataclass(frozen=True)
class Labels:
    sources: LabelSources
    synthetic: bool
    notes: list[str]

    @property
    def truth(self) -> pd.DataFrame:
        """By item and class, from all the ratings."""
        return self.sources.labels(self.sources.items)[1]


def join_labels(project: Project, name: str, items: pd.DataFrame) -> Labels:
    """The items' own labels, and the ratings of every study of them."""
    own = _own_labels(items.set_index("item"))
    notes: list[str] = []
    studies, synthetic = [], project.set_is_synthetic(name)
    for study in (key for key, entry in project.params.ratings.items() if entry.rates == name):
        ratings = Ratings.load(project.soft_labels_dir(study) / "ratings.parquet")
        rated = match_ratings(project, study, ratings, list(items["item"]), notes)
        if rated.items:
            studies.append(rated)
            synthetic |= project.study_is_synthetic(study)
    if studies:
        own, studies = _spelt_alike(own, studies)
        own = _usable_beside(own, studies, name, notes)
    settings = project.params.soft_labels
    sources = LabelSources(own, studies, settings.method, settings.temperature)
    if taken := _COLUMN_NAMES.intersection(sources.classes):
        raise InputError(f"A class cannot be named {min(taken)}, which is a column of the results.")
    return Labels(sources, synthetic, notes)


def _own_labels(items: pd.DataFrame) -> pd.DataFrame:
    hard = pd.get_dummies(items.loc[items["label"] != "", "label"], dtype=float)
    shares = items.filter(regex="^share:").rename(columns=lambda c: c.removeprefix("share:"))
    shares = shares[shares.sum(axis=1) > 0].fillna(0)
    labels = _prefer(shares.div(shares.sum(axis=1), axis=0), hard)
    return labels.loc[:, labels.any()]


def _prefer(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([first, second[~second.index.isin(first.index)]]).fillna(0).astype(float)


def match_ratings(
    project: Project, study: str, ratings: Ratings, items: Sequence[str], notes: list[str]
) -> RatedItems:
    """The answers that are about one of `items`, less what raters said of themselves."""
    answers = ratings.scored[["batch", "event", "rater", "selection", *ratings.classes]]
    events = answers["event"].drop_duplicates()
    matched = pd.Series(match_names(list(events), items), events, dtype=str)
    if (stale := matched.index.isin(reassigned_items(project, study))).any():
        notes.append(
            f"{stale.sum()} ids that {study} rates now mean other items, and are left out. "
            "Run `volclass survey export` again."
        )
    if matched.isna().all():
        notes.append(f"The ratings of {study} match no item, so they train nothing.")
    elif matched.isna().any():
        notes.append(
            f"{matched.isna().sum()} of {len(events)} labels of {study} match no usable item."
        )
    matched = matched[~stale].dropna()
    kept = replace(ratings, table=answers).only(answers["event"].isin(matched.index))
    return RatedItems(kept, matched.to_dict())


def _spelt_alike(
    own: pd.DataFrame, studies: Sequence[RatedItems]
) -> tuple[pd.DataFrame, list[RatedItems]]:
    """`Free crystal` in a ratings file is the folder `free_crystal`."""
    spellings: dict[str, str] = {}

    def respelt(names: Iterable[str]) -> dict[str, str]:
        return {n: spellings.setdefault(n.casefold().replace("_", " "), n) for n in names}

    def renamed(ratings: Ratings) -> Ratings:
        return replace(ratings, table=ratings.table.rename(columns=respelt(ratings.classes)))

    own = own.rename(columns=respelt(own.columns))
    return own, [replace(study, ratings=renamed(study.ratings)) for study in studies]


def _usable_beside(
    own: pd.DataFrame, studies: Sequence[RatedItems], name: str, notes: list[str]
) -> pd.DataFrame:
    rated = {label for study in studies for label in study.ratings.classes}
    if not own.empty and rated.isdisjoint(own.columns):
        notes.append(f"The labels of {name} share no class with its ratings, so they are not used.")
        return own.iloc[:0, :0]
    ours, theirs = sorted(set(own.columns) - rated), sorted(rated - set(own.columns))
    if ours and theirs:
        notes.append(
            f"Only the labels of {name} have {', '.join(ours)}, and only its ratings have "
            f"{', '.join(theirs)}. Each is learnt as a class of its own; where two mean the same, "
            "give them one name."
        )
    return own
