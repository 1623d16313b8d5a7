"""What the counts in a sample say about the true share of one class.

A share p gets the class's label at the rate p·hit + (1 − p)·false alarm. The likelihood of p is
averaged over plausible pairs of those rates, which checked grains reweight.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import logsumexp, xlogy

SHARES = np.linspace(0, 1, 2001)
# Closer together near 0 and 1, where a count pins a share down more tightly.
_KNOTS = np.sin(np.linspace(0, np.pi / 2, 97)) ** 2
_SUPPORT = 1.92  # Half of chi-squared's 95% point.
_MOST_GRAINS = 50_000


@dataclass(frozen=True)
class Evidence:
    checked: np.ndarray
    """Grains whose class a person gave, by (is the class, is not) and (has its label, has not)."""
    unchecked: np.ndarray
    """The other grains, by (has its label, has not)."""
    hit_rates: np.ndarray
    false_alarm_rates: np.ndarray

    @classmethod
    def from_count(cls, count: float, total: float) -> "Evidence":
        """Of grains that a person labelled, with no classifier."""
        return cls(np.diag([count, total - count]), np.zeros(2), np.ones(1), np.zeros(1))

    @cached_property
    def log_likelihood(self) -> np.ndarray:
        """At each of `SHARES`, and 0 at the likeliest."""
        by_labels = np.interp(SHARES, _KNOTS, logsumexp(self._fit(_KNOTS), axis=1))
        within, without = self.checked.sum(axis=1)
        total = by_labels + xlogy(within, SHARES) + xlogy(without, 1 - SHARES)
        return total - total.max()

    def _label_rates(self, shares: np.ndarray) -> np.ndarray:
        return self.false_alarm_rates + np.outer(shares, self.hit_rates - self.false_alarm_rates)

    def _fit(self, shares: np.ndarray) -> np.ndarray:
        """The log likelihood of the classifier's labels, by share and pair of rates."""
        rates = (self.hit_rates, self.false_alarm_rates, self._label_rates(shares))
        counts = (*self.checked, self.unchecked)
        hits, false_alarms, labels = map(_log_binomial, counts, rates)
        return hits + false_alarms + labels

    def quantile(self, level: float, prior: np.ndarray | float = 1) -> float:
        cumulative = np.cumsum(np.exp(self.log_likelihood) * prior)
        return float(SHARES[np.searchsorted(cumulative, level * cumulative[-1])])

    def estimate(self, classes: int) -> float:
        """The posterior median, if every mixture of so many classes is equally likely a priori."""
        if not self.unchecked.any():
            return float(self.checked[0].sum() / self.checked.sum())
        return self.quantile(0.5, (1 - SHARES) ** (classes - 2) + 1e-12)

    def interval(self) -> tuple[float, float]:
        """95%: the likelihood-ratio interval, which can reach 0, joined with the central one."""
        supported = SHARES[self.log_likelihood >= -_SUPPORT]
        low, high = self.quantile(0.025), self.quantile(0.975)
        return min(low, float(supported[0])), max(high, float(supported[-1]))

    def detected(self) -> bool:
        """Whether the share can be told from zero."""
        return bool(self.log_likelihood[0] < -_SUPPORT)

    def detection_limit(self) -> float:
        """The smallest share that would be told from zero 19 times in 20; NaN if none would."""
        rates, grains = self._label_rates(_KNOTS), self.unchecked.sum()
        noise = np.random.default_rng(0).standard_normal(rates.shape[1])
        counts = grains * rates + noise * np.sqrt(grains * abs(rates * (1 - rates)))
        unnoticed = (counts <= np.quantile(counts[0], 0.975)).mean(axis=1)
        missed = np.interp(SHARES, _KNOTS, unnoticed) * (1 - SHARES) ** self.checked.sum()
        return float(SHARES[np.argmax(missed <= 0.05)]) if missed.min() <= 0.05 else np.nan

    def more_classified(self, margin: float) -> float:
        """How many more grains would narrow the interval to ± `margin`; NaN if no number would."""
        if not (grains := self.unchecked.sum()):
            return np.nan
        return _fewest(lambda n: replace(self, unchecked=self.unchecked * (1 + n / grains)), margin)

    def more_checked(self, margin: float) -> float:
        """How many more grains a person must label for ± `margin`, if they turn out as expected."""
        share = self.quantile(0.5)
        fit = self._fit(np.array([share]))[0]
        hit, alarm = np.exp(fit - logsumexp(fit)) @ np.c_[self.hit_rates, self.false_alarm_rates]
        expected = np.array([[hit, 1 - hit], [alarm, 1 - alarm]]) * [[share], [1 - share]]

        def after(count: int) -> Evidence:
            left = max(0, 1 - count / max(1, self.unchecked.sum()))
            checked = self.checked + count * expected
            return replace(self, checked=checked, unchecked=self.unchecked * left)

        return _fewest(after, margin)


def _log_binomial(counts: np.ndarray, rates: np.ndarray) -> np.ndarray:
    rates = rates.clip(1e-12, 1 - 1e-12)
    return counts[0] * np.log(rates) + counts[1] * np.log1p(-rates)


def _fewest(after: Callable[[int], Evidence], margin: float) -> float:
    """The fewest added grains, to within 3%, that leave an interval of ± `margin`."""

    def enough(count: int) -> bool:
        low, high = after(count).interval()
        return high - low <= 2 * margin

    if enough(0):
        return 0
    if not enough(_MOST_GRAINS):
        return np.nan
    few, many = 0, _MOST_GRAINS
    while many - few > max(1, 0.03 * many):
        middle = max(few + 1, int(np.sqrt(max(few, 1) * many)))
        few, many = (few, middle) if enough(middle) else (middle, many)
    return many


def change_p_value(before: Evidence, after: Evidence) -> float:
    """Two-sided: how easily two samples with the same share could look this different."""
    first, second = (np.exp(evidence.log_likelihood) for evidence in (before, after))
    first, second = first / first.sum(), second / second.sum()
    no_rise, no_fall = first @ np.cumsum(second), second @ np.cumsum(first)
    return float(min(1, 2 * min(no_rise, no_fall)))
