"""What both soft-label methods share: a weighted mean of an event's answers, then a softmax."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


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


def group_sums(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each row's sums over the columns that `groups` gives the same number.

    >>> group_sums(np.array([[1, 2, 4]]), np.array([0, 1, 0])).tolist()
    [[5.0, 2.0]]
    """
    return np.stack([np.bincount(groups, row) for row in values])


def ratio(sums: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The means, and 0 where nothing has weight."""
    return np.asarray(sums / np.where(weights > 0, weights, np.inf))


def softmax(scores: np.ndarray, temperature: float) -> np.ndarray:
    """Over the first axis."""
    odds = np.exp((scores - scores.max(axis=0)) / temperature)
    return np.asarray(odds / odds.sum(axis=0))
