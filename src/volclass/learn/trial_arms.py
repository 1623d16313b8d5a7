"""Whether soft labels train better models than hard ones: the same trees, folds and scores."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from volclass.core.progress import progress
from volclass.learn.boosting import fit_trees
from volclass.learn.bootstrap import paired_scores
from volclass.learn.metrics import fit_temperature, softmax
from volclass.learn.settings import XGBoostSettings

Arms = Mapping[str, Sequence[np.ndarray]]
"""Each arm's arrays, by row and class: one for each draw, if chance decides its labels."""


def hard_labels(votes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The class with most votes, one-hot. Ties are settled by lot."""
    tied = np.isclose(votes, votes.max(axis=1, keepdims=True))
    return np.eye(votes.shape[1])[(tied * (1 + rng.random(votes.shape))).argmax(axis=1)]


def out_of_fold_logits(
    features: np.ndarray,
    labels_of: Callable[[np.ndarray], Arms],
    weights: np.ndarray,
    folds: np.ndarray,
    settings: XGBoostSettings,
    seed: int,
) -> Arms:
    """Each arm's logits for every row, from trees that did not see its fold.

    `labels_of` gives the labels of the training rows, which a mask picks out. Classes are not
    balanced, since that would bend the probabilities that the trial scores.
    """
    settings = settings.model_copy(update={"balance_classes": False})

    def predict(fold: int) -> Arms:
        train = folds != fold
        fit = partial(fit_trees, features[train], weights=weights[train], settings=settings)
        return {
            arm: [fit(labels, seed=seed).logits(features[~train]) for labels in draws]
            for arm, draws in labels_of(train).items()
        }

    parts = [predict(fold) for fold in progress(np.unique(folds), "Training on each kind of label")]
    places = np.argsort(np.argsort(folds, kind="stable"))
    return {arm: list(np.hstack([part[arm] for part in parts])[:, places]) for arm in parts[0]}


def score_arms(
    logits: Arms,
    reference: np.ndarray,
    weights: np.ndarray,
    folds: np.ndarray,
    clusters: np.ndarray,
    seed: int,
) -> pd.DataFrame:
    """`paired_scores` of the rows that have weight, by `calibration`: `temperature` and `none`."""
    rows = weights > 0
    reference, weights, folds = reference[rows], weights[rows], folds[rows]

    def calibrated(values: np.ndarray) -> np.ndarray:
        predicted = np.empty(values.shape)
        for fold in np.unique(folds):
            others = folds != fold
            temperature = fit_temperature(values[others], reference[others], weights[others])
            predicted[~others] = softmax(values[~others], temperature)
        return predicted

    ways: dict[str, Callable[..., np.ndarray]] = {"temperature": calibrated, "none": softmax}
    tables = {}
    for name, convert in ways.items():
        predicted = {arm: [convert(draw[rows]) for draw in draws] for arm, draws in logits.items()}
        tables[name] = paired_scores(predicted, reference, weights, clusters[rows], seed)
    return pd.concat(tables, names=["calibration"]).reset_index(0).reset_index(drop=True)
