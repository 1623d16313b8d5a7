"""The agreement of each batch on each class: Table 2 of Mitchinson et al. (2025)."""

import numpy as np
import pandas as pd

from volclass.labels.anova import pooled_components
from volclass.labels.bootstrap import bootstrap_limits
from volclass.labels.icc import event_share, f_limits, icc, panel_size
from volclass.labels.panels import panels, rated_part
from volclass.labels.ratings import Ratings
from volclass.labels.reliability import spearman_brown

_LIMITS = ["icc_single_low", "icc_single_high", "icc_average_low", "icc_average_high"]
COLUMNS = ["batch", "class", "events", "raters", "icc_single", "icc_average", *_LIMITS]
_BOOTSTRAP_COLUMNS = [name.replace("icc", "bootstrap") for name in _LIMITS]


def agreement_table(ratings: Ratings, bootstrap_draws: int = 0, seed: int = 0) -> pd.DataFrame:
    """`COLUMNS`, then `ratings_per_event` and, given draws, the bootstrap's limits."""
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
    return pd.DataFrame(rows, columns=[*COLUMNS, *extra])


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
