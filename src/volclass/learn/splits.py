"""Folds that keep together whatever would leak across them."""

import warnings
from itertools import permutations

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import scale

MIN_GROUPS = 3
"""One each to train, validate and test."""

_TWIN_DISTANCE = 0.2
_TWIN_RATIO = 0.35
_CROWD = 8


def link_items(*keys: pd.Series, pairs: np.ndarray | None = None) -> np.ndarray:
    """A number for each item, shared by all that any equal key or any of `pairs` connects.

    >>> link_items(pd.Series(["a", "a", "", ""]), pd.Series(["x", "y", "y", "z"])).tolist()
    [0, 0, 0, 1]
    """
    rows = np.arange(len(keys[0]))
    edges = [np.empty((0, 2), int) if pairs is None else pairs]
    for key in keys:
        first = pd.Series(rows).groupby(key.to_numpy()).transform("first").to_numpy()
        edges.append(np.column_stack([rows, first])[key.to_numpy() != ""])
    links = np.concatenate(edges)
    graph = coo_array((np.ones(len(links)), links.T), shape=(len(rows), len(rows)))
    return np.asarray(connected_components(graph, directed=False)[1])


def near_duplicates(features: np.ndarray) -> np.ndarray:
    """Pairs of rows that are close, and far closer to each other than to the crowd about them."""
    if len(features) <= _CROWD:
        return np.empty((0, 2), int)
    known = features[:, np.isfinite(features).any(axis=0)]
    points = np.nan_to_num(scale(known)) / np.sqrt(known.shape[1])
    distances, neighbours = NearestNeighbors(n_neighbors=_CROWD).fit(points).kneighbors()
    close = distances <= np.minimum(_TWIN_DISTANCE, _TWIN_RATIO * distances[:, -1:])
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
