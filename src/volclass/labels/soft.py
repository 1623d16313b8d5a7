"""Soft labels, and how much they owe to who happened to rate them."""

import math
from collections.abc import Iterator
from typing import get_args

import numpy as np
import pandas as pd

from volclass.core.errors import InputError
from volclass.labels.bootstrap import resample_counts
from volclass.labels.estimates import Estimate, centred_estimates, paper_estimates
from volclass.labels.icc import TAILS
from volclass.labels.panels import Panel, event_table, panels
from volclass.labels.ratings import Ratings
from volclass.labels.settings import TEMPERATURE, Method

_SCORES_AT_ONCE = 2_000_000


def soft_labels(
    ratings: Ratings, method: Method = "centred", temperature: float = TEMPERATURE
) -> pd.DataFrame:
    """`batch`, `event` and a probability per class, for each event that has a score."""
    if not 0 < temperature < math.inf:
        raise InputError(f"The temperature is {temperature:g}. It must be above 0.")
    tables = []
    for panel, estimate in _estimates(ratings, method):
        probabilities = softmax(estimate.scores, temperature)
        tables.append(event_table(panel, dict(zip(ratings.classes, probabilities, strict=True))))
    return _joined(tables, ratings.classes)


def label_details(
    ratings: Ratings, method: Method, temperature: float, draws: int, seed: int
) -> pd.DataFrame:
    """A row for each of `soft_labels`, with its uncertainty from resampling the batch's raters.

    `stability` is the share of draws that keep the top class, and `<class>_low` and `_high` span
    the middle 95% of them. One rater gives nothing to resample: those cells are NaN.
    """
    rng = np.random.default_rng(seed)
    limits = [f"{name}_{end}" for name in ratings.classes for end in ("low", "high")]
    names = ["raters", "single_rater", "stability", *limits]
    tables = []
    for panel, estimate in _estimates(ratings, method):
        raters = (~np.isnan(panel.scores)).any(axis=0).sum(axis=1)
        counts = resample_counts(len(panel.raters), draws if raters.max() > 1 else 1, rng)
        spread = np.where(raters > 1, _spread(panel.scores, estimate, counts, temperature), np.nan)
        columns = dict(zip(names, [raters, (raters == 1).astype(int), *spread], strict=True))
        tables.append(event_table(panel, columns))
    details = _joined(tables, names)
    # `uncertain` sorts after `audit`: one such row keeps an event out of the audit.
    selection = ratings.table.groupby(["batch", "event"])["selection"].max()
    details.insert(3, "selection", selection[pd.MultiIndex.from_frame(details.iloc[:, :2])].array)
    return details


def softmax(scores: np.ndarray, temperature: float) -> np.ndarray:
    """Over the first axis."""
    odds = np.exp((scores - scores.max(axis=0)) / temperature)
    return np.asarray(odds / odds.sum(axis=0))


def _estimates(ratings: Ratings, method: Method) -> Iterator[tuple[Panel, Estimate]]:
    if method not in get_args(Method):
        raise InputError(f"The method is {method!r}. It must be {' or '.join(get_args(Method))}.")
    batches = list(panels(ratings))
    estimate = paper_estimates if method == "paper" else centred_estimates
    return zip(batches, estimate(batches), strict=True)


def _spread(
    scores: np.ndarray, estimate: Estimate, counts: np.ndarray, temperature: float
) -> np.ndarray:
    """By event: the stability, then each class's two limits. The weights stay as estimated."""
    classes, events, _ = scores.shape
    rated = ~np.isnan(scores)
    batch_shift = _mean_shift(np.nansum(scores, 1, keepdims=True), rated.sum(1)[:, None], counts)
    step = max(1, _SCORES_AT_ONCE // (classes * len(counts)))
    parts = []
    for part in (slice(start, start + step) for start in range(0, events, step)):
        event_shift = _mean_shift(np.nan_to_num(scores[:, part]), rated[:, part], counts)
        drawn = (
            estimate.scores[:, part, None]
            + estimate.event_weight[:, part, None] * event_shift
            + estimate.batch_weight[:, part, None] * batch_shift
        )
        same_top = drawn.argmax(axis=0) == estimate.scores[:, part, None].argmax(axis=0)
        limits = np.quantile(softmax(drawn, temperature), TAILS, axis=2).swapaxes(0, 1)
        parts.append(np.vstack([same_top.mean(axis=1), *limits]))
    return np.hstack(parts)


def _mean_shift(sums: np.ndarray, sizes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """How a mean over raters (the last axis) moves in each draw; 0 if none of them is drawn."""
    with np.errstate(invalid="ignore"):
        mean = sums.sum(axis=2, keepdims=True) / sizes.sum(axis=2, keepdims=True)
        return np.asarray(np.nan_to_num(sums @ counts.T / (sizes @ counts.T) - mean))


def _joined(tables: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    if not tables:
        return pd.DataFrame(columns=["batch", "event", *columns])
    return pd.concat(tables, ignore_index=True)
