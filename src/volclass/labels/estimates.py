"""Each event's estimated score for each class, which a softmax turns into its label."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from volclass.labels.anova import Components, pooled_components, rater_offsets
from volclass.labels.icc import icc
from volclass.labels.panels import Panel, mean_of_rated

_LOWEST_SCORE = -1.0


@dataclass(frozen=True)
class Estimate:
    """Arrays by class and event."""

    scores: np.ndarray
    event_weight: np.ndarray
    """How far a score follows the event's mean rating."""
    batch_weight: np.ndarray
    """How far it follows the batch's mean rating."""


def paper_estimates(panels: Sequence[Panel]) -> list[Estimate]:
    """ρ·s̄, where ρ is max(0, ICC(2,k)), or 0 if that is undefined (Mitchinson et al. 2025)."""
    estimates = []
    for panel in panels:
        weights = np.fmax([[icc(scores).average] for scores in panel.scores], 0)
        means = np.nan_to_num(mean_of_rated(panel.scores, 2))
        zeros = np.zeros_like(means)
        estimates.append(Estimate(weights * means, weights + zeros, zeros))
    return estimates


def centred_estimates(panels: Sequence[Panel]) -> list[Estimate]:
    """Kelley's μ + λ·(s̄ − μ), with each class's variance components pooled over the batches."""
    by_class = zip(*(panel.scores for panel in panels), strict=True)
    components = [pooled_components(tables) for tables in by_class]
    estimates = []
    for panel in panels:
        scores, weights = np.stack(list(map(_kelley, panel.scores, components)), axis=1)
        overruled = _overrules_raters(panel.scores, scores)
        plain = mean_of_rated(panel.scores, 2)
        restored = overruled & ~np.isnan(plain)
        scores[restored], weights[restored] = plain[restored], 1
        _keep_unanimous_class(panel.scores, scores)
        estimates.append(Estimate(scores, weights, 1 - weights))
    return estimates


def _kelley(scores: np.ndarray, components: Components | None) -> np.ndarray:
    """The estimates and their λ, for one class's table of events by raters."""
    rated = ~np.isnan(scores)
    counts = rated.sum(axis=1)
    weights = (counts > 0).astype(float)
    if not rated.any():
        return np.array([np.full(len(scores), _LOWEST_SCORE), weights])
    if components and rated.any(axis=0).sum() > 1:
        scores = scores - rater_offsets(scores, components)
        if components.residual:
            weights = counts * components.event / (counts * components.event + components.residual)
    means = mean_of_rated(scores, 1)
    centre = np.nanmean(means)
    # Raters who move only the slider that they believe in leave a high mean for every class.
    unrated = min(centre, 0)
    return np.array([np.where(counts, centre + weights * (means - centre), unrated), weights])


def _unanimous_classes(scores: np.ndarray) -> np.ndarray:
    """By class and event: whether everyone who rated the event put the class at the top."""
    best = np.fmax.reduce(scores, axis=0)
    # A rater who moved some sliders down and left the rest alone has chosen nothing.
    chosen = (scores == best) & ((best >= 0) | ~np.isnan(scores).any(axis=0))
    return np.asarray((chosen | np.isnan(best)).all(axis=2))


def _overrules_raters(scores: np.ndarray, estimates: np.ndarray) -> np.ndarray:
    """By event: whether the top estimate is a class that all rejected, or beats all raters' own."""
    top = estimates == estimates.max(axis=0)
    unanimous = _unanimous_classes(scores)
    rejected = mean_of_rated(scores, 2) == _LOWEST_SCORE
    return np.asarray((top & ((unanimous.any(axis=0) & ~unanimous) | rejected)).any(axis=0))


def _keep_unanimous_class(scores: np.ndarray, estimates: np.ndarray) -> None:
    """With sliders left untouched, even a plain mean can pass the class that all raters chose."""
    unanimous = _unanimous_classes(scores)
    ceiling = np.where(unanimous, estimates, -np.inf).max(axis=0) - 1e-6
    np.minimum(estimates, ceiling, out=estimates, where=unanimous.any(axis=0) & ~unanimous)
