"""Two-way analysis of variance of events by raters, with or without missing cells."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from volclass.labels.panels import mean_of_rated, rated_part

_ROUNDING = 1e-11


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
    within_event = scores - mean_of_rated(scores, 1)[:, None]
    offsets, df_rater = _fit_offsets(within_event)
    ss_rater = offsets @ np.nansum(within_event, 0)
    ss_residual = np.nansum(within_event**2) - ss_rater
    ss_event = np.nansum((scores - mean_of_rated(scores, 0)) ** 2) - ss_residual
    return np.array([ss_event, ss_rater, ss_residual]), df_rater


def pooled_components(tables: Iterable[np.ndarray]) -> Components | None:
    """Over all tables in which raters can be compared, none below 0. None if there is none."""
    usable = [analysis for analysis in map(anova, tables) if analysis.df_residual]
    if not usable:
        return None
    return Components(*np.maximum(Anova(*np.sum(usable, axis=0)).components(), 0))


def _fit_offsets(within_event: np.ndarray) -> tuple[np.ndarray, int]:
    """Least-squares offsets that sum to 0, and how many of them the table can tell apart."""
    rated = (~np.isnan(within_event)).astype(float)
    shares = rated / np.maximum(rated.sum(axis=1, keepdims=True), 1)
    strengths, directions = np.linalg.eigh(np.diag(rated.sum(axis=0)) - rated.T @ shares)
    known = strengths > _ROUNDING * rated.sum()
    along = np.nansum(within_event, 0) @ directions[:, known] / strengths[known]
    return directions[:, known] @ along, int(known.sum())
