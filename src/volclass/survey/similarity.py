"""An order in which items that look alike stand together."""

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, leaves_list, linkage

from volclass.survey.batches import centred_ranks

ITEMS_PER_CLUSTER = 16


def cluster_items(features: pd.DataFrame) -> pd.Series:
    """Each item's cluster, numbered from 0, in the order of the leaves of Ward's tree."""
    if len(features) < 2:
        return pd.Series(0, features.index)
    # The best order of leaves costs the cube of their number.
    tree = linkage(centred_ranks(features), "ward", optimal_ordering=len(features) <= 1000)
    order = leaves_list(tree)
    clusters = fcluster(tree, np.ceil(len(features) / ITEMS_PER_CLUSTER), "maxclust")
    return pd.Series(pd.factorize(clusters[order])[0], features.index[order])
