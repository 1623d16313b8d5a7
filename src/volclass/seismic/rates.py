"""Event rates: which periods to compare, and whether the rate really changed between them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import betaincinv, ndtr, stdtrit

from volclass.seismic.archive import DAY_S, covered_shares
from volclass.seismic.inventory import epoch_seconds

MINUTE_S, HOUR_S = 60, 3600
STEPS_S = (
    *(minutes * MINUTE_S for minutes in (1, 2, 5, 10, 15, 30)),
    *(hours * HOUR_S for hours in (1, 2, 3, 6, 12)),
    *(days * DAY_S for days in (1, 2, 7, 14, 30, 90, 365)),
)
"""Lengths of time that people count in."""
MOST_BINS = 90
_PERIODS_BEFORE = 7
_ENOUGH_NOW, _ENOUGH_IN_ALL = 10, 40
_BLOCKS = 4


def bin_edges_s(start_s: float, end_s: float) -> np.ndarray:
    """The finest round bins of which about `MOST_BINS` cover the time, ends included.

    >>> np.diff(bin_edges_s(0, 6.7 * HOUR_S))[0] / MINUTE_S
    np.float64(5.0)
    """
    step_s = next((s for s in STEPS_S if end_s - start_s <= MOST_BINS * s), STEPS_S[-1])
    return step_s * np.arange(start_s // step_s, end_s // step_s + 2)


def time_bins(times: pd.Series) -> pd.Series:
    """Each time's bin, as a category of all the bins from the first time to the last."""
    times_s = epoch_seconds(times)
    edges = pd.to_datetime(bin_edges_s(times_s.min(), times_s.max()), unit="s", utc=True)
    return pd.cut(times, edges.as_unit(times.dt.unit), right=False)


@dataclass(frozen=True)
class Period:
    """After `start_s`, up to and with `end_s`. Both are seconds since 1970."""

    start_s: float
    end_s: float

    @property
    def length_s(self) -> float:
        return self.end_s - self.start_s

    def holds(self, times_s: np.ndarray) -> np.ndarray:
        return (times_s > self.start_s) & (times_s <= self.end_s)


def now_and_before(whole: Period, times_s: np.ndarray) -> tuple[Period, Period | None]:
    """The last day, and the week before it. A record of under half an hour has no "before".

    Both are shorter in a record of under three days, and longer where events are few.
    """
    lengths_s = [s for s in STEPS_S if 10 * MINUTE_S <= s <= whole.length_s / 3]
    if not lengths_s:
        return whole, None
    for length_s in (s for s in lengths_s if s >= min(DAY_S, lengths_s[-1])):
        now = Period(whole.end_s - length_s, whole.end_s)
        before = Period(max(whole.start_s, now.start_s - _PERIODS_BEFORE * length_s), now.start_s)
        late, both = ((times_s > period.start_s).sum() for period in (now, before))
        if not len(times_s) or late >= _ENOUGH_NOW or both >= _ENOUGH_IN_ALL:
            break
    return now, before


@dataclass(frozen=True)
class RateChange:
    now: int
    before: int
    now_s: float
    """For how long events could be seen."""
    before_s: float
    low: float
    """With `high`, the confidence interval of the `ratio`."""
    high: float

    @property
    def ratio(self) -> float:
        """The rate now over the rate before."""
        if not self.before:
            return np.inf if self.now else np.nan
        return self.now * self.before_s / (self.before * self.now_s)

    @property
    def rose(self) -> bool:
        return self.low > 1

    @property
    def fell(self) -> bool:
        return self.high < 1


def recorded_s(spans: pd.DataFrame | None, edges_s: np.ndarray) -> np.ndarray:
    """For how long between each two edges some channel was recording. None means throughout."""
    return np.diff(edges_s) * (1 if spans is None else covered_shares(spans, edges_s))


def rate_change(
    times_s: np.ndarray,
    now: Period,
    before: Period,
    spans: pd.DataFrame | None = None,
    level: float = 0.95,
) -> RateChange | None:
    """The rate `now` against `before`, while `spans` were recorded; None if either had no data.

    Given their total, the two counts are binomial, and the interval is Clopper and Pearson's.
    Earthquakes come in clusters, so both are first divided by the overdispersion: the variance
    over the mean of earlier counts. That of `now` is left out, or a swarm would hide itself.
    """
    blocks = max(_BLOCKS, round(_BLOCKS * before.length_s / now.length_s))
    edges_s = np.append(np.linspace(before.start_s, before.end_s, blocks + 1), now.end_s)
    counts = np.diff(np.searchsorted(np.sort(times_s), edges_s, "right"))
    seen_s = recorded_s(spans, edges_s)
    now_s, before_s = seen_s[-1], seen_s[:-1].sum()
    if now_s < 1 or before_s < 1:
        return None
    dispersion, tail = _overdispersion(counts[:-1], seen_s[:-1], (1 - level) / 2)
    late, early = counts[-1] / dispersion, counts[:-1].sum() / dispersion
    low = 1 / _highest_odds(early, late, tail)
    high = _highest_odds(late, early, tail)
    scale = before_s / now_s
    return RateChange(
        int(counts[-1]), int(counts[:-1].sum()), now_s, before_s, low * scale, high * scale
    )


def _overdispersion(counts: np.ndarray, seen_s: np.ndarray, tail: float) -> tuple[float, float]:
    """Pearson's estimate, and the `tail` narrowed as Student's t does for its uncertainty."""
    used = seen_s >= seen_s.max() / 4
    expected = counts[used].sum() * seen_s[used] / seen_s[used].sum()
    if (freedom := used.sum() - 1) < 1 or not expected.any():
        return 1, tail
    dispersion = ((counts[used] - expected) ** 2 / expected).sum() / freedom
    return (dispersion, ndtr(stdtrit(freedom, tail))) if dispersion > 1 else (1, tail)


def _highest_odds(count: float, others: float, tail: float) -> float:
    share = betaincinv(others, count + 1, tail) if others else 0
    return float((1 - share) / share) if share else np.inf
