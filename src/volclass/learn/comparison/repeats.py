"""How much a score owes to the split."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from volclass.core.parallel import spread
from volclass.learn.comparison.algorithms import Recipe, predict_fold
from volclass.learn.comparison.folds import prepare_fold
from volclass.learn.metrics import class_f1, confusion

HELD_OUT_SHARE = 0.2


def draw_splits(
    units: pd.Series, strata: np.ndarray, scorable: np.ndarray, count: int, seed: int
) -> np.ndarray:
    """By split and row: whether it is held out, as one of a fifth of the `scorable` units.

    Units stay whole. Each of the `strata` gives up its share of them, to within one.
    """
    rng = np.random.default_rng(seed)
    codes = pd.factorize(units)[0]
    candidates, first_rows = np.unique(codes[scorable], return_index=True)
    strata = strata[scorable][first_rows]
    size = max(1, round(HELD_OUT_SHARE * len(candidates)))
    splits = np.empty((count, len(codes)), bool)
    for split in splits:
        order = np.lexsort([rng.random(len(candidates)), strata])
        places = (np.arange(size) + rng.random()) * len(candidates) / size
        split[:] = np.isin(codes, candidates[order[places.astype(int)]])
    return splits


def repeated_f1(
    recipes: Mapping[str, Recipe],
    features: np.ndarray,
    labels_of: Callable[[np.ndarray], np.ndarray],
    truth: pd.DataFrame,
    weights: np.ndarray,
    splits: np.ndarray,
    seed: int,
) -> pd.DataFrame:
    """`algorithm, repeat, macro_f1` and `f1:<class>`. Split number n is fitted with `seed + n`."""
    predict = partial(_predict_split, list(recipes.values()), features)
    jobs = [(number, out, labels_of(~out)) for number, out in enumerate(splits, seed)]
    results = spread(predict, jobs, "Repeating the split", "processes")
    true, one_hot, rows = truth.to_numpy(), np.eye(truth.shape[1]), []
    for number, predictions in enumerate(results):
        split = splits[number]
        for name, predicted in zip(recipes, predictions, strict=True):
            f1 = class_f1(confusion(true[split], one_hot[predicted], weights[split]))
            rows.append((name, number, np.nanmean(f1), *f1))
    return pd.DataFrame(rows, columns=["algorithm", "repeat", "macro_f1", *"f1:" + truth.columns])


def _predict_split(
    recipes: Sequence[Recipe],
    features: np.ndarray,
    split: tuple[int, np.ndarray, np.ndarray],
) -> list[np.ndarray]:
    seed, out, labels = split
    fold = prepare_fold(features[~out], labels, features[out], seed)
    return [predict_fold(recipe, fold, seed) for recipe in recipes]
