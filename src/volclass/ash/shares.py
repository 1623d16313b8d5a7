"""What a sample's counts, and a classifier's confusion, say about the true share of a class.

A share p gets the class's label at the rate p·hit + (1 − p)·false alarm. The likelihood of p is
averaged over plausible pairs of those rates, which checked grains reweight.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import pandas as pd
from scipy.special import betainc, log_softmax, softmax, xlogy

_DRAWS = 3000
# A sample with few grains of a class borrows this many from the other samples.
_BORROWED_GRAINS = 4
# The spread, in log odds, of a lean towards a class that one known sample leaves unexplored.
_LEAN = 1.0
_SHARES = np.linspace(0, 1, 2001)
# Closer together near 0 and 1, where a count pins a share down more tightly.
_KNOTS = np.sin(np.linspace(0, np.pi / 2, 97)) ** 2
_SUPPORT = 1.92  # Half of chi-squared's 95% point.
_DETECTION = 2.71  # Half of its 98% point: a one-sided test at 1%.
_MOST_GRAINS = 50_000


def confusion_draws(held_out: pd.DataFrame, classes: Sequence[str]) -> np.ndarray:
    """Plausible matrices of P(label | truth) for a new sample, shaped (draw, truth, label).

    `held_out` has the `sample`, `duplicate_group`, `truth` and `label` of unseen grains. Each
    draw resamples the samples and takes the confusion of one. A new sample can lie beyond all the
    known ones, so the draw also leans towards some class, and further the fewer samples are known.
    """
    rng = np.random.default_rng(0)
    counts = _counts_by_sample(held_out, classes)
    weights = rng.dirichlet(np.ones(len(counts)), _DRAWS) * len(counts)
    pooled = _to_shares(np.tensordot(weights, counts, 1) + 1 / len(classes))
    sizes = np.sqrt(counts.sum(axis=(1, 2))) + 1e-9
    one = counts[rng.choice(len(counts), _DRAWS, p=sizes / sizes.sum())]
    lean = _LEAN / np.sqrt(len(counts)) * rng.standard_t(4, (_DRAWS, 1, len(classes)))
    rows = rng.gamma(one + _BORROWED_GRAINS * pooled) + 1e-6
    return _to_shares(rows * np.exp(lean.clip(-6, 6)))


def one_against_rest(
    draws: np.ndarray, position: int, labelled: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How often grains of one class, and all other grains, get its label, in each draw.

    The second depends on what the other grains are, at which the `labelled` counts only hint.
    """
    others = np.arange(len(labelled)) != position
    hint = 1 + len(labelled) * labelled[others] / max(1, labelled[others].sum())
    mix = np.random.default_rng(position).dirichlet(hint, len(draws))
    return draws[:, position, position], (mix * draws[:, others, position]).sum(axis=1)


@dataclass(frozen=True)
class Evidence:
    checked: np.ndarray
    """Grains whose class a person gave, by (is the class, is not) and (has its label, has not)."""
    unchecked: np.ndarray
    """The other grains, by (has its label, has not)."""
    hit_rates: np.ndarray
    false_alarm_rates: np.ndarray
    classes: int

    @cached_property
    def log_likelihood(self) -> np.ndarray:
        """At each of `_SHARES`, and 0 at the likeliest."""
        fits = self._fit(_KNOTS[:, None])
        # Their logsumexp, which scipy's function of that name takes several times as long over.
        by_labels = np.interp(_SHARES, _KNOTS, fits.max(1) - log_softmax(fits, axis=1).max(1))
        within, without = self.checked.sum(axis=1)
        total = by_labels + xlogy(within, _SHARES) + xlogy(without, 1 - _SHARES)
        return total - total.max()

    def _label_rates(self, share: float | np.ndarray) -> np.ndarray:
        return share * self.hit_rates + (1 - share) * self.false_alarm_rates

    @cached_property
    def _fit_to_checked(self) -> np.ndarray:
        hits = _log_binomial(self.checked[0], self.hit_rates)
        return hits + _log_binomial(self.checked[1], self.false_alarm_rates)

    def _fit(self, share: float | np.ndarray) -> np.ndarray:
        """The log likelihood of the classifier's labels, for each pair of rates."""
        return self._fit_to_checked + _log_binomial(self.unchecked, self._label_rates(share))

    def quantile(self, level: float) -> float:
        """Of the posterior, with Jeffreys's prior for a mixture of so many classes."""
        cumulative = np.cumsum(np.exp(self.log_likelihood) * _prior(self.classes))
        return float(_SHARES[np.searchsorted(cumulative, level * cumulative[-1])])

    def estimate(self) -> float:
        if not self.unchecked.any():
            return float(self.checked[0].sum() / self.checked.sum())
        return self.quantile(0.5)

    def interval(self) -> tuple[float, float]:
        """The central 95%, and below it any share that the counts support; 0 if undetected."""
        supported = _SHARES[np.argmax(self.log_likelihood >= -_SUPPORT)]
        low = min(self.quantile(0.025), float(supported)) if self.detected() else 0.0
        return low, self.quantile(0.975)

    def detected(self) -> bool:
        """Whether the share can be told from zero."""
        return bool(
            self.checked[0].any() or (self._telling and self.log_likelihood[0] < -_DETECTION)
        )

    @cached_property
    def _telling(self) -> bool:
        """Whether the classifier's usual hit rate lies beyond the false alarms of an odd sample."""
        return bool(np.median(self.hit_rates) > np.quantile(self.false_alarm_rates, 0.95))

    def detection_limit(self) -> float:
        """The smallest share that would be told from zero 19 times in 20; NaN if none would."""
        rates, grains = self._label_rates(_KNOTS[:, None]), self.unchecked.sum()
        noise = np.random.default_rng(0).standard_normal(rates.shape[1])
        counts = grains * rates + noise * np.sqrt(grains * abs(rates * (1 - rates)))
        unnoticed = (counts < self._alarming_rate() * max(1, grains)).mean(axis=1)
        missed = np.interp(_SHARES, _KNOTS, unnoticed) * (1 - _SHARES) ** self.checked.sum()
        return float(_SHARES[np.argmax(missed <= 0.05)]) if missed.min() <= 0.05 else np.nan

    def _alarming_rate(self) -> float:
        """The lowest rate of the class's label that would be told from zero with no checks."""

        def alarms(rate: float) -> bool:
            unchecked = self.unchecked.sum() * np.array([rate, 1 - rate])
            return replace(self, checked=np.zeros((2, 2)), unchecked=unchecked).detected()

        rates = _SHARES[np.median(self.hit_rates) >= _SHARES]
        first = bisect_left(rates, True, key=alarms)
        return float(rates[first]) if first < len(rates) else np.inf

    def more_classified(self, margin: float) -> float:
        """How many more grains would narrow the interval to ± `margin`; NaN if no number would."""
        if not (grains := self.unchecked.sum()):
            return np.nan
        return _fewest(lambda n: replace(self, unchecked=self.unchecked * (1 + n / grains)), margin)

    def more_checked(self, margin: float) -> float:
        """How many more grains a person must label for ± `margin`, if they turn out as expected."""
        share = self.quantile(0.5)
        hit, alarm = softmax(self._fit(share)) @ np.c_[self.hit_rates, self.false_alarm_rates]
        expected = np.array([[hit, 1 - hit], [alarm, 1 - alarm]]) * [[share], [1 - share]]

        def after(count: int) -> Evidence:
            left = max(0, 1 - count / max(1, self.unchecked.sum()))
            checked = self.checked + count * expected
            return replace(self, checked=checked, unchecked=self.unchecked * left)

        return _fewest(after, margin)


def change_p_value(before: Evidence, after: Evidence) -> float:
    """Two-sided: how easily two samples with the same share could look this different."""
    first, second = (np.exp(evidence.log_likelihood) for evidence in (before, after))
    first, second = first / first.sum(), second / second.sum()
    no_rise, no_fall = first @ np.cumsum(second), second @ np.cumsum(first)
    return float(min(1, 2 * min(no_rise, no_fall)))


def _counts_by_sample(held_out: pd.DataFrame, classes: Sequence[str]) -> np.ndarray:
    """Shaped (sample, truth, label). A grain with several views counts once."""
    known = held_out[held_out["truth"].isin(classes)]
    views = known.groupby(["sample", "duplicate_group"])["label"].transform("size")
    views = views.mask(known["duplicate_group"] == "").fillna(1)
    samples, names = pd.factorize(known["sample"], sort=True)
    counts = np.zeros((max(1, len(names)), len(classes), len(classes)))
    truth, label = (pd.Index(classes).get_indexer(known[column]) for column in ("truth", "label"))
    np.add.at(counts, (samples, truth, label), 1 / views.to_numpy(float))
    return counts


def _to_shares(counts: np.ndarray) -> np.ndarray:
    return counts / counts.sum(axis=-1, keepdims=True)


@cache
def _prior(classes: int) -> np.ndarray:
    edges = np.r_[0, (_SHARES[1:] + _SHARES[:-1]) / 2, 1]
    return np.diff(betainc(0.5, 0.5 * max(1, classes - 1), edges))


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
