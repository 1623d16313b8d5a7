"""Whether a difference between now and before is the events' own, or might be a disturbance's."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from volclass.report.disturbances import TREMOR
from volclass.report.situation import Situation
from volclass.seismic.rates import Period, RateChange, rate_change, recorded_s

BACKGROUND, NOT_COMPARABLE = "the raised background", "not comparable"
NOTABLE_RSAM = 1.5
FEWEST_SIZES = 5
# Stricter than 5%, since one event's size is not independent of the last one's.
_CLEAR_SCORE = ndtri(1 - 0.01 / 2)


def chief_cause(situation: Situation) -> str:
    """Why the periods cannot simply be compared: `TREMOR`, `BACKGROUND`, some stations, or ""."""
    cause = situation.disturbances.longest() if situation.disturbances else ""
    noisy = _background_rise(situation) > 1 and cause in ("", TREMOR)
    return BACKGROUND if noisy and not has_tremor_now(situation) else cause


def has_tremor_now(situation: Situation) -> bool:
    return bool(situation.tremor["end_s"].gt(situation.now.start_s).any())


def _background_rise(situation: Situation) -> float:
    rise = situation.rsam_ratios.max()
    return float(rise) if situation.detected and rise >= NOTABLE_RSAM else 1


def verdict_on(
    situation: Situation, chosen: np.ndarray, change: RateChange, level: float = 0.95
) -> str:
    """A change must hold in the undisturbed time too, and by more than the background has risen."""
    if not (change.rose or change.fell):
        return "not clear"
    found, (now, before), cause = situation.disturbances, situation.periods, chief_cause(situation)
    if not (cause and found and before):
        return "rose" if change.rose else "fell"

    def among(events: np.ndarray, spans: pd.DataFrame) -> RateChange | None:
        times_s = situation.times_s[chosen & events]
        return rate_change(times_s, now, before, spans, level) if len(spans) else None

    # Drumbeats that quicken raise RSAM as tremor does, but tremor repeats no earlier event.
    if change.rose and cause in (TREMOR, BACKGROUND):
        repeats = among(situation.in_known_family, situation.spans)
        if repeats and repeats.rose:
            return "rose"
    calm, rise = among(situation.undisturbed, found.undisturbed), _background_rise(situation)
    if calm and (calm.low > rise if change.rose else calm.high < 1 / rise):
        return "rose" if change.rose else "fell"
    return NOT_COMPARABLE


def by_period(situation: Situation, values: pd.Series) -> tuple[pd.Series, pd.Series]:
    now, before = (
        values[period.holds(situation.times_s)].dropna() if period else values[:0]
        for period in situation.periods
    )
    return now, before


def size_trend(situation: Situation, sizes: pd.Series) -> tuple[str, int]:
    """In words, and as 1 for growing, -1 for shrinking or else 0."""
    now, before = by_period(situation, sizes)
    if min(len(now), len(before)) < FEWEST_SIZES:
        return "", 0
    late, early = (situation.clipped[own.index] for own in (now, before))
    score = rank_sum_score(now, before)
    if rank_sum_score(late, early) > _CLEAR_SCORE and late.sum() >= FEWEST_SIZES:
        return "Growing" if score > _CLEAR_SCORE else "Growing, as more of them clip", 1
    if late.mean() >= 0.5 and score <= _CLEAR_SCORE:
        return "Most clip, so growth would not show", 0
    if abs(score) <= _CLEAR_SCORE:
        return "No clear change" + " below the clip level" * bool(late.any()), 0
    if score > 0:
        return "Growing", 1
    # In a swarm the median often falls while large events grow no rarer.
    more = now_over_before(situation, sizes >= before.median()) >= 1
    return "More small events" if more else "Shrinking", -1


def size_trend_stands(situation: Situation, sizes: pd.Series, growing: int) -> bool:
    """Noise that is so many times louder raises the median event by no more than that."""
    cause, calm = chief_cause(situation), sizes.where(situation.undisturbed)
    now, before = by_period(situation, sizes)
    ratio, rise = now.median() / before.median(), _background_rise(situation)
    if growing > 0 and cause == TREMOR:
        recent = situation.tremor[situation.tremor["end_s"] > situation.now.start_s]
        if ratio > max([rise, *recent["rise"]]):
            return True
    if growing > 0 and rise > 1 and ratio <= rise:
        return False
    if min(map(len, by_period(situation, calm))) < FEWEST_SIZES:
        return not cause
    return not growing or size_trend(situation, calm)[1] == growing


def now_over_before(situation: Situation, values: pd.Series) -> float:
    """Of the rate at which they add up."""
    late, early = (
        values[situation.counted & period.holds(situation.times_s)].sum()
        / max(1, seen_s(situation.watched, period))
        for period in filter(None, situation.periods)
    )
    return float(late / early)


def rank_sum_score(first: pd.Series, second: pd.Series) -> float:
    """Mann and Whitney's z, positive if `first` is the larger. SciPy's takes a second to import."""
    ranks = pd.concat([first, second]).rank()
    variance = len(first) * len(second) * ranks.var() / len(ranks)
    excess = (ranks.iloc[: len(first)] - ranks.mean()).sum()
    return float(excess / np.sqrt(variance)) if variance else 0.0


def seen_s(spans: pd.DataFrame | None, period: Period) -> float:
    return float(recorded_s(spans, np.array([period.start_s, period.end_s]))[0])
