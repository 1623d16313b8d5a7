"""What a model's labels alone, and its known confusion, say about the true share of a class.

A share p gets the class's label at the rate p·hit + (1 − p)·false alarm. The likelihood of p is
averaged over plausible pairs of those rates.
"""

from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from scipy.special import betainc, log_softmax

from volclass.ash.shares import SHARES, Evidence

# Closer together near 0 and 1, where a count pins a share down more tightly.
_KNOTS = np.sin(np.linspace(0, np.pi / 2, 97)) ** 2
_SUPPORT = 1.92  # Half of chi-squared's 95% point.
_DETECTION = 2.71  # Half of its 98% point: a one-sided test at 1%.


@dataclass(frozen=True)
class ModelCount(Evidence):
    labelled: float
    """How many of the `grains` the model gave the class's label."""
    grains: int
    hit_rates: np.ndarray
    false_alarm_rates: np.ndarray
    classes: int

    @cached_property
    def log_likelihood(self) -> np.ndarray:
        rates = self._label_rates().clip(1e-12, 1 - 1e-12)
        fits = self.labelled * np.log(rates) + (self.grains - self.labelled) * np.log1p(-rates)
        # Their logsumexp, which scipy's function of that name takes several times as long over.
        total = np.interp(SHARES, _KNOTS, fits.max(1) - log_softmax(fits, axis=1).max(1))
        return np.asarray(total - total.max())

    def _label_rates(self) -> np.ndarray:
        """By share and draw."""
        return np.outer(_KNOTS, self.hit_rates) + np.outer(1 - _KNOTS, self.false_alarm_rates)

    def quantile(self, level: float) -> float:
        """Of the posterior, with Jeffreys's prior for a mixture of so many classes."""
        cumulative = np.cumsum(np.exp(self.log_likelihood) * _prior(self.classes))
        return float(SHARES[np.searchsorted(cumulative, level * cumulative[-1])])

    def interval(self) -> tuple[float, float]:
        """The central 95%, and below it any share that the counts support; 0 if undetected."""
        supported = SHARES[np.argmax(self.log_likelihood >= -_SUPPORT)]
        low = min(self.quantile(0.025), float(supported)) if self.detected() else 0.0
        return low, self.quantile(0.975)

    def detected(self) -> bool:
        """Never unless the usual hit rate lies beyond the false alarms of an odd sample."""
        telling = np.median(self.hit_rates) > np.quantile(self.false_alarm_rates, 0.95)
        return bool(telling and self.log_likelihood[0] < -_DETECTION)

    def detection_limit(self) -> float:
        rates = self._label_rates()
        noise = np.random.default_rng(0).standard_normal(rates.shape[1])
        counts = self.grains * rates + noise * np.sqrt(self.grains * abs(rates * (1 - rates)))
        missed = np.interp(SHARES, _KNOTS, (counts < self._alarming_count()).mean(axis=1))
        return float(SHARES[np.argmax(missed <= 0.05)]) if missed.min() <= 0.05 else np.nan

    def _alarming_count(self) -> float:
        """The fewest labels of the class that would be told from zero."""
        counts = self.grains * SHARES[np.median(self.hit_rates) >= SHARES]
        first = bisect_left(counts, True, key=lambda n: replace(self, labelled=n).detected())
        return float(counts[first]) if first < len(counts) else np.inf


@cache
def _prior(classes: int) -> np.ndarray:
    edges = np.r_[0, (SHARES[1:] + SHARES[:-1]) / 2, 1]
    return np.diff(betainc(0.5, 0.5 * max(1, classes - 1), edges))
