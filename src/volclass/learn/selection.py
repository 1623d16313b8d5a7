"""Scoring rival models on the same held-out items, to choose between them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from volclass.learn.examples import view_weights
from volclass.learn.held_out import unpack, widest
from volclass.learn.metrics import log_loss


def known_classes(predictions: pd.DataFrame) -> list[str]:
    return [column[2:] for column in predictions.filter(regex="^p:")]


def top_classes(predictions: pd.DataFrame) -> pd.DataFrame:
    """The held-out rows, each with its `truth` and the `label` from a fit that never saw it."""
    rows = widest(predictions)
    truth, label = (rows.filter(regex=f"^{kind}:").idxmax(axis=1).str[2:] for kind in "tp")
    return rows.assign(truth=truth, label=label)


def present_f1(truth: pd.Series, label: pd.Series, grains: pd.Series) -> float:
    """Macro-F1 over the classes in `truth`. To predict another is one miss, not a class at 0.

    >>> truth, grains = pd.Series(list("aabb")), pd.Series(range(4))
    >>> round(present_f1(truth, pd.Series(list("aabc")), grains), 3)
    0.833
    """
    weights = view_weights(grains)
    present = truth.unique().to_numpy(object)[:, None]
    true, given = truth.to_numpy(object) == present, label.to_numpy(object) == present
    return float(np.mean(2 * ((true & given) @ weights) / (true @ weights + given @ weights)))


def selection_scores(rivals: Sequence[pd.DataFrame]) -> list[tuple[float, float]]:
    """Macro-F1 and minus the log loss of each rival's predictions of one data set.

    They are scored on every fold that all have, apart from the test fold, which only reports.
    """
    if not all(rows["split"].eq("cv").any() for rows in rivals):
        rivals = [rows[rows["split"] == "validation"] for rows in rivals]
    tables = [top_classes(rows).query("role != 'test'") for rows in rivals]
    shared = set.intersection(*(set(table["item"]) for table in tables))
    tables = [table[table["item"].isin(shared)] for table in tables]
    return [
        (
            present_f1(table["truth"], table["label"], table["grain"]),
            -log_loss(*unpack(table, known_classes(table))),
        )
        for table in tables
    ]
