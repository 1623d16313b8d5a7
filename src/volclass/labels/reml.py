"""Restricted maximum likelihood for score = mean + event + rater + residual."""

from collections.abc import Callable

import numpy as np

from volclass.labels.anova import Components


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
