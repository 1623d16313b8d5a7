"""Raters who stand apart from the rest of their batch: reversed, careless or constant ones."""

import numpy as np
import pandas as pd

from volclass.labels.ratings import Ratings
from volclass.labels.variance import Panel, mean_of_rated, panels

REVERSED = "reversed the scale"
CARELESS = "unrelated to the others"
CONSTANT = "same answer to every event"
OPPOSED = "opposite to the only other rater"
_COLUMNS = ["batch", "rater", "events", "correlation", "rater_concern"]
_FEWEST_EVENTS = 4
_WEAK_CORRELATION = 0.25
_STANDARD_ERRORS = 2.5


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
    answered = pd.MultiIndex.from_frame(ratings.table[keys])
    kept = ~answered.isin(pd.MultiIndex.from_frame(flagged))
    return ratings.only(ratings.table["batch"].isin(flagged["batch"]) & kept)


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
