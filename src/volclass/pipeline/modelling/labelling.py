"""Joining labels to a data set's items."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from volclass.core.errors import InputError
from volclass.core.labelled import match_names
from volclass.core.tables import read_table
from volclass.pipeline.project import Project
from volclass.pipeline.surveys.identity import reassigned_items

_COLUMN_NAMES = {"label", "unfamiliar", "warning", "item", "image", "event"}


@dataclass(frozen=True)
class Labels:
    """A column for each class, and a row for each item that has a label."""

    targets: pd.DataFrame
    truth: pd.DataFrame
    synthetic: bool
    notes: list[str]


def join_labels(project: Project, name: str, items: pd.DataFrame) -> Labels:
    """Experts' soft labels, else the item's own. Those asked for out of doubt only train."""
    own = _own_labels(items.set_index("item"))
    notes: list[str] = []
    studies, synthetic = [], project.set_is_synthetic(name)
    for study in (key for key, entry in project.params.ratings.items() if entry.rates == name):
        rated = _rated_items(project, study, list(items["item"]), notes)
        if not rated.empty:
            studies.append(rated)
            synthetic |= project.study_is_synthetic(study)
    if not studies:
        return _checked(Labels(own, own, synthetic, notes))
    own, *studies = _spelt_alike([own, *studies])
    rated = pd.concat(studies).fillna(0)
    if not own.empty and own.columns.intersection(rated.columns).empty:
        notes.append(f"The labels of {name} share no class with its ratings, so they are not used.")
        own = own.iloc[:0, :0]
    targets = _prefer(_pooled(rated), own)
    audited = rated[rated.index.get_level_values("selection") != "uncertain"]
    truth = _prefer(_pooled(audited), own).reindex_like(targets).fillna(0)
    return _checked(Labels(targets, truth, synthetic, notes))


def _own_labels(items: pd.DataFrame) -> pd.DataFrame:
    hard = pd.get_dummies(items.loc[items["label"] != "", "label"], dtype=float)
    shares = items.filter(regex="^share:").rename(columns=lambda c: c.removeprefix("share:"))
    shares = shares[shares.sum(axis=1) > 0].fillna(0)
    labels = _prefer(shares.div(shares.sum(axis=1), axis=0), hard)
    return labels.loc[:, labels.any()]


def _rated_items(project: Project, study: str, items: list[str], notes: list[str]) -> pd.DataFrame:
    """A study's soft labels, indexed by `item`, `raters` and `selection`."""
    folder = project.soft_labels_dir(study)
    soft = read_table(folder / "soft_labels.csv", {}, ["batch", "event"])
    details = read_table(folder / "details.csv", {}, ["raters", "selection"])
    events = soft.cells["event"]
    matched = pd.Series(match_names(list(events), items), events.index)
    if (stale := events.isin(reassigned_items(project, study))).any():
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
    classes = soft.cells.columns.drop(["batch", "event"])
    index = pd.MultiIndex.from_arrays(
        [matched, details.numbers("raters"), details.cells["selection"]],
        names=["item", "raters", "selection"],
    )
    labels = pd.DataFrame({name: soft.numbers(name) for name in classes}).set_axis(index)
    return labels[(matched.notna() & ~stale).to_numpy()].dropna(how="all")


def _pooled(rated: pd.DataFrame) -> pd.DataFrame:
    """An item that was rated more than once gets the mean, weighted by raters."""
    summed = rated.mul(rated.index.get_level_values("raters"), axis=0).groupby("item").sum()
    return summed.div(summed.sum(axis=1), axis=0)


def _prefer(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([first, second[~second.index.isin(first.index)]]).fillna(0).astype(float)


def _spelt_alike(tables: list[pd.DataFrame]) -> list[pd.DataFrame]:
    """`Free crystal` in a ratings file is the folder `free_crystal`."""

    def key(name: str) -> str:
        return name.casefold().replace("_", " ")

    spelling = {key(name): name for table in reversed(tables) for name in table.columns}
    return [table.rename(columns=lambda name: spelling[key(name)]) for table in tables]


def _checked(labels: Labels) -> Labels:
    if taken := _COLUMN_NAMES.intersection(np.asarray(labels.targets.columns)):
        raise InputError(f"A class cannot be named {min(taken)}, which is a column of the results.")
    return labels
