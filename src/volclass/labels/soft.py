"""Soft labels by either method, and how much they owe to who happened to rate them."""

import math
from functools import partial
from typing import get_args

import numpy as np
import pandas as pd

from volclass.core.errors import InputError
from volclass.labels.icc import TAILS, icc, resample_counts
from volclass.labels.ratings import Ratings
from volclass.labels.settings import METHOD, REMOVED_METHOD, TEMPERATURE, Method
from volclass.labels.variance import panels
from volclass.labels.weighted import Pool, ratio, softmax, weighted_pool

_SCORES_AT_ONCE = 2_000_000


def soft_labels(
    ratings: Ratings, method: Method = METHOD, temperature: float = TEMPERATURE
) -> pd.DataFrame:
    """`batch`, `event` and a probability per class, for each event that has a score."""
    if ratings.scored.empty:
        return pd.DataFrame(columns=["batch", "event", *ratings.classes])
    return _label_table(ratings, _pool(ratings, method, temperature))


def plain_labels(ratings: Ratings) -> pd.DataFrame:
    """softmax(s̄ / T), with an empty score as the lowest. Nothing is fitted across events."""
    scores = np.nan_to_num(ratings.scores, nan=-1)
    probabilities = partial(softmax, temperature=TEMPERATURE)
    return _label_table(ratings, Pool(scores, np.ones_like(scores[:1]), probabilities))


def label_details(
    ratings: Ratings, method: Method, temperature: float, draws: int, seed: int
) -> pd.DataFrame:
    """A row for each of `soft_labels`, with its uncertainty from resampling the batch's raters.

    `stability` is the share of draws that keep the top class, and `<class>_low` and `_high` span
    the middle 95% of them. One rater gives nothing to resample: those cells are NaN.
    """
    names = ["stability", *(f"{name}_{end}" for name in ratings.classes for end in ("low", "high"))]
    events = ratings.events.assign(selection=ratings.selections)
    events["single_rater"] = events["raters"].eq(1).astype(int)
    spread = np.full((len(events), len(names)), np.nan)
    if (shared := events["raters"].to_numpy() > 1).any():
        pool, rng = _pool(ratings, method, temperature), np.random.default_rng(seed)
        weights = np.broadcast_to(pool.weights, pool.values.shape)
        batches = zip(panels(ratings, pool.values * weights), panels(ratings, weights), strict=True)
        parts = [
            _spread(pool, sums.scores, sizes.scores, resample_counts(len(sums.raters), draws, rng))
            for sums, sizes in batches
        ]
        spread[shared] = np.hstack(parts).T[shared]
    return pd.concat([events, pd.DataFrame(spread, columns=names)], axis=1)


def _label_table(ratings: Ratings, pool: Pool) -> pd.DataFrame:
    by_class = pd.DataFrame(pool.labels(ratings.event_numbers).T, columns=ratings.classes)
    return pd.concat([ratings.events[["batch", "event"]], by_class], axis=1)


def _pool(ratings: Ratings, method: str, temperature: float) -> Pool:
    if not 0 < temperature < math.inf:
        raise InputError(f"The temperature is {temperature:g}. It must be above 0.")
    if method == REMOVED_METHOD:
        raise InputError(
            f"The {method} method was removed. Leave the method out to get {METHOD}, which "
            "replaces it. In a project, run `volclass init --update`."
        )
    if method not in get_args(Method):
        raise InputError(f"The method is {method!r}. It must be {' or '.join(get_args(Method))}.")
    return (_paper_pool if method == "paper" else weighted_pool)(ratings, temperature)


def _paper_pool(ratings: Ratings, temperature: float) -> Pool:
    """softmax(ρ·s̄ / T). ρ is max(0, ICC(2,k)) of the batch and class, or 0 if that is undefined."""
    iccs = [[icc(scores).average for scores in panel.scores] for panel in panels(ratings)]
    reliability = np.fmax(iccs, 0).T[:, ratings.batch_numbers]
    scores = ratings.scores
    probabilities = partial(softmax, temperature=temperature)
    return Pool(reliability * np.nan_to_num(scores), 1.0 - np.isnan(scores), probabilities)


def _spread(pool: Pool, sums: np.ndarray, weights: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """By event: the stability, then the ends of each class's interval. Nothing is refitted.

    `sums` and `weights` are by class, event and rater, and `counts` by draw and rater.
    """
    step = max(1, _SCORES_AT_ONCE // (len(sums) * len(counts)))
    parts = []
    for start in range(0, sums.shape[1], step):
        total, weight = (np.nan_to_num(grid[:, start : start + step]) for grid in (sums, weights))
        means = ratio(total.sum(axis=2), weight.sum(axis=2))[..., None]
        drawn_weight = weight @ counts.T
        # A draw that has none of an event's raters leaves its mean alone.
        drawn = np.where(drawn_weight > 0, ratio(total @ counts.T, drawn_weight), means)
        same_top = drawn.argmax(axis=0) == means.argmax(axis=0)
        ends = np.quantile(pool.probabilities(drawn), TAILS, axis=2).swapaxes(0, 1)
        parts.append(np.vstack([same_top.mean(axis=1), *ends]))
    return np.hstack(parts)
