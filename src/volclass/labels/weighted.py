"""The default soft labels: a weighted mean of scaled raters, with a fitted sharpness.

label ∝ (Σ w·u / Σ w) ^ γ

u is an answer's support for a class, in its rater's own units; w is the rater's weight; and γ is
the study's sharpness. All three come from the ratings alone.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from volclass.labels.ratings import Ratings
from volclass.labels.settings import TEMPERATURE

_UNFITTED = 2.0
"""The sharpness where no event has two raters. It also starts every fit, as three events."""
_PRIOR_EVENTS = 3
_SHARPEST = 8.0
# A small study is halved in several ways, since one way would be a matter of luck.
_ANSWERS_WANTED, _MOST_HALVINGS = 20_000, 30
_TINY = 1e-12
# A rater's correlation starts from the typical one, which counts for this many answers.
_PRIOR_ANSWERS = 3
_WEIGHT_PASSES = 3
_LEAST_WEIGHT = 1e-3
_FAINT_SUPPORT = 0.1


@dataclass(frozen=True)
class Pool:
    """Arrays by class and answer, in the order of `Ratings.scored`."""

    values: np.ndarray
    weights: np.ndarray
    probabilities: Callable[[np.ndarray], np.ndarray]
    """Labels from mean values, with classes on the first axis."""

    def labels(self, events: np.ndarray) -> np.ndarray:
        """By class and event, given the number of each answer's event."""
        sums = group_sums(self.values * self.weights, events)
        return self.probabilities(ratio(sums, group_sums(self.weights, events)))


def weighted_pool(ratings: Ratings, temperature: float) -> Pool:
    events, raters = ratings.event_numbers, ratings.rater_numbers
    support = _class_support(ratings)
    # An answer that does not tell the classes apart is an abstention.
    heard = np.ptp(support, axis=0) > 1e-9
    support = _rescaled(support * heard, raters, heard)
    shared = heard & (np.bincount(events, heard) > 1)[events]
    weights, sharpness = heard.astype(float), _UNFITTED
    if shared.any():
        compared = support.compress(shared, axis=1)
        by_rater = _rater_weights(compared, events[shared], raters[shared], raters.max() + 1)
        weights *= by_rater[raters]
        # Numbered by name, so that the order of the file's rows does not decide the halves.
        named = pd.factorize(ratings.scored["rater"][shared], sort=True)[0]
        sharpness = _fit_sharpness(compared, weights[shared], events[shared], named)
    power = sharpness * TEMPERATURE / temperature
    return Pool(support, weights[None], partial(_sharpened, power=power))


def group_sums(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each row's sums over the columns that `groups` gives the same number.

    >>> group_sums(np.array([[1, 2, 4]]), np.array([0, 1, 0])).tolist()
    [[5.0, 2.0]]
    """
    return np.stack([np.bincount(groups, row) for row in values])


def ratio(sums: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The means, and 0 where nothing has weight."""
    return sums / np.where(weights > 0, weights, np.inf)


def softmax(scores: np.ndarray, temperature: float) -> np.ndarray:
    """Over the first axis. Importing SciPy's would slow `volclass labels soft` by a fifth."""
    odds = np.exp((scores - scores.max(axis=0)) / temperature)
    return odds / odds.sum(axis=0)


def top_shares(support: np.ndarray) -> np.ndarray:
    """A vote for the highest class, on the first axis. A tie splits it.

    >>> top_shares(np.array([0.9, 0.2, 0.9])).tolist()
    [0.5, 0.0, 0.5]
    """
    top = support >= support.max(axis=0) - 1e-9
    return top / top.sum(axis=0)


def _class_support(ratings: Ratings) -> np.ndarray:
    """By class and answer. Untouched sliders share what the highest score leaves short of 1.

    So one slider at the top is a vote for its class, and one at the bottom a vote for the rest.
    """
    support = ((ratings.scores + 1) / 2).clip(0, 1)
    untouched = np.isnan(support)
    if not untouched.any():
        return support
    batches = ratings.batch_numbers
    # Where raters score several classes, one that nobody in the batch scored was not on offer.
    offered = (group_sums(~untouched, batches) > 0)[:, batches] | ((~untouched).sum(axis=0) == 1)
    sharing, highest = untouched & offered, np.nanmax(support, axis=0)
    if ratings.form == "one_sided":
        # These sliders rest at the bottom, so beside one that was moved up they say no.
        sharing &= highest < _TINY
    share = (1 - highest) / np.maximum(sharing.sum(axis=0), 1)
    return np.where(untouched, sharing * share, support)


def _rescaled(support: np.ndarray, raters: np.ndarray, heard: np.ndarray) -> np.ndarray:
    """Every rater at the study's root mean square, so that the timid count as much as the bold."""
    if not heard.any():
        return support
    squares = np.square(support).sum(axis=0)
    typical = squares[heard].mean()
    own = (np.bincount(raters, squares) + typical) / (np.bincount(raters, heard) + 1)
    return support * np.sqrt(typical / own)[raters]


def _others(support: np.ndarray, events: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each answer, the weighted mean of the other answers to its event."""
    own = support * weights
    sums = group_sums(own, events).take(events, axis=1) - own
    return sums.clip(0) / (np.bincount(events, weights)[events] - weights)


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
        return values - means.take(raters, axis=1)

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


def _fit_sharpness(
    support: np.ndarray, weights: np.ndarray, events: np.ndarray, raters: np.ndarray
) -> float:
    """The power at which half a panel's label is as sure as the other half bears out.

    That is, its top probability averages how often the other half puts the same class first.
    It is never below 1, so that no label is less sure than the ratings themselves.
    `support` is by class and answer, and each of the answers' `events` has two or more of them.
    """
    if (np.count_nonzero(support, axis=0) == 1).all():
        return 1.0  # Shares of votes are left as they are.
    events = np.unique(events, return_inverse=True)[1]
    rng = np.random.default_rng(0)
    halvings = np.clip(_ANSWERS_WANTED // len(events), 1, _MOST_HALVINGS)
    queues = (rng.permutation(raters.max() + 1)[raters] for _ in range(halvings))
    weighted = np.vstack([support * weights, weights])
    sums = np.hstack([group_sums(weighted, _halves(events, queue)) for queue in queues])
    means = sums[:-1] / sums[-1]
    # A half that holds only a guesser says little about the other.
    pairs = sums[-1].reshape(-1, 2)
    trust = pairs.min(axis=1) / pairs.sum(axis=1)
    tops = top_shares(means)
    agreed = np.average((tops[:, ::2] * tops[:, 1::2]).sum(axis=0), weights=trust)
    logs = np.log(np.maximum(means / means.max(axis=0), _TINY))

    def confidence(power: float) -> float:
        return float(np.average(1 / np.exp(power * logs).sum(axis=0), weights=trust.repeat(2)))

    wanted = np.average([agreed, confidence(_UNFITTED)], weights=[events.max() + 1, _PRIOR_EVENTS])
    # By bisection, since importing SciPy would take longer than most studies' labels do.
    low, high = 1.0, _SHARPEST
    while high - low > 0.01:
        middle = (low + high) / 2
        low, high = (middle, high) if confidence(middle) < wanted else (low, middle)
    return low


def _halves(events: np.ndarray, queue: np.ndarray) -> np.ndarray:
    """Each answer's half: 2n or 2n + 1 for event n. Raters join by turns, in `queue`'s order."""
    order = np.argsort(events * (queue.max() + 1) + queue, kind="stable")
    halves = np.empty(len(events), int)
    halves[order] = 2 * events[order] + np.arange(len(events)) % 2
    return halves


def _sharpened(means: np.ndarray, power: float) -> np.ndarray:
    """Support that is faint for every class is topped up evenly, or a trace would be certainty."""
    means = means + np.maximum(_FAINT_SUPPORT - means.sum(axis=0), 0) / len(means)
    with np.errstate(divide="ignore"):
        return softmax(np.log(means), 1 / power)
