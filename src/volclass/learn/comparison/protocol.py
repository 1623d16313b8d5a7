"""Which rows each part of a comparison may see."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import get_args

import numpy as np
import pandas as pd

from volclass.learn.bootstrap import interval, resampled_f1
from volclass.learn.comparison import f1_heading, held_out_f1_heading, sd_heading
from volclass.learn.comparison.algorithms import (
    PAPER_XGBOOST,
    Recipe,
    Strategy,
    predict_folds,
    prepare_fold,
)
from volclass.learn.comparison.search import best_trials, draw_splits, repeated_f1, search
from volclass.learn.examples import Examples, duplicate_weights
from volclass.learn.metrics import class_f1, macro_f1
from volclass.learn.settings import ComparisonSettings
from volclass.learn.splits import assign_folds

_PAPER_ROW = "paper_xgboost"


@dataclass(frozen=True)
class Comparison:
    trials: pd.DataFrame
    results: pd.DataFrame
    """Each algorithm's best settings by each strategy, on the validation and test folds."""
    repeats: pd.DataFrame
    """F1 in each repeated split, with the `unit` that was kept whole."""


def compare(
    examples: Examples, features: np.ndarray, settings: ComparisonSettings, seed: int
) -> Comparison:
    """Search on the training rows, then score the best settings and the paper's.

    SMOTE and these algorithms take hard labels, so a soft label counts as its top class.
    """
    rows = examples.rows("train")
    items = examples.items.iloc[rows]
    units = items[search_unit(examples)].to_numpy()
    folds = assign_folds(_labels(examples, rows), units, settings.folds, seed)
    weights = duplicate_weights(items["duplicate_group"])

    def labels_of(part: np.ndarray) -> np.ndarray:
        return _labels(examples, rows[part])

    algorithms, count = settings.algorithms, settings.trials
    trials = search(features[rows], labels_of, weights, folds, algorithms, count, seed)
    best = best_trials(trials)
    recipes = {name: Recipe(name, json.loads(params)) for name, params in best["params"].items()}
    recipes[_PAPER_ROW] = PAPER_XGBOOST
    results = _held_out_scores(recipes, examples, features, seed)
    results.insert(2, "search_macro_f1", results["algorithm"].map(best["validation_macro_f1"]))
    results.loc[results["strategy"] != "multiclass", "search_macro_f1"] = np.nan
    repeated = {name: recipe for name, recipe in recipes.items() if recipe.algorithm == "xgboost"}
    repeats = _repeat(repeated, examples, features, settings.repeats, seed)
    return Comparison(trials, results, repeats)


def search_unit(examples: Examples) -> str:
    """The column whose values the search's folds keep whole: groups, if it has two to train on."""
    groups = examples.items["group"].iloc[examples.rows("train")]
    return "group" if groups.nunique() > 1 else "duplicate_group"


def summarise_repeats(repeats: pd.DataFrame, classes: Sequence[str]) -> pd.DataFrame:
    """The mean and standard deviation of each F1, by algorithm and unit."""
    runs = repeats.groupby(["algorithm", "unit"], sort=False)
    columns = {
        "repeats": runs.size(),
        "distinct_splits": runs["split"].nunique(),
        "searched": runs["searched"].mean(),
    }
    for name in ["macro_f1", *map(f1_heading, classes)]:
        columns |= {name: runs[name].mean(), sd_heading(name): runs[name].std()}
    return pd.DataFrame(columns).reset_index()


def _labels(examples: Examples, rows: np.ndarray) -> np.ndarray:
    """The classes that a fit on `rows` learns."""
    return examples.targets_of(rows).argmax(axis=1)


def _held_out_scores(
    recipes: Mapping[str, Recipe], examples: Examples, features: np.ndarray, seed: int
) -> pd.DataFrame:
    train, validation, test = map(examples.rows, ["train", "validation", "test"])
    held_out = np.concatenate([validation, test])
    fold = prepare_fold(features[train], _labels(examples, train), features[held_out], seed)
    variants = [
        (name, replace(recipe, strategy=strategy))
        for name, recipe in recipes.items()
        for strategy in get_args(Strategy)
    ]
    fits = predict_folds([(recipe, fold) for _, recipe in variants], seed)
    truth, weights, rows = examples.truth.to_numpy(), examples.scoring_weights, []
    clusters = examples.items[["duplicate_group"]].iloc[test]
    for (name, recipe), classes in zip(variants, fits, strict=True):
        predicted = np.zeros(truth.shape)
        predicted[held_out, classes] = 1
        tested = truth[test], predicted[test], weights[test]
        validated = macro_f1(truth[validation], predicted[validation], weights[validation])
        scores = validated, macro_f1(*tested), *interval(resampled_f1(*tested, clusters, seed))
        rows.append((name, recipe.strategy, *scores, *class_f1(*tested), json.dumps(recipe.params)))
    overall = ["validation_macro_f1", "test_macro_f1", "test_low", "test_high"]
    headings = [*overall, *map(held_out_f1_heading, examples.classes)]
    return pd.DataFrame(rows, columns=["algorithm", "strategy", *headings, "params"])


def _repeat(
    recipes: Mapping[str, Recipe], examples: Examples, features: np.ndarray, count: int, seed: int
) -> pd.DataFrame:
    """These splits deal out every row, so `searched` is the held-out share that the search saw."""
    items, weights = examples.items, examples.scoring_weights
    labels, labels_of = examples.targets.to_numpy().argmax(axis=1), partial(_labels, examples)
    # A group holds several classes, so only items can be stratified.
    strata = {"group": np.zeros_like(labels), "duplicate_group": labels}
    if items["group"].equals(items["duplicate_group"]):
        del strata["group"]
    tables, trained = [], items["role"] == "train"
    for unit, stratum in strata.items():
        splits = draw_splits(items[unit], stratum, weights > 0, count, seed)
        table = repeated_f1(recipes, features, labels_of, examples.truth, weights, splits, seed)
        searched = np.array([np.average(trained[s], weights=weights[s]) for s in splits])
        distinct = pd.factorize(pd.Series([split.tobytes() for split in splits]))[0]
        table.insert(1, "unit", unit)
        table.insert(3, "split", distinct[table["repeat"]])
        table.insert(4, "searched", searched[table["repeat"]] * (table["algorithm"] != _PAPER_ROW))
        tables.append(table)
    return pd.concat(tables, ignore_index=True)
