"""The soft labels of Mitchinson et al. (2025), equations 5 and 6."""

from functools import partial

import numpy as np

from volclass.labels.icc import icc
from volclass.labels.panels import panels
from volclass.labels.pool import Pool, softmax
from volclass.labels.ratings import Ratings


def paper_pool(ratings: Ratings, temperature: float) -> Pool:
    """softmax(ρ·s̄ / T). ρ is max(0, ICC(2,k)) of the batch and class, or 0 if that is undefined."""
    iccs = [[icc(scores).average for scores in panel.scores] for panel in panels(ratings)]
    reliability = np.fmax(iccs, 0).T[:, ratings.batch_numbers]
    scores = ratings.scores
    return Pool(
        reliability * np.nan_to_num(scores),
        (~np.isnan(scores)).astype(float),
        partial(softmax, temperature=temperature),
    )
