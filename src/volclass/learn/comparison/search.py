"""A Bayesian search for each algorithm's settings, and how much a score owes to the split."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import optuna
import pandas as pd
from optuna.samplers import TPESampler

from volclass.core.parallel import spread
from volclass.core.progress import progress
from volclass.learn.comparison import f1_heading
from volclass.learn.comparison.algorithms import (
    SPACES,
    Recipe,
    predict_fold,
    predict_folds,
    prepare_fold,
)
from volclass.learn.metrics import class_f1, macro_f1
from volclass.learn.settings import Algorithm

TRIAL_COLUMNS = ["algorithm", "trial", "validation_macro_f1", "params"]
_MOST_RANDOM_TRIALS = 10
_HELD_OUT_SHARE = 0.2


def search(
    features: np.ndarray,
    labels_of: Callable[[np.ndarray], np.ndarray],
    weights: np.ndarray,
    folds: np.ndarray,
    algorithms: Sequence[Algorithm],
    trials: int,
    seed: int,
) -> pd.DataFrame:
    """A row for each trial, with the macro-F1 of its pooled out-of-fold predictions.

    The searches advance in step, so that all their fits share the cores, and the result does not
    depend on how many cores there are. Each fold is scaled and oversampled once.
    `labels_of` gives the classes of the rows that a mask picks out.
    """
    masks = [folds == fold for fold in np.unique(folds)]
    prepared = [prepare_fold(features[~out], labels_of(~out), features[out], seed) for out in masks]
    labels, order = labels_of(np.ones(len(folds), bool)), np.argsort(folds, kind="stable")
    one_hot = np.eye(max(labels.max(), *(fold.labels.max() for fold in prepared)) + 1)
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = partial(TPESampler, n_startup_trials=min(_MOST_RANDOM_TRIALS, trials // 2), seed=seed)
    # The slowest go first, so that no core waits for a late one.
    names = [name for name in reversed(SPACES) if name in algorithms]
    studies = {name: optuna.create_study(direction="maximize", sampler=sampler()) for name in names}
    rows = []
    for number in progress(range(trials), "Searching"):
        asked = {name: study.ask() for name, study in studies.items()}
        recipes = [Recipe(name, _suggest(trial, name)) for name, trial in asked.items()]
        fits = predict_folds([(recipe, fold) for recipe in recipes for fold in prepared], seed)
        predictions = np.concatenate(fits).reshape(len(recipes), -1)
        for recipe, predicted in zip(recipes, predictions, strict=True):
            f1 = macro_f1(one_hot[labels[order]], one_hot[predicted], weights[order])
            studies[recipe.algorithm].tell(asked[recipe.algorithm], f1)
            rows.append((recipe.algorithm, number, f1, json.dumps(recipe.params)))
    table = pd.DataFrame(rows, columns=TRIAL_COLUMNS)
    return table.sort_values(["algorithm", "trial"], ignore_index=True)


def best_trials(trials: pd.DataFrame) -> pd.DataFrame:
    """Each algorithm's best trial, the best of all first."""
    ranked = trials.sort_values("validation_macro_f1", ascending=False, kind="stable")
    return ranked.drop_duplicates("algorithm").set_index("algorithm")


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
    size = max(1, round(_HELD_OUT_SHARE * len(candidates)))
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
    """`algorithm, repeat, macro_f1` and each class's F1. Split n is fitted with `seed + n`."""

    def predict(job: tuple[int, np.ndarray, np.ndarray]) -> list[np.ndarray]:
        own_seed, out, labels = job
        fold = prepare_fold(features[~out], labels, features[out], own_seed)
        return [predict_fold(recipe, fold, own_seed) for recipe in recipes.values()]

    jobs = [(number, out, labels_of(~out)) for number, out in enumerate(splits, seed)]
    results = spread(predict, jobs, "Repeating the split", "processes")
    true, one_hot, rows = truth.to_numpy(), np.eye(truth.shape[1]), []
    for number, (split, predictions) in enumerate(zip(splits, results, strict=True)):
        for name, predicted in zip(recipes, predictions, strict=True):
            f1 = class_f1(true[split], one_hot[predicted], weights[split])
            rows.append((name, number, np.nanmean(f1), *f1))
    return pd.DataFrame(rows, columns=["algorithm", "repeat", "macro_f1", *map(f1_heading, truth)])


def _suggest(trial: optuna.Trial, algorithm: Algorithm) -> dict[str, Any]:
    """Rounded before they are tried, so that what is printed is what was scored."""
    params: dict[str, Any] = {}
    for name, space in SPACES[algorithm].items():
        match space:
            case int(low), int(high):
                params[name] = trial.suggest_int(name, low, high, log=True)
            case float(low), float(high):
                params[name] = float(f"{trial.suggest_float(name, low, high, log=True):.2g}")
            case _:
                params[name] = trial.suggest_categorical(name, space)
    return params
