"""Like with like."""

import math

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, leaves_list, linkage


def alike(vectors: np.ndarray, per_cluster: float) -> list[np.ndarray]:
    """The rows in each cluster of Ward's tree, in the order of its leaves.

    >>> sorted(sorted(rows.tolist()) for rows in alike(np.array([[0], [9], [1], [8]]), 2))
    [[0, 2], [1, 3]]
    """
    if len(vectors) < 2:
        return [np.array([0])] * len(vectors)
    # The best order of leaves costs the cube of their number.
    tree = linkage(vectors, "ward", optimal_ordering=len(vectors) <= 1000)
    order = leaves_list(tree)
    clusters = fcluster(tree, math.ceil(len(vectors) / per_cluster), "maxclust")[order]
    return [order[clusters == number] for number in pd.unique(clusters)]
