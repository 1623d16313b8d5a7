"""The one protocol by which every model is judged, and the held-out predictions that it gives."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from volclass.core.output import write_table
from volclass.learn.bootstrap import score_intervals
from volclass.learn.examples import Examples, duplicate_weights
from volclass.learn.metrics import class_f1, fit_temperature, log_loss, score, softmax

FitAndPredict = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Fit on the first rows, and give logits for the second."""


@dataclass(frozen=True)
class HeldOut:
    """Predictions for items that the predicting fit never saw."""

    rows: pd.DataFrame
    """Each item's row of `Examples.items`, once for each `split` that scored it."""
    classes: Sequence[str]
    truth: np.ndarray
    probabilities: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: pd.Series | np.ndarray) -> "HeldOut":
        mask = np.asarray(chosen)
        rows = self.rows[mask].reset_index(drop=True)
        return HeldOut(rows, self.classes, self.truth[mask], self.probabilities[mask])

    def of(self, *splits: str) -> "HeldOut":
        return self[self.rows["split"].isin(splits)]

    def widest(self) -> "HeldOut":
        """One prediction for as many items as have one, each from a fit without its group."""
        return self.of("cv") or self.of("validation", "test")

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Truth, probabilities and weights, as the metrics take them."""
        return self.truth, self.probabilities, duplicate_weights(self.rows["duplicate_group"])

    @property
    def clusters(self) -> pd.DataFrame:
        """What a bootstrap draws. Groups can be resampled only where there are several."""
        return self.rows[["group"] * (self.rows["group"].nunique() > 3) + ["duplicate_group"]]

    def top_classes(self) -> pd.DataFrame:
        """The rows, each with its `truth`, its predicted `label`, and the `confidence` in that."""
        truth, label = (
            pd.array(np.take(self.classes, of.argmax(axis=1)), str)
            for of in (self.truth, self.probabilities)
        )
        return self.rows.assign(truth=truth, label=label, confidence=self.probabilities.max(axis=1))

    def mistakes(self) -> pd.DataFrame:
        """`item, label, predicted, confidence` of each wrong prediction, the surest first."""
        wrong = self.top_classes().query("truth != label")
        wrong = wrong.sort_values("confidence", ascending=False).drop_duplicates("duplicate_group")
        names = {"truth": "label", "label": "predicted"}
        return wrong[["item", *names, "confidence"]].rename(columns=names)

    def scores(self, seed: int) -> dict[str, float]:
        """Metrics named like `test_macro_f1`, each with its 95% confidence interval."""
        scores: dict[str, float] = {}
        for split in self.rows["split"].unique():
            part = self.of(split)
            found = score(*part.arrays)
            for name, ends in score_intervals(*part.arrays, part.clusters, seed).items():
                found[f"{name}_low"], found[f"{name}_high"] = ends
            found["items"] = part.rows["duplicate_group"].nunique()
            scores |= {f"{split}_{name}": round(float(value), 6) for name, value in found.items()}
        return scores

    def save(self, path: Path) -> None:
        arrays = [
            pd.DataFrame(values, columns=_stored_columns(part, self.classes))
            for part, values in {"t": self.truth, "p": self.probabilities}.items()
        ]
        write_table(pd.concat([self.rows, *arrays], axis=1), path)

    @classmethod
    def load(cls, path: Path, classes: Sequence[str]) -> "HeldOut":
        table = pd.read_parquet(path)
        if "duplicate_group" not in table:  # Model folders of format 2.
            table = table.rename(columns={"grain": "duplicate_group", "grain_fold": "mixed_fold"})
        truth, probabilities = (table[_stored_columns(part, classes)] for part in "tp")
        rows = table.drop(columns=[*truth, *probabilities])
        return cls(rows, classes, truth.to_numpy(), probabilities.to_numpy())


def evaluate(
    examples: Examples, fit_and_predict: FitAndPredict, cross_validations: Sequence[str]
) -> tuple[HeldOut, float]:
    """Hold out the validation and test folds, after any of `cv` and `grain_cv`.

    No fold is scored with a temperature that it helped to fit, apart from validation. The one
    that is returned is for a refit on everything, and is fitted on every held-out fold.
    """
    logits = {split: np.zeros(examples.truth.shape) for split in [*cross_validations, "validation"]}
    for split in cross_validations:
        for others, fold in _folds(examples, split):
            logits[split][fold] = fit_and_predict(others, fold)
    held_out = examples.rows("validation", "test")
    logits["validation"][held_out] = fit_and_predict(examples.rows("train"), held_out)
    return _calibrate(examples, logits)


def evaluate_average(examples: Examples, members: Sequence[HeldOut]) -> tuple[HeldOut, float]:
    """`evaluate`, for the mean of the `members`' log probabilities, on what they all scored."""
    items, logits = examples.items["item"], {}
    for splits in (["cv"], ["grain_cv"], ["validation", "test"]):
        if all(parts := [member.of(*splits) for member in members]):
            tables = (pd.DataFrame(part.probabilities, part.rows["item"]) for part in parts)
            logs = np.log([table.reindex(items).clip(1e-12) for table in tables])
            logits[splits[0]] = np.nan_to_num(logs.mean(axis=0))
    # A network that was trained further leaves out the items that it knew.
    shared = set.intersection(*(set(member.widest().rows["item"]) for member in members))
    unscored = ~items.isin(shared) & (examples.items["role"].ne("train") | ("cv" in logits))
    truth = examples.truth.mul(~unscored, axis=0)
    return _calibrate(replace(examples, truth=truth), logits)


def _folds(examples: Examples, split: str) -> list[tuple[np.ndarray, np.ndarray]]:
    folds = examples.items["fold" if split == "cv" else "mixed_fold"].to_numpy()
    return [(np.flatnonzero(folds != f), np.flatnonzero(folds == f)) for f in np.unique(folds)]


def _calibrate(examples: Examples, by_split: Mapping[str, np.ndarray]) -> tuple[HeldOut, float]:
    """The logits of `validation` hold those of the test fold too."""
    truth, weights = examples.truth.to_numpy(), examples.scoring_weights
    cross_validations = [split for split in by_split if split != "validation"]

    def temperature_on(logits: np.ndarray, rows: np.ndarray, shares: np.ndarray = weights) -> float:
        return fit_temperature(logits[rows], examples.truth_of(rows), shares[rows])

    tables, temperatures = {}, {}
    for split in cross_validations:
        logits, predicted = by_split[split], np.zeros(truth.shape)
        for others, fold in _folds(examples, split):
            predicted[fold] = softmax(logits[fold], temperature_on(logits, others))
        tables[split] = predicted
        temperatures[split] = temperature_on(logits, np.arange(len(truth)))

    logits, held_out = by_split["validation"], examples.rows("validation", "test")
    untested = examples.rows("train", "validation")
    validating = weights * examples.items["role"].eq("validation").to_numpy()
    temperature = temperature_on(logits, untested, validating)
    tables = dict.fromkeys(["validation", "test"], softmax(logits, temperature)) | tables
    fallback = fit_temperature(logits[held_out], truth[held_out], weights[held_out])
    rows = pd.concat([examples.items.assign(split=split) for split in tables], ignore_index=True)
    tiled = np.tile(truth, (len(tables), 1))
    every = HeldOut(rows, examples.classes, tiled, np.vstack([*tables.values()]))
    scored = rows["split"].isin(cross_validations) | rows["split"].eq(rows["role"])
    return every[scored & every.truth.any(axis=1)], temperatures.get("cv", fallback)


def present_f1(truth: pd.Series, label: pd.Series, groups: pd.Series) -> float:
    """Macro-F1 over the classes in `truth`. To predict another is one miss, not a class at 0.

    >>> truth, groups = pd.Series(list("aabb")), pd.Series(range(4))
    >>> round(present_f1(truth, pd.Series(list("aabc")), groups), 3)
    0.833
    """
    codes, classes = pd.factorize(pd.concat([truth, label]))
    true, given = np.eye(len(classes))[codes.reshape(2, -1)]
    return float(class_f1(true, given, duplicate_weights(groups))[: truth.nunique()].mean())


def selection_scores(rivals: Sequence[HeldOut]) -> list[tuple[float, float]]:
    """Macro-F1 and minus the log loss of each rival's predictions of one data set.

    They are scored on every fold that all have, apart from the test fold.
    """
    split = "cv" if all(rival.of("cv") for rival in rivals) else "validation"
    parts = [rival.of(split) for rival in rivals]
    shared = set.intersection(*(set(part.rows.query("role != 'test'")["item"]) for part in parts))
    scores = []
    for part in parts:
        part = part[part.rows["item"].isin(shared)]
        top = part.top_classes()
        f1 = present_f1(top["truth"], top["label"], top["duplicate_group"])
        scores.append((f1, -log_loss(*part.arrays)))
    return scores


def _stored_columns(part: str, classes: Sequence[str]) -> list[str]:
    """A class may have any name, even that of another column."""
    return [f"{part}:{name}" for name in classes]
