"""The agreement of each batch on each class: Table 2 of Mitchinson et al. (2025)."""

import numpy as np
import pandas as pd

from volclass.labels.alpha import nominal_alphas
from volclass.labels.anova import pooled_components
from volclass.labels.bootstrap import bootstrap_limits
from volclass.labels.icc import event_share, f_limits, icc, panel_size
from volclass.labels.panels import Panel, panels, rated_part
from volclass.labels.pool import group_sums
from volclass.labels.ratings import Ratings
from volclass.labels.reliability import spearman_brown

_LIMITS = ["icc_single_low", "icc_single_high", "icc_average_low", "icc_average_high"]
COLUMNS = ["batch", "class", "events", "raters", "icc_single", "icc_average", *_LIMITS]
_BOOTSTRAP_COLUMNS = [name.replace("icc", "bootstrap") for name in _LIMITS]
ALPHA_COLUMNS = [
    f"krippendorff_alpha{scope}{end}" for scope in ("_class", "") for end in ("", "_low", "_high")
]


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
