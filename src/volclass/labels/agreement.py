"""The agreement of each batch on each class, and of each rater with the rest.

α = 1 − observed disagreement / disagreement expected by chance       (Krippendorff 2011)

Both are among the pairs of votes that one event got, so an event with one vote has no part.
"""

import re

import numpy as np
import pandas as pd

from volclass.labels.icc import (
    TAILS,
    bootstrap_limits,
    event_share,
    f_limits,
    icc,
    panel_size,
    spearman_brown,
)
from volclass.labels.ratings import USEFULNESS_PREFIX, Ratings
from volclass.labels.variance import Panel, mean_of_rated, panels, pooled_components, rated_part
from volclass.labels.weighted import group_sums

_DRAWS = 2000
_COUNTS_AT_ONCE = 2_000_000
_LIMITS = ["icc_single_low", "icc_single_high", "icc_average_low", "icc_average_high"]
COLUMNS = ["batch", "class", "events", "raters", "icc_single", "icc_average", *_LIMITS]
_BOOTSTRAP_COLUMNS = [name.replace("icc", "bootstrap") for name in _LIMITS]
ALPHA_COLUMNS = [
    f"krippendorff_alpha{scope}{end}" for scope in ("_class", "") for end in ("", "_low", "_high")
]
_YEARS_EDGES = (0, 1, 5, 10, 20, np.inf)
_YEARS_NAMES = ("Under 1 year", "1-5 years", "5-10 years", "10-20 years", "20 years or more")
_MAX_GROUPS = 12
REVERSED = "reversed the scale"
CARELESS = "unrelated to the others"
CONSTANT = "same answer to every event"
OPPOSED = "opposite to the only other rater"
_COLUMNS = ["batch", "rater", "events", "correlation", "rater_concern"]
_FEWEST_EVENTS = 4
_WEAK_CORRELATION = 0.25
_STANDARD_ERRORS = 2.5


def nominal_alphas(votes: np.ndarray, seed: int = 0) -> np.ndarray:
    """α and its 95% limits: a row for each class against the rest, then one for all classes.

    `votes` are counts by event and class. The limits are from resampling events. α is NaN where
    no event has two votes, or all the votes are alike.

    >>> nominal_alphas(np.array([[2, 0], [1, 1], [0, 2]]))[-1, 0].round(3).item()
    0.444
    """
    # Events with the same votes are drawn together, so a large study takes no longer.
    patterns, events = np.unique(votes[votes.sum(axis=1) > 1], axis=0, return_counts=True)
    found = np.full((votes.shape[1] + 1, 3), np.nan)
    if not events.size:
        return found
    found[:, 0] = _alphas(patterns, events[None])[0]
    rng, step = np.random.default_rng(seed), max(1, _COUNTS_AT_ONCE // len(events))
    total, sizes = events.sum(), np.diff([*range(0, _DRAWS, step), _DRAWS])
    drawn = np.vstack([_alphas(patterns, rng.multinomial(total, events / total, n)) for n in sizes])
    for row in np.flatnonzero(~np.isnan(found[:, 0]) & (total > 1)):
        found[row, 1:] = np.nanquantile(drawn[:, row], TAILS)
    return found


def _alphas(patterns: np.ndarray, events: np.ndarray) -> np.ndarray:
    """A row for each row of `events`, which says how many events have each pattern of votes."""
    raters = patterns.sum(axis=1, keepdims=True)
    observed = events @ (patterns * (raters - patterns) / (raters - 1))
    by_class = events @ patterns.astype(float)
    total = by_class.sum(axis=1, keepdims=True)
    expected = by_class * (total - by_class) / (total - 1)
    observed, expected = (np.column_stack([d, d.sum(axis=1)]) for d in (observed, expected))
    with np.errstate(invalid="ignore"):
        return np.asarray(1 - observed / expected)


def agreement_table(ratings: Ratings, bootstrap_draws: int = 0, seed: int = 0) -> pd.DataFrame:
    """`COLUMNS`, `ratings_per_event`, any bootstrap limits and, for votes, `ALPHA_COLUMNS`."""
    rng = np.random.default_rng(seed)
    rows = []
    for panel in panels(ratings):
        for name, scores in zip(ratings.classes, map(rated_part, panel.scores), strict=True):
            estimate, size = icc(scores), panel_size(scores)
            limits = f_limits(scores, estimate.single)
            row = [panel.batch, name, *scores.shape, *estimate, *_both(limits, size), size]
            if bootstrap_draws:
                if not np.isnan(estimate.single):
                    limits = bootstrap_limits(scores, bootstrap_draws, rng)
                row += _both(limits, size)
            rows.append(row)
    extra = ["ratings_per_event", *(_BOOTSTRAP_COLUMNS if bootstrap_draws else [])]
    table = pd.DataFrame(rows, columns=[*COLUMNS, *extra])
    if ratings.form == "votes" and rows:
        table[ALPHA_COLUMNS] = np.vstack([_alpha_rows(panel, seed) for panel in panels(ratings)])
    return table


def _alpha_rows(panel: Panel, seed: int) -> np.ndarray:
    """For each class: its own α, and the batch's over all classes, each with its limits."""
    *by_class, overall = nominal_alphas((panel.scores > 0).sum(axis=2).T, seed)
    return np.array([[*own, *overall] for own in by_class])


def pooled_alphas(ratings: Ratings) -> pd.DataFrame:
    """`alpha, low, high` of votes over all batches: a row for each class, then `All classes`."""
    votes = group_sums(ratings.scores > 0, ratings.event_numbers).T.astype(int)
    rows = [*ratings.classes, "All classes"]
    return pd.DataFrame(nominal_alphas(votes), rows, ["alpha", "low", "high"])


def pooled_agreement(ratings: Ratings) -> pd.Series:
    """Each class's ICC(2,1) over all batches, from their pooled variance components."""
    batches = list(panels(ratings))
    if len(batches) == 1:
        return pd.Series([icc(scores).single for scores in batches[0].scores], ratings.classes)
    singles = {}
    for position, name in enumerate(ratings.classes):
        components = pooled_components(panel.scores[position] for panel in batches)
        singles[name] = float(event_share(*components)) if components else np.nan
    return pd.Series(singles, dtype=float)


def _both(single_limits: np.ndarray, size: float) -> list[float]:
    return [*single_limits, *spearman_brown(single_limits, size)]


def experience_groups(ratings: Ratings) -> dict[str, Ratings]:
    """The ratings at each of the commonest levels of experience, the least experienced first.

    Bare numbers of years fall into the paper's groups; other answers are groups as they stand.
    """
    if "years_experience" not in ratings.table:
        return {}
    stated = ratings.table.groupby(["batch", "rater"])["years_experience"].transform("first")
    years = pd.to_numeric(stated.str.replace(",", "."), errors="coerce")
    binned = pd.cut(years, _YEARS_EDGES, right=False, labels=_YEARS_NAMES)
    levels = binned.astype(str).fillna(stated)
    commonest = levels.value_counts().index[:_MAX_GROUPS]
    ordered = sorted(
        commonest, key=lambda level: (list(map(int, re.findall(r"\d+", level))), level)
    )
    return {level: Ratings(ratings.table[levels == level]) for level in ordered}


def agreement_by_experience(ratings: Ratings) -> pd.DataFrame:
    """Pooled ICC(2,1) among raters of like experience, by level and class."""
    groups = experience_groups(ratings)
    return pd.DataFrame({level: pooled_agreement(group) for level, group in groups.items()}).T


def usefulness_scores(ratings: Ratings) -> pd.DataFrame:
    """One row per rater who scored the plots, and one column per plot."""
    columns = [name for name in ratings.table if name.startswith(USEFULNESS_PREFIX)]
    per_batch = ratings.table.groupby(["batch", "rater"], as_index=False)[columns].first()
    scores = per_batch.drop_duplicates(["rater", *columns])[columns]
    scores = scores.dropna(how="all").dropna(how="all", axis=1)
    return scores.rename(columns=lambda name: name.removeprefix(USEFULNESS_PREFIX))


def screen_raters(ratings: Ratings) -> pd.DataFrame:
    """Each rater of each batch: their correlation with the others' mean, and any concern."""
    rows = []
    for panel in panels(ratings):
        events = (~np.isnan(panel.scores)).any(axis=0).sum(axis=0)
        correlations = _correlations(panel.scores)[0]
        found = zip(panel.raters, events, correlations, _concerns(panel), strict=True)
        rows += [(panel.batch, *rater) for rater in found]
    return pd.DataFrame(rows, columns=_COLUMNS)


def without_flagged(ratings: Ratings, screened: pd.DataFrame) -> Ratings:
    """The batches that have a flagged rater, less that rater's answers to them."""
    keys = ["batch", "rater"]
    flagged = screened.loc[screened["rater_concern"] != "", keys]
    table = ratings.table[ratings.table["batch"].isin(flagged["batch"])]
    answered = pd.MultiIndex.from_frame(table[keys])
    return Ratings(table[~answered.isin(pd.MultiIndex.from_frame(flagged))], ratings.form)


def _concerns(panel: Panel) -> list[str]:
    """The worst rater is judged first and set aside, so as not to spoil the others' consensus."""
    scores = panel.scores.copy()
    concerns = np.full(len(panel.raters), "", dtype=object)
    varies = (np.fmax.reduce(scores, axis=1) > np.fmin.reduce(scores, axis=1)).any(axis=0)
    enough = (~np.isnan(scores)).any(axis=0).sum(axis=0) >= _FEWEST_EVENTS
    # If most raters see no difference between the events, there may be none.
    if varies.mean() > 0.5:
        concerns[enough & ~varies] = CONSTANT
        scores[..., enough & ~varies] = np.nan
    correlations, errors = _correlations(scores)
    while (judged := enough & ~np.isnan(correlations)).any():
        worst = int(np.where(judged, correlations, np.inf).argmin())
        correlation, error = correlations[worst], errors[worst]
        scores[..., worst] = np.nan
        correlations, errors = _correlations(scores)
        peers = correlations[~np.isnan(correlations)]
        if not (concern := _concern(correlation, error, peers)):
            break
        concerns[judged if concern == OPPOSED else worst] = concern
    return list(concerns)


def _concern(correlation: float, error: float, peers: np.ndarray) -> str:
    if _fisher_z(correlation) < -_STANDARD_ERRORS * error:
        return REVERSED if peers.size else OPPOSED
    if not peers.size or correlation >= _WEAK_CORRELATION:
        return ""
    shortfall = _fisher_z(float(np.median(peers))) - max(_fisher_z(correlation), 0)
    return CARELESS if shortfall > _STANDARD_ERRORS * error else ""


def _fisher_z(correlation: float) -> float:
    return float(np.arctanh(np.clip(correlation, -0.999, 0.999)))


def _correlations(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each rater's with the mean of the others, and the standard error of its Fisher z.

    Both sides are centred within each class, so that a liking for a class counts for nothing.
    """
    rated = ~np.isnan(scores)
    with np.errstate(divide="ignore", invalid="ignore"):
        total, count = np.nansum(scores, 2, keepdims=True), rated.sum(2, keepdims=True)
        others = (total - scores) / (count - 1)
        shared = rated & (count > 1)
        own, others = (np.where(shared, side, np.nan) for side in (scores, others))
        own, others = ((side - mean_of_rated(side, 1)[:, None]).round(12) for side in (own, others))
        spread = np.sqrt(np.nansum(own**2, (0, 1)) * np.nansum(others**2, (0, 1)))
        df = shared.sum(axis=(0, 1)) - shared.any(axis=1).sum(axis=0) - 2
        return np.nansum(own * others, (0, 1)) / spread, 1 / np.sqrt(np.maximum(df, 0))
