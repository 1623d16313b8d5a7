"""Batches of distinct items, each with the same quota of low, middle and high values."""

import logging

import numpy as np
import pandas as pd

from volclass.datasets.identity import distinct_items
from volclass.pipeline.folder import Project
from volclass.pipeline.records import Measurements, ProposedBatches

log = logging.getLogger(__name__)

STRATA = ("low", "middle", "high")
_FREQUENCY_INDEX = "frequency_index"


def stratified_batches(values: pd.Series, count: int, size: int, seed: int) -> pd.DataFrame:
    """Up to `count` full batches from `values`, which is indexed by item; else one short batch.

    Each stratum's share of the items is its share of a batch (3, 4 and 3 in 10), so that every
    item is equally likely to be drawn and the batches are a fair audit of the whole set.

    >>> stratified_batches(pd.Series(range(27)), 8, 10, seed=1).groupby("batch").size().to_dict()
    {'b1': 10, 'b2': 10}
    """
    random = np.random.default_rng(seed)
    size = max(1, min(size, len(values)))
    count = min(count, len(values) // size)
    outer = round(size / 3)
    edge = len(values) * outer // size
    ranked = values.sort_index().sort_values(kind="stable").index.to_numpy(copy=True)
    pools = np.split(ranked, [edge, len(ranked) - edge])
    quotas = (outer, size - 2 * outer, outer)
    drawn = np.hstack(
        [
            random.permutation(pool)[: count * quota].reshape(count, quota)
            for pool, quota in zip(pools, quotas, strict=True)
        ]
    )
    return pd.DataFrame(
        {
            "batch": np.repeat([f"b{number + 1}" for number in range(count)], size),
            "event": drawn.ravel(),
            "stratum": np.tile(np.repeat(STRATA, quotas), count),
        },
        dtype=str,
    )


def stratifier(features: pd.DataFrame) -> pd.Series:
    """What to stratify by, under its name: the frequency index, if most items have one.

    Otherwise it is the direction in which the features vary most.
    """
    if _FREQUENCY_INDEX in features and features[_FREQUENCY_INDEX].notna().mean() > 0.5:
        return features[_FREQUENCY_INDEX].dropna()
    if features.empty:
        return pd.Series(0.0, features.index, name="item")
    ranks = centred_ranks(features)
    direction = np.linalg.eigh(ranks.T @ ranks).eigenvectors[:, -1]
    direction *= np.sign(direction[np.abs(direction).argmax()])
    return pd.Series(ranks @ direction, features.index, name="the features' first component")


def centred_ranks(features: pd.DataFrame) -> np.ndarray:
    """Features on one scale, which no unit or outlier can sway. A missing value is average."""
    ranks = features.rank(pct=True)
    return (ranks - ranks.mean()).fillna(0).to_numpy(float)


def propose_batches(project: Project, name: str) -> None:
    """Propose stratified batches for raters. `volclass survey` freezes them, outside the graph."""
    wanted = project.params.batches
    measured = Measurements.of(project, name)
    items = distinct_items(measured.items)
    values = stratifier(measured.features.loc[items])
    batches = stratified_batches(values, wanted.count, wanted.size, project.params.seed)
    ProposedBatches.of(project, name).save(batches=batches)
    if batches.empty:
        log.info(f"{name}: no batches, since there are no usable items.")
        return
    count = batches["batch"].nunique()
    made = f"{count} {'batch' if count == 1 else 'batches'} of {len(batches) // count}"
    log.info(f"{name}: {made}, stratified by {values.name}.")
    if len(values) < len(items):
        log.warning(f"{len(items) - len(values)} items have no {values.name} and were not drawn.")
    if len(batches) < (needed := wanted.count * wanted.size):
        log.warning(
            f"{wanted.count} of {wanted.size} would take {needed} items; there are {len(values)}."
        )
