"""Folds that keep together whatever would leak across them, and leaks through a backbone."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import scale

from volclass.core.items import duplicate_groups
from volclass.learn.examples import Examples
from volclass.learn.settings import GroupedBy

MIN_GROUPS = 3
"""One each to train, validate and test."""

_DUPLICATE_DISTANCE = 0.2
_DUPLICATE_RATIO = 0.35
_NEIGHBOURS = 8
_PERIODS_PER_FOLD = 3
KNOWN_ITEMS = (
    "The backbone had learnt other pictures of the held-out items, so the scores flatter it. "
    "On new items, expect less."
)
KNOWN_SAMPLES = (
    "The backbone had learnt other items of the held-out samples. On a new sample, expect less."
)


def group_items(
    items: pd.DataFrame, measures: Sequence[pd.DataFrame], folds: int, overlap_s: float = 0
) -> tuple[pd.DataFrame, GroupedBy]:
    """`items` with a `duplicate_group`, a `sample`, and the `group` that is held out as a whole.

    Items are near duplicates if they are so in any one table of `measures`, each indexed by item.
    Events within `overlap_s` of each other share samples.
    """
    items = items.assign(sample=items.get("sample", ""))
    pairs = [near_duplicates(table.loc[items["item"]].to_numpy(float)) for table in measures]
    linked = duplicate_groups(items, np.concatenate(pairs))
    items["duplicate_group"] = items["item"].groupby(linked).transform("first")
    candidates: dict[GroupedBy, pd.Series] = {"sample": items["sample"]}
    if "time" in items:
        candidates["time"] = time_blocks(items["time"], folds * _PERIODS_PER_FOLD, overlap_s)
    for grouped_by, names in candidates.items():
        # A copy that was filed under another sample goes where its original is.
        groups = names.mask(names == "").groupby(linked).transform("first").fillna("unknown")
        if groups.nunique() >= MIN_GROUPS:
            return items.assign(group=groups), grouped_by
    return items.assign(group=items["duplicate_group"]), "item"


def near_duplicates(features: np.ndarray) -> np.ndarray:
    """Pairs of rows that are close, and far closer to each other than to their other neighbours."""
    if len(features) <= _NEIGHBOURS:
        return np.empty((0, 2), int)
    known = features[:, np.isfinite(features).any(axis=0)]
    points = np.nan_to_num(scale(known)) / np.sqrt(known.shape[1])
    distances, neighbours = NearestNeighbors(n_neighbors=_NEIGHBOURS).fit(points).kneighbors()
    close = distances <= np.minimum(_DUPLICATE_DISTANCE, _DUPLICATE_RATIO * distances[:, -1:])
    return np.column_stack([np.nonzero(close)[0], neighbours[close]])


def time_blocks(times: pd.Series, count: int, window_s: float = 0) -> pd.Series:
    """Names of `count` runs of consecutive events, since repeating earthquakes come in swarms.

    Events whose windows overlap share samples, so no border parts them.
    """
    block = ((times.rank(method="min") - 1) * count // len(times)).astype(int)
    chain = times.sort_values().diff().ge(pd.Timedelta(seconds=window_s)).cumsum()
    block = block.groupby(chain).transform("min")
    return "period " + (block + 1).astype(str).str.zfill(len(str(count)))


def assign_folds(labels: np.ndarray, groups: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Each item's fold. Groups stay whole, and class mixes are as alike as that allows."""
    names, codes = np.unique(groups, return_inverse=True)
    if len(names) <= count:
        return codes
    # The splitter refuses a count above the size of every class, and warns of any smaller class.
    count = max(2, min(count, np.unique(labels, return_counts=True)[1].max()))
    shuffled = np.random.default_rng(seed).permutation(len(names))[codes]
    folds = np.empty(len(labels), int)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        splits = StratifiedGroupKFold(count).split(labels, labels, shuffled)
        for fold, (_, rows) in enumerate(splits):
            folds[rows] = fold
    return np.unique(folds, return_inverse=True)[1]


def assign_roles(targets: np.ndarray, truth: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Name one fold `validation`, one `test` and the rest `train`, going by class counts alone.

    Training must keep as many classes as it can; then the held-out folds should have some of each.
    """

    def class_counts(labels: np.ndarray) -> pd.DataFrame:
        top = np.eye(labels.shape[1])[labels.argmax(axis=1)] * labels.any(axis=1, keepdims=True)
        return pd.DataFrame(top).groupby(folds).sum()

    to_learn, to_score = class_counts(targets), class_counts(truth)
    cover = np.log1p(to_score.clip(upper=20)).sum(axis=1)

    def merit(pair: tuple[int, ...]) -> tuple[float, ...]:
        left = to_learn.drop(list(pair)).sum()
        covers = cover[list(pair)]
        return covers.min() > 0, (left > 0).sum(), covers.min() + np.log1p(left).sum(), *covers

    validation, test = max(permutations(to_learn.index, 2), key=merit)
    return np.select([folds == validation, folds == test], ["validation", "test"], "train")


def identities(items: pd.DataFrame) -> pd.DataFrame:
    """Each item's hash, and the names that the user gave it."""
    return items.reindex(columns=["content", "sample", "item", "grain"], fill_value="").astype(str)


def scored_on_new(
    examples: Examples, seen: pd.DataFrame
) -> tuple[Examples, tuple[str, ...]] | None:
    """The examples with no truth for the `identities` that a backbone has `seen`, and any caveat.

    Where every held-out item is known, its new pictures are scored. Where not even those are
    new, there is nothing to score.
    """
    named = identities(examples.items)
    both = pd.concat([named, seen], ignore_index=True)
    # A picture that was taken again keeps its file's name.
    numbers = [duplicate_groups(table) for table in (both, both.assign(grain=both["item"]))]
    same_item = np.any([np.isin(n[: len(named)], n[len(named) :]) for n in numbers], axis=0)
    same_picture = named["content"].isin(seen["content"])
    for known, caveats in [(same_picture | same_item, ()), (same_picture, (KNOWN_ITEMS,))]:
        unknown = ~known.groupby(examples.items["duplicate_group"]).transform("any")
        truth = examples.truth.mul(unknown, axis=0)
        scored = truth.any(axis=1) & examples.items["role"].ne("train")
        if examples.items["role"][scored].nunique() == 2:
            familiar = (named["sample"].isin(seen["sample"]) & named["sample"].ne(""))[scored].any()
            return replace(examples, truth=truth), caveats or (KNOWN_SAMPLES,) * bool(familiar)
    return None
