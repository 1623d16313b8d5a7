"""What sets a sample apart, other than its mix of classes: its lamp, its focus, its magma."""

import numpy as np
import pandas as pd


def sample_effects(vectors: np.ndarray, masses: np.ndarray, samples: pd.Series) -> np.ndarray:
    """A row for each class in each sample: how far its mean lies from the whole class's mean.

    `masses` is each item's weight in each class. A row is scaled by the root of its weight, so
    along any direction the squares add up to the between-sample sum of squares.
    """
    members, effects = samples.groupby(samples.to_numpy()).indices.values(), []
    for mass in masses.T[masses.any(axis=0)]:
        centre = mass @ vectors / mass.sum()
        for rows in members:
            if weight := mass[rows].sum():
                effects.append((mass[rows] @ vectors[rows] / weight - centre) * weight**0.5)
    return np.array(effects)
