"""The one protocol by which every model is judged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from volclass.learn.calibration import fit_temperature, softmax
from volclass.learn.examples import Examples, view_weights

FitAndPredict = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Fit on the first rows, and give logits for the second."""


@dataclass(frozen=True)
class Evaluation:
    predictions: pd.DataFrame
    """Items' columns, `split`, and each class's truth `t:<class>` and probability `p:<class>`."""
    temperature: float
    """For a model that is refitted on everything."""


def evaluate(
    examples: Examples, fit_and_predict: FitAndPredict, cross_validations: Sequence[str]
) -> Evaluation:
    """Hold out the validation and test folds, after any of `cv` and `grain_cv`.

    No fold is scored with a temperature that it helped to fit, apart from validation.
    """
    truth = examples.truth.to_numpy()
    weights = view_weights(examples.items["grain"]) * truth.any(axis=1)

    def temperature_on(logits: np.ndarray, rows: np.ndarray) -> float:
        return fit_temperature(logits[rows], examples.truth_of(rows), weights[rows])

    tables, temperatures = {}, {}
    for split in cross_validations:
        folds = examples.items["fold" if split == "cv" else "grain_fold"].to_numpy()
        parts = [(np.flatnonzero(folds != f), np.flatnonzero(folds == f)) for f in np.unique(folds)]
        logits, predicted = np.zeros(truth.shape), np.zeros(truth.shape)
        for others, fold in parts:
            logits[fold] = fit_and_predict(others, fold)
        for others, fold in parts:
            predicted[fold] = softmax(logits[fold], temperature_on(logits, others))
        tables[split] = _table(examples, predicted)
        temperatures[split] = temperature_on(logits, np.arange(len(truth)))

    held_out = examples.rows("validation", "test")
    logits = np.zeros(truth.shape)
    logits[held_out] = fit_and_predict(examples.rows("train"), held_out)
    untested = examples.rows("train", "validation")
    validating = weights * examples.items["role"].eq("validation").to_numpy()
    temperature = fit_temperature(
        logits[untested], examples.truth_of(untested), validating[untested]
    )
    table = _table(examples, softmax(logits, temperature))
    tables = {role: table[table["role"] == role] for role in ("validation", "test")} | tables
    predictions = pd.concat([table.assign(split=split) for split, table in tables.items()])
    fallback = fit_temperature(logits[held_out], truth[held_out], weights[held_out])
    return Evaluation(predictions.reset_index(drop=True), temperatures.get("cv", fallback))


def _table(examples: Examples, predicted: np.ndarray) -> pd.DataFrame:
    probabilities = pd.DataFrame(predicted, columns=examples.classes)
    parts = [examples.items, examples.truth.add_prefix("t:"), probabilities.add_prefix("p:")]
    return pd.concat(parts, axis=1)[examples.truth.any(axis=1)]
