"""How far each answer backs each class, from 0 to 1, whichever sliders were left alone."""

import numpy as np

from volclass.labels.pool import group_sums
from volclass.labels.ratings import Ratings


def class_support(ratings: Ratings) -> np.ndarray:
    """By class and answer. Untouched sliders share what the highest score leaves short of 1.

    So one slider at the top is a vote for its class, and one at the bottom a vote for the rest.
    """
    support = ((ratings.scores + 1) / 2).clip(0, 1)
    untouched = np.isnan(support)
    if not untouched.any():
        return support
    batches, raters = ratings.batch_numbers, ratings.rater_numbers
    # Where raters score several classes, one that nobody in the batch scored was not on offer.
    offered = (group_sums(~untouched, batches) > 0)[:, batches] | ((~untouched).sum(axis=0) == 1)
    sharing = untouched & offered
    if ratings.form == "one_sided":
        # These sliders rest at 0, so a rater who never enters 0 says no by leaving them alone.
        sharing &= (np.bincount(raters, (support == 0).any(axis=0)) > 0)[raters]
    share = (1 - np.nanmax(support, axis=0)) / np.maximum(sharing.sum(axis=0), 1)
    return np.where(untouched, sharing * share, support)


def top_shares(support: np.ndarray) -> np.ndarray:
    """A vote for the highest class, on the first axis. A tie splits it.

    >>> top_shares(np.array([0.9, 0.2, 0.9])).tolist()
    [0.5, 0.0, 0.5]
    """
    top = support >= support.max(axis=0) - 1e-9
    return np.asarray(top / top.sum(axis=0))


def has_preference(support: np.ndarray) -> np.ndarray:
    """By answer: whether it tells the classes apart. One that does not is an abstention."""
    return np.asarray(np.ptp(support, axis=0) > 1e-9)
