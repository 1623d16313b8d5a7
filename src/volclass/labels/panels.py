"""Each batch's ratings as one array."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from volclass.core.errors import InputError
from volclass.labels.ratings import Ratings

MAX_RATERS = 500
MAX_CELLS = 30_000_000


@dataclass(frozen=True)
class Panel:
    """One batch and those who rated it, in the file's order."""

    batch: str
    events: pd.Index
    raters: pd.Index
    scores: np.ndarray
    """By class, event and rater. NaN is not rated."""


def panels(ratings: Ratings, values: np.ndarray | None = None) -> Iterator[Panel]:
    """Of the scores, or of other `values` by class and answer."""
    scored = ratings.scored
    scores = scored[ratings.classes].to_numpy(float) if values is None else values.T
    event_ids, rater_ids = scored["event"].array, scored["rater"].array
    batches = scored["batch"]
    # Grouping and copying the ids would take longer than all the rest.
    only = len(batches) and batches.eq(batches.iloc[0]).all()
    parts = {batches.iloc[0]: slice(None)} if only else scored.groupby("batch", sort=False).indices
    for batch, rows in parts.items():
        event_codes, events = pd.factorize(event_ids[rows])
        rater_codes, raters = pd.factorize(rater_ids[rows])
        shape = scores.shape[1], len(events), len(raters)
        if len(raters) > MAX_RATERS or np.prod(shape) > MAX_CELLS:
            raise InputError(
                f"Batch {batch} has {len(events):,} events and {len(raters):,} raters. The limits "
                f"are {MAX_RATERS:,} raters and {MAX_CELLS:,} classes × events × raters. "
                "Split it with a batch column."
            )
        grid = np.full(shape, np.nan)
        grid[:, event_codes, rater_codes] = scores[rows].T
        yield Panel(str(batch), pd.Index(events), pd.Index(raters), grid)


def rated_part(scores: np.ndarray) -> np.ndarray:
    """A table of events by raters, less the rows and columns that hold no score."""
    rated = ~np.isnan(scores)
    return scores if rated.all() else scores[rated.any(axis=1)][:, rated.any(axis=0)]


def mean_of_rated(scores: np.ndarray, axis: int) -> np.ndarray:
    """The mean of the scores that are there, and NaN where none is."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(scores, axis) / (~np.isnan(scores)).sum(axis))
