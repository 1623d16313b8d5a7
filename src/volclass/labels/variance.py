"""Each batch's variance between events, between raters and left over, by ANOVA or REML."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from volclass.core.errors import InputError
from volclass.labels.ratings import Ratings

_MAX_RATERS = 500
_MAX_CELLS = 30_000_000
_ROUNDING = 1e-11


@dataclass(frozen=True)
class Panel:
    """One batch and those who rated it, in the file's order."""

    batch: str
    raters: pd.Index
    scores: np.ndarray
    """By class, event and rater. NaN is not rated."""


def panels(ratings: Ratings, values: np.ndarray | None = None) -> Iterator[Panel]:
    """Of the scores, or of other `values` by class and answer."""
    scored = ratings.scored
    scores = scored[ratings.classes].to_numpy(float) if values is None else values.T
    event_ids, rater_ids = scored["event"].array, scored["rater"].array
    batches = scored["batch"]
    # Grouping and copying the ids would take longer than all the rest.
    only = len(batches) and batches.eq(batches.iloc[0]).all()
    parts = {batches.iloc[0]: slice(None)} if only else scored.groupby("batch", sort=False).indices
    for batch, rows in parts.items():
        event_codes, events = pd.factorize(event_ids[rows])
        rater_codes, raters = pd.factorize(rater_ids[rows])
        shape = scores.shape[1], len(events), len(raters)
        if len(raters) > _MAX_RATERS or np.prod(shape) > _MAX_CELLS:
            raise InputError(
                f"Batch {batch} has {len(events):,} events and {len(raters):,} raters. The limits "
                f"are {_MAX_RATERS:,} raters and {_MAX_CELLS:,} classes × events × raters. "
                "Split it with a batch column."
            )
        grid = np.full(shape, np.nan)
        grid[:, event_codes, rater_codes] = scores[rows].T
        yield Panel(str(batch), pd.Index(raters), grid)


def rated_part(scores: np.ndarray) -> np.ndarray:
    """A table of events by raters, less the rows and columns that hold no score."""
    rated = ~np.isnan(scores)
    return scores if rated.all() else scores[rated.any(axis=1)][:, rated.any(axis=0)]


def mean_of_rated(scores: np.ndarray, axis: int) -> np.ndarray:
    """The mean of the scores that are there, and NaN where none is."""
    with np.errstate(invalid="ignore"):
        return np.nansum(scores, axis) / (~np.isnan(scores)).sum(axis)


class Components(NamedTuple):
    """The variance of a score, by its source."""

    event: float
    rater: float
    residual: float


class Anova(NamedTuple):
    """Each factor's sum of squares is adjusted for the other (Henderson's method III).

    The expected `ss_event` is `df_event`·σ²residual + `weight_event`·σ²event, and likewise for
    raters. For a complete table these are the textbook sums of squares.
    """

    ss_event: float = 0
    ss_rater: float = 0
    ss_residual: float = 0
    df_event: float = 0
    df_rater: float = 0
    df_residual: float = 0
    weight_event: float = 0
    weight_rater: float = 0

    def components(self) -> Components:
        """Unbiased, and so sometimes negative. Needs `df_residual` above 0."""
        residual = self.ss_residual / self.df_residual
        return Components(
            (self.ss_event - self.df_event * residual) / self.weight_event,
            (self.ss_rater - self.df_rater * residual) / self.weight_rater,
            residual,
        )


def anova(scores: np.ndarray) -> Anova:
    """Of a table of events by raters, in which NaN is not rated."""
    scores = rated_part(scores)
    if not scores.size:
        return Anova()
    # A table of one value becomes exact zeros, where its mean would leave rounding errors.
    scores = scores - np.nanmin(scores)
    events, raters = scores.shape
    count = scores.size - np.count_nonzero(np.isnan(scores))
    sums, df_rater = _complete_sums(scores) if count == scores.size else _adjusted_sums(scores)
    sums[sums < _ROUNDING * sums.sum()] = 0
    df_residual = count - events - df_rater
    df_event = count - raters - df_residual
    return Anova._make([*sums, df_event, df_rater, df_residual, count - raters, count - events])


def pooled_components(tables: Iterable[np.ndarray]) -> Components | None:
    """Over all tables in which raters can be compared, none below 0. None if there is none."""
    usable = [analysis for analysis in map(anova, tables) if analysis.df_residual]
    if not usable:
        return None
    return Components(*np.maximum(Anova(*np.sum(usable, axis=0)).components(), 0))


def reml_components(scores: np.ndarray, start: Components) -> Components:
    """From every rating in a table of events by raters. `start.residual` must be above 0."""
    # Complete tables never come here, and the import takes longer than their whole analysis.
    from scipy.optimize import minimize

    profile = _profile(scores)
    # Searching over x, where a variance ratio is sinh²(x), needs no bounds and reaches 0.
    first = np.arcsinh(np.sqrt(np.maximum(np.array(start[:2]) / start.residual, 0.01)))
    best = minimize(
        lambda x: profile(*np.sinh(x) ** 2)[0],
        first,
        method="Nelder-Mead",
        options={"xatol": 1e-6, "fatol": 1e-6, "initial_simplex": first + 0.1 * np.eye(3, 2)},
    )
    event_ratio, rater_ratio = np.sinh(best.x.round(5)) ** 2
    residual = profile(event_ratio, rater_ratio)[1]
    return Components(event_ratio * residual, rater_ratio * residual, residual)


def _complete_sums(scores: np.ndarray) -> tuple[np.ndarray, int]:
    """The three sums of squares and the raters' degrees of freedom, when there is no gap."""
    events, raters = scores.shape
    centred = scores - scores.mean()
    # A product with ones is many times faster than `sum` along a short axis.
    ss_event = np.square(centred @ np.ones(raters)).sum() / raters
    ss_rater = np.square(np.ones(events) @ centred).sum() / events
    ss_residual = np.square(centred).sum() - ss_event - ss_rater
    return np.array([ss_event, ss_rater, ss_residual]), raters - 1


def _adjusted_sums(scores: np.ndarray) -> tuple[np.ndarray, int]:
    """The same from the raters' least-squares offsets, as many as the table can tell apart."""
    rated = (~np.isnan(scores)).astype(float)
    within_event = scores - mean_of_rated(scores, 1)[:, None]
    by_rater, shares = np.nansum(within_event, 0), rated / rated.sum(axis=1, keepdims=True)
    strengths, directions = np.linalg.eigh(np.diag(rated.sum(axis=0)) - rated.T @ shares)
    known = strengths > _ROUNDING * rated.sum()
    offsets = directions[:, known] @ (by_rater @ directions[:, known] / strengths[known])
    ss_rater = offsets @ by_rater
    ss_residual = np.nansum(within_event**2) - ss_rater
    ss_event = np.nansum((scores - mean_of_rated(scores, 0)) ** 2) - ss_residual
    return np.array([ss_event, ss_rater, ss_residual]), int(known.sum())


def _profile(scores: np.ndarray) -> Callable[[float, float], tuple[float, float]]:
    """The deviance and best residual variance, given the other two as ratios to it.

    Events are absorbed, so each call factorises one matrix over the raters, the mean and the
    scores. Events with equally many ratings share one term of that matrix.
    """
    rated = ~np.isnan(scores)
    values = np.where(rated, scores - np.nanmean(scores), 0)
    counts, raters = rated.sum(axis=1), scores.shape[1]
    within = values - rated * (values.sum(axis=1) / counts)[:, None]
    totals = np.column_stack([rated, counts, values.sum(axis=1)])
    sizes, events = np.unique(counts, return_counts=True)
    between = np.array([totals[counts == size].T @ totals[counts == size] / size for size in sizes])
    products = np.zeros((raters + 2, raters + 2))
    products[:raters, :raters] = np.diag(rated.sum(axis=0)) - between.sum(axis=0)[:raters, :raters]
    products[-1, :raters] = products[:raters, -1] = within.sum(axis=0)
    products[-1, -1] = (within**2).sum()
    is_rater = np.arange(raters + 2) < raters
    prior, df = np.diag(is_rater), counts.sum() - 1

    def profile(event_ratio: float, rater_ratio: float) -> tuple[float, float]:
        spread = 1 + event_ratio * sizes
        scale = np.where(is_rater, np.sqrt(rater_ratio), 1)
        system = (products + between.T @ (1 / spread)) * scale * scale[:, None] + prior
        pivots = np.linalg.cholesky(system).diagonal() ** 2
        deviance = events @ np.log(spread) + np.log(pivots[:-1]).sum() + df * np.log(pivots[-1])
        return deviance, pivots[-1] / df

    return profile
