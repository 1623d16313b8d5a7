"""The default soft labels: a mean of rescaled, weighted raters, as sure as left-out raters allow.

    label ∝ (Σ w·u / Σ w) ^ γ

u is an answer's support for a class, in its rater's own units; w is the rater's weight; and γ is
the study's sharpness. All three come from the ratings alone.
"""

from functools import partial

import numpy as np
import pandas as pd

from volclass.labels.pool import Pool, group_sums, ratio, softmax
from volclass.labels.ratings import Ratings
from volclass.labels.settings import TEMPERATURE
from volclass.labels.sharpness import UNFITTED, fit_sharpness
from volclass.labels.support import class_support, has_preference

# A rater's correlation starts from the typical one, which counts for this many answers.
_PRIOR_ANSWERS = 3
_WEIGHT_PASSES = 3
_LEAST_WEIGHT = 1e-3
_FAINT_SUPPORT = 0.1
_TINY = 1e-12


def weighted_pool(ratings: Ratings, temperature: float) -> Pool:
    events, raters = ratings.event_numbers, ratings.rater_numbers
    support = class_support(ratings)
    heard = has_preference(support)
    support = _rescaled(support * heard, raters, heard)
    shared = heard & (np.bincount(events, heard) > 1)[events]
    weights, sharpness = heard.astype(float), UNFITTED
    if shared.any():
        compared = support.compress(shared, axis=1)
        weights *= _rater_weights(compared, events[shared], raters[shared], raters.max() + 1)[
            raters
        ]
        # Numbered by name, so that the order of the file's rows does not decide the halves.
        named = pd.factorize(ratings.scored["rater"][shared], sort=True)[0]
        sharpness = fit_sharpness(compared, weights[shared], events[shared], named)
    return Pool(
        support, weights[None], partial(_sharpened, power=sharpness * TEMPERATURE / temperature)
    )


def _rescaled(support: np.ndarray, raters: np.ndarray, heard: np.ndarray) -> np.ndarray:
    """Every rater at the study's root mean square, so that the timid count as much as the bold."""
    if not heard.any():
        return support
    squares = np.square(support).sum(axis=0)
    typical = squares[heard].mean()
    own = (np.bincount(raters, squares) + typical) / (np.bincount(raters, heard) + 1)
    return np.asarray(support * np.sqrt(typical / own)[raters])


def _others(support: np.ndarray, events: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each answer, the weighted mean of the other answers to its event."""
    own = support * weights
    sums = group_sums(own, events).take(events, axis=1) - own
    return np.asarray(sums.clip(0) / (np.bincount(events, weights)[events] - weights))


def _rater_weights(
    support: np.ndarray, events: np.ndarray, raters: np.ndarray, count: int
) -> np.ndarray:
    """((1 + r) / 2)⁴, where r is the rater's correlation with the others' weighted mean.

    That is 1 for a perfect match, 0.06 for guessing and next to nothing for a reversed scale.
    Unlike r itself, it still tells the two good raters of three from a reversed one.
    """
    answers = np.bincount(raters, minlength=count)

    def deviations(values: np.ndarray) -> np.ndarray:
        """From the rater's mean for each class, since a liking for a class shows no skill."""
        means = ratio(group_sums(values, raters), np.bincount(raters))
        return np.asarray(values - means.take(raters, axis=1))

    def products(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return np.bincount(raters, np.einsum("ca,ca->a", one, other), count)

    own, weights = deviations(support), np.ones(count)
    own_squares = products(own, own)
    for _ in range(_WEIGHT_PASSES):
        others = deviations(_others(support, events, weights[raters]))
        squares = products(others, others)
        # If the others saw no difference between a rater's events, those events test nobody.
        evidence = answers * (squares > _TINY)
        if not evidence.any():
            break
        found = products(own, others) / np.sqrt(np.maximum(own_squares * squares, _TINY**2))
        typical = np.average(found, weights=evidence)
        shrunk = (evidence * found + _PRIOR_ANSWERS * typical) / (evidence + _PRIOR_ANSWERS)
        weights = np.maximum(((1 + shrunk) / 2) ** 4, _LEAST_WEIGHT)
    return weights


def _sharpened(means: np.ndarray, power: float) -> np.ndarray:
    """Support that is faint for every class is topped up evenly, or a trace would be certainty."""
    means = means + np.maximum(_FAINT_SUPPORT - means.sum(axis=0), 0) / len(means)
    with np.errstate(divide="ignore"):
        return softmax(np.log(means), 1 / power)
