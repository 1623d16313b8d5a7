"""A study's tables of agreement: the ICCs of each batch and class and, for votes, α.

α = 1 − observed disagreement / disagreement expected by chance       (Krippendorff 2011)

Both are among the pairs of votes that one event got, so an event with one vote has no part.
"""

import re
import warnings

import numpy as np
import pandas as pd

from volclass.labels import icc
from volclass.labels.ratings import Ratings
from volclass.labels.ratings_file import USEFULNESS_PREFIX
from volclass.labels.variance import anova, panels, pooled_components, rated_part
from volclass.labels.weighted import group_sums

_ALPHA_DRAWS = 2000
_ENDS = ["icc_single_low", "icc_single_high", "icc_average_low", "icc_average_high"]
_DESCRIPTION = ["batch", "class", "events", "raters"]
COLUMNS = [*_DESCRIPTION, "icc_single", "icc_average", *_ENDS]
_BOOTSTRAP_COLUMNS = [name.replace("icc", "bootstrap") for name in _ENDS]
ALPHA_COLUMNS = [
    f"krippendorff_alpha{scope}{end}" for scope in ("_class", "") for end in ("", "_low", "_high")
]
_YEARS_EDGES = (0, 1, 5, 10, 20, np.inf)
_YEARS_NAMES = ("Under 1 year", "1-5 years", "5-10 years", "10-20 years", "20 years or more")
_MAX_GROUPS = 12
_FEWEST_FOR_PINGOUIN = 5


def agreement_table(ratings: Ratings, bootstrap_draws: int = 0, seed: int = 0) -> pd.DataFrame:
    """`COLUMNS`, `ratings_per_event`, any bootstrap intervals and, for votes, `ALPHA_COLUMNS`."""
    rng, rows, alphas = np.random.default_rng(seed), [], []
    for panel in panels(ratings):
        if ratings.form == "votes":
            *by_class, overall = _nominal_alphas((panel.scores > 0).sum(axis=2).T, seed)
            alphas += [[*own, *overall] for own in by_class]
        for name, scores in zip(ratings.classes, map(rated_part, panel.scores), strict=True):
            estimate, size = icc.icc(scores), icc.panel_size(scores)
            ends = icc.f_interval(scores, estimate.single)
            row = [panel.batch, name, *scores.shape, *estimate]
            row += [*ends, *icc.spearman_brown(ends, size), size]
            if bootstrap_draws:
                if not np.isnan(estimate.single):
                    ends = icc.bootstrap_interval(scores, bootstrap_draws, rng)
                row += [*ends, *icc.spearman_brown(ends, size)]
            rows.append(row)
    extra = ["ratings_per_event", *(_BOOTSTRAP_COLUMNS if bootstrap_draws else [])]
    table = pd.DataFrame(rows, columns=[*COLUMNS, *extra])
    return table.join(pd.DataFrame(alphas, columns=ALPHA_COLUMNS)) if alphas else table


def pooled_alphas(ratings: Ratings) -> pd.DataFrame:
    """`alpha, low, high` of votes over all batches: a row for each class, then `All classes`."""
    votes = group_sums(ratings.scores > 0, ratings.event_numbers).T.astype(int)
    rows = [*ratings.classes, "All classes"]
    return pd.DataFrame(_nominal_alphas(votes), rows, ["alpha", "low", "high"])


def pooled_agreement(ratings: Ratings) -> pd.Series:
    """Each class's ICC(2,1) over all batches, from their pooled variance components."""
    batches = list(panels(ratings))
    if len(batches) == 1:
        return pd.Series([icc.icc(scores).single for scores in batches[0].scores], ratings.classes)
    by_class = map(pooled_components, zip(*(panel.scores for panel in batches), strict=True))
    singles = [float(icc.event_share(*found)) if found else np.nan for found in by_class]
    return pd.Series(singles or np.nan, ratings.classes, float)


def classical_table(ratings: Ratings) -> pd.DataFrame:
    """pingouin's six ICCs with their F tests, for comparison with other studies.

    Each table is cut down to its complete events or complete raters, whichever keeps more.
    Tables that pingouin cannot analyse are left out, and its impossible values are blanked.
    """
    rows = []
    for panel in panels(ratings):
        for name, scores in zip(ratings.classes, map(_complete_part, panel.scores), strict=True):
            if scores.size >= _FEWEST_FOR_PINGOUIN and icc.is_defined(anova(scores)):
                rows += [[panel.batch, name, *scores.shape, *row] for row in _six_iccs(scores)]
    found = ["icc_type", "icc", "F", "df1", "df2", "p", "low", "high"]
    return pd.DataFrame(rows, columns=[*_DESCRIPTION, *found])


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
    numbers = {level: list(map(int, re.findall(r"\d+", level))) for level in commonest}
    ordered = sorted(commonest, key=lambda level: (numbers[level], level))
    return {level: ratings.only(levels == level) for level in ordered}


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


def _nominal_alphas(votes: np.ndarray, seed: int = 0) -> np.ndarray:
    """α and its 95% interval: a row for each class against the rest, then one for all classes.

    `votes` are counts by event and class. The interval is from resampling events. α is NaN where
    no event has two votes, or all the votes are alike.

    >>> _nominal_alphas(np.array([[2, 0], [1, 1], [0, 2]]))[-1, 0].round(3).item()
    0.444
    """
    # Events with the same votes are drawn together, so a large study takes no longer.
    patterns, events = np.unique(votes[votes.sum(axis=1) > 1], axis=0, return_counts=True)
    found = np.full((votes.shape[1] + 1, 3), np.nan)
    if not events.size:
        return found
    found[:, 0] = _alphas(patterns, events[None])[0]
    rng, total = np.random.default_rng(seed), events.sum()
    sizes = icc.chunk_sizes(_ALPHA_DRAWS, len(events))
    drawn = np.vstack([_alphas(patterns, rng.multinomial(total, events / total, n)) for n in sizes])
    for row in np.flatnonzero(~np.isnan(found[:, 0]) & (total > 1)):
        found[row, 1:] = np.nanquantile(drawn[:, row], icc.TAILS)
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
        return 1 - observed / expected


def _complete_part(scores: np.ndarray) -> np.ndarray:
    scores = rated_part(scores)
    rated = ~np.isnan(scores)
    parts = scores[rated.all(axis=1)], scores[:, rated.all(axis=0)]
    return max(parts, key=lambda part: part.size * (min(part.shape) > 1))


def _six_iccs(scores: np.ndarray) -> list[list[object]]:
    import pingouin

    event, rater = np.indices(scores.shape).reshape(2, -1)
    long = pd.DataFrame({"event": event, "rater": rater, "score": scores.ravel()})
    # Perfect agreement makes it divide by zero, and pandas deprecates some of its calls.
    with warnings.catch_warnings(action="ignore"):
        table = pingouin.intraclass_corr(long, "event", "rater", "score")
    table["F"] = table["F"].where(np.isfinite(table["F"]))
    return [
        [row.Type, _possible(row.ICC), row.F, row.df1, row.df2, row.pval, *map(_possible, row.CI95)]
        for row in table.itertuples()
    ]


def _possible(value: float) -> float:
    return value if -np.inf < value <= 1 + 1e-9 else np.nan
