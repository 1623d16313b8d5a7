"""pingouin's table of all six ICCs with their F tests, for comparison with other studies."""

import warnings

import numpy as np
import pandas as pd
import pingouin

from volclass.labels.icc import is_defined
from volclass.labels.ratings import Ratings
from volclass.labels.variance import anova, panels, rated_part

_COLUMNS = ["batch", "class", "events", "raters", "icc_type", "icc", "F", "df1", "df2", "p"]
_FEWEST_SCORES = 5


def classical_table(ratings: Ratings) -> pd.DataFrame:
    """Each table is cut down to its complete events or complete raters, whichever keeps more.

    Tables that pingouin cannot analyse are left out, and its impossible values are blanked.
    """
    rows = []
    for panel in panels(ratings):
        for name, scores in zip(ratings.classes, map(_complete_part, panel.scores), strict=True):
            if scores.size >= _FEWEST_SCORES and is_defined(anova(scores)):
                rows += [[panel.batch, name, *scores.shape, *row] for row in _six_iccs(scores)]
    return pd.DataFrame(rows, columns=[*_COLUMNS, "low", "high"])


def _complete_part(scores: np.ndarray) -> np.ndarray:
    scores = rated_part(scores)
    rated = ~np.isnan(scores)
    parts = scores[rated.all(axis=1)], scores[:, rated.all(axis=0)]
    return max(parts, key=lambda part: part.size * (min(part.shape) > 1))


def _six_iccs(scores: np.ndarray) -> list[list[object]]:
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


def _possible(icc: float) -> float:
    return icc if -np.inf < icc <= 1 + 1e-9 else np.nan
