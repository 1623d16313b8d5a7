"""Predictions for items that the predicting fit never saw, and their scores."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from volclass.learn.bootstrap import score_limits
from volclass.learn.examples import view_weights
from volclass.learn.metrics import score

SPLITS = {
    "validation": "the fold on which models are chosen",
    "test": "a fold that only reports",
    "cv": "every fold in turn",
    "grain_cv": "every fold in turn, with samples mixed across folds",
}


def unpack(
    predictions: pd.DataFrame, classes: Sequence[str]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Truth, predicted probabilities and weights, as the metrics take them."""
    truth, predicted = (
        predictions[[f"{prefix}:{name}" for name in classes]].to_numpy() for prefix in "tp"
    )
    return truth, predicted, view_weights(predictions["grain"])


def widest(predictions: pd.DataFrame) -> pd.DataFrame:
    """One prediction for as many items as have one, each from a fit without its group."""
    splits = ["cv"] if predictions["split"].eq("cv").any() else ["validation", "test"]
    return predictions[predictions["split"].isin(splits)].reset_index(drop=True)


def clusters(predictions: pd.DataFrame) -> pd.DataFrame:
    """What a bootstrap draws. Groups can be resampled only where there are several."""
    return predictions[["group", "grain"] if predictions["group"].nunique() > 3 else ["grain"]]


def score_splits(predictions: pd.DataFrame, classes: Sequence[str], seed: int) -> dict[str, float]:
    """Metrics named like `test_macro_f1`, each with its 95% limits."""
    scores: dict[str, float] = {}
    for split, rows in predictions.groupby("split", sort=False):
        arrays = unpack(rows, classes)
        found = score(*arrays)
        for name, both in score_limits(*arrays, clusters(rows), seed).items():
            found[f"{name}_low"], found[f"{name}_high"] = both
        found["items"] = rows["grain"].nunique()
        scores |= {f"{split}_{name}": round(float(value), 6) for name, value in found.items()}
    return scores


def mistakes(predictions: pd.DataFrame, classes: Sequence[str]) -> pd.DataFrame:
    """`item, label, predicted, confidence` of each grain that was got wrong, the surest first."""
    truth, predicted, _ = unpack(predictions, classes)
    table = predictions[["item", "grain"]].assign(
        label=np.take(classes, truth.argmax(axis=1)),
        predicted=np.take(classes, predicted.argmax(axis=1)),
        confidence=predicted.max(axis=1),
    )
    wrong = table[table["label"] != table["predicted"]].sort_values("confidence", ascending=False)
    return wrong.drop_duplicates("grain").drop(columns="grain")
