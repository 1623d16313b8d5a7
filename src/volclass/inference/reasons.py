"""Why an item got its label, in a few words."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from volclass.learn.novelty import Familiarity

_FEATURES_NAMED = 3
_NEIGHBOURS = 10


def feature_reasons(
    contributions: np.ndarray, features: np.ndarray, training: Familiarity, names: Sequence[str]
) -> list[list[str]]:
    """The features whose SHAP values most favour each row's label."""
    return [
        [
            f"{'high' if row[at] > training.centre[at] else 'low'} {names[at]} "
            f"({row[at]:.3g}): {pushes[at]:+.2f}"
            for at in np.argsort(-pushes[:-1])[:_FEATURES_NAMED]
            if pushes[at] > 0
        ]
        for pushes, row in zip(contributions, features, strict=True)
    ]


def neighbour_reasons(
    training: Familiarity, vectors: np.ndarray, classes: Sequence[str]
) -> list[list[str]]:
    """The classes of the training items that the network finds most alike."""
    reasons = []
    for labels in training.nearest_labels(vectors, _NEIGHBOURS):
        counts = ", ".join(
            f"{n} {classes[label]}" for label, n in Counter[int](labels).most_common()
        )
        reasons.append([f"Its {len(labels)} nearest training items: {counts}"])
    return reasons
