"""What a random pick of labelled grains says about each class's share, with a model's help.

This is the regression estimator of survey sampling (Särndal et al. 1992), which machine learning
knows as PPI++. If the picked grains look less juvenile to the model than the whole sample does,
their count is raised by that gap, times the slope of the labels on the model's probabilities:

    share = mean label of the picked + slope · (mean probability of all − that of the picked)

The gap's expected value is zero whatever the model, and a useless model has a slope of zero.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import xlogy

SHARES = np.linspace(0, 1, 2001)
_Z = 1.96
_MOST_GRAINS = 50_000
_FEWEST_FOR_A_SLOPE = 10
# A class's own slope is drawn to that of all classes, as if by so much variation in probability.
_POOLED = 1.0
# With this many grains of a class, half of what the model seems to explain is believed.
_HALF_BELIEVED = 3
_MOST_TRAINED_ON = 0.1


class Evidence(ABC):
    """What is known of one class's share of one sample."""

    @cached_property
    @abstractmethod
    def log_likelihood(self) -> np.ndarray:
        """At each of `SHARES`, and 0 at the likeliest."""

    @abstractmethod
    def interval(self) -> tuple[float, float]:
        """The 95% confidence interval."""

    @abstractmethod
    def detected(self) -> bool:
        """Whether the share can be told from zero."""

    @abstractmethod
    def detection_limit(self) -> float:
        """The smallest share that would be told from zero 19 times in 20; NaN if none would."""


@dataclass(frozen=True)
class Count(Evidence):
    share: float
    checked: int
    """How many of the `grains` a person labelled."""
    grains: int
    explained: float = 0
    """How much of the variance of those labels the model explains."""

    def worth(self, checked: float | np.ndarray | None = None) -> np.ndarray:
        """The size of the hand count that is as precise as these checks, or as so many."""
        checked = self.checked if checked is None else checked
        unchecked = np.clip(1 - checked / max(1, self.grains), 0, 1)
        return np.asarray(checked / (1 - self.explained * unchecked))

    @cached_property
    def log_likelihood(self) -> np.ndarray:
        total = self.worth() * (xlogy(self.share, SHARES) + xlogy(1 - self.share, 1 - SHARES))
        return np.asarray(total - total.max())

    def interval(self) -> tuple[float, float]:
        low, high = wilson(self.share, self.worth())
        return float(low), float(high)

    def detected(self) -> bool:
        return self.share > 0

    def detection_limit(self) -> float:
        return float(1 - 0.05 ** (1 / self.checked)) if self.checked else np.nan

    def more_for_margin(self, margin: float, share: float) -> float:
        """How many more checks bring both ends of the interval within `margin` of `share`."""
        more = np.arange(min(_MOST_GRAINS, math.ceil((_Z / margin) ** 2)))
        low, high = wilson(share, self.worth(self.checked + more))
        enough = np.maximum(high - share, share - low) <= margin
        return float(enough.argmax()) if enough.any() else np.inf

    def more_for_limit(self, limit: float) -> int:
        """How many more checks bring the detection limit down to `limit`.

        >>> Count(0, 0, 500).more_for_limit(0.01)
        299
        """
        return max(0, math.ceil(math.log(0.05) / math.log1p(-limit)) - self.checked)


def wilson(share: float, grains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's 95% interval.

    >>> np.round(wilson(0.16, 50), 3).tolist()
    [0.083, 0.285]
    """
    middle = (share * grains + _Z**2 / 2) / (grains + _Z**2)
    half = _Z * np.sqrt(share * (1 - share) * grains + _Z**2 / 4) / (grains + _Z**2)
    return np.clip(middle - half, 0, share), np.clip(middle + half, share, 1)


def even_pick(probabilities: np.ndarray, count: int, start: float) -> np.ndarray:
    """The rows of `count` grains, evenly spaced when all are sorted by class and by certainty.

    If `start` is random between 0 and 1, every grain has the same chance, whatever the model.
    The rows are given in their own order, which tells the person nothing of the model's view.

    >>> even_pick(np.array([[0.9, 0.1], [0.2, 0.8], [0.6, 0.4], [0.4, 0.6]]), 2, 0.7).tolist()
    [0, 1]
    """
    order = np.lexsort((probabilities.max(axis=1), probabilities.argmax(axis=1)))
    count = min(count, len(order))
    return np.sort(order[(np.arange(count) * len(order) + int(start * len(order))) // count])


def may_assist(trained_on: np.ndarray) -> bool:
    """Not a model that was trained on the checked grains: it knows them better than the rest."""
    return bool(trained_on.sum() <= _MOST_TRAINED_ON * len(trained_on))


def counts(labels: np.ndarray, classes: int, probabilities: np.ndarray | None) -> list[Count]:
    """For each class, from each grain's class number, or −1 where it was not checked.

    The number `classes` marks a thing that is no grain, for which `probabilities` then have a
    last column. They must be cross-fitted: no better for a checked grain than for another.
    """
    checked, real = labels >= 0, labels != classes
    width = classes + 1 if probabilities is None else probabilities.shape[1]
    given = np.eye(width)[labels[checked]]
    totals, explained = given.sum(axis=0), np.zeros(width)
    if probabilities is not None and len(given) >= _FEWEST_FOR_A_SLOPE:
        slopes, explained = _regress(given, probabilities[checked])
        gap = probabilities.mean(axis=0) - probabilities[checked].mean(axis=0)
        totals = np.maximum(len(labels) * (given.mean(axis=0) + slopes * gap), totals)
    shares = totals[:classes] / max(1, totals[:classes].sum())
    sizes = int(np.sum(checked & real)), int(real.sum())
    return [Count(float(shares[at]), *sizes, float(explained[at])) for at in range(classes)]


def _regress(given: np.ndarray, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By class, the slope of labels on probabilities, and the part of the variance it explains."""
    y, x = given - given.mean(axis=0), probabilities - probabilities.mean(axis=0)
    xx, xy, yy = ((a * b).sum(axis=0) for a, b in ((x, x), (x, y), (y, y)))
    pooled = max(0, xy.sum()) / (xx.sum() + 1e-9)
    # A slope within two standard errors of zero would add more noise than it takes away.
    t_squared = max(0, (x * y).sum()) ** 2 / (np.square((x * y).sum(axis=1)).sum() + 1e-9)
    trust = np.clip(t_squared / 2 - 1, 0, 1)
    slopes = trust * np.clip((xy + _POOLED * pooled) / (xx + _POOLED), 0, 1.5) * (yy > 0)
    left = (yy - 2 * slopes * xy + slopes**2 * xx) / (yy + 1e-9) * len(y) / (len(y) - 1)
    rarer = np.minimum(given.sum(axis=0), len(y) - given.sum(axis=0))
    return slopes, (1 - left).clip(0, 0.95) * rarer / (rarer + _HALF_BELIEVED)


def change_p_value(before: Evidence, after: Evidence) -> float:
    """Two-sided: how easily two samples with the same share could look this different."""
    first, second = (np.exp(evidence.log_likelihood) for evidence in (before, after))
    first, second = first / first.sum(), second / second.sum()
    no_rise, no_fall = first @ np.cumsum(second), second @ np.cumsum(first)
    return float(min(1, 2 * min(no_rise, no_fall)))
