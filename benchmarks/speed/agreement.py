"""The ICC beside pingouin's, on synthetic ratings."""

import numpy as np
import pandas as pd
import pingouin

from benchmarks.speed.measure import Row, timed
from volclass.labels.agreement import agreement_table
from volclass.labels.icc import resampled_iccs
from volclass.labels.ratings import Ratings

DRAWS = 2000
TIMED_DRAWS = 40
CLASSES = ["VT", "HYB", "LP", "OT"]


def study(batches: int, events: int, raters: int, classes: list[str]) -> Ratings:
    rng = np.random.default_rng(0)
    shape = batches, events, raters
    keys = np.indices(shape).reshape(3, -1).T
    table = pd.DataFrame(keys, columns=["batch", "event", "rater"]).astype(str)
    for name in classes:
        scores = rng.normal(size=(batches, events, 1)) + rng.normal(size=shape)
        table[name] = np.tanh(scores).ravel()
    return Ratings(table, classes)


def pingouin_icc(table: pd.DataFrame) -> float:
    iccs = pingouin.intraclass_corr(table, "event", "rater", "VT")
    return iccs.set_index("Type").loc["ICC(A,1)", "ICC"]


def bootstrap_row(batches):
    """pingouin is timed on `TIMED_DRAWS` draws of one table, and scaled."""
    ratings = study(batches, 10, 12, CLASSES)
    first = ratings.table.head(120)
    scores = first["VT"].to_numpy().reshape(10, 12)
    picks = np.random.default_rng(1).integers(10, size=(TIMED_DRAWS, 10))
    drawn = [first.assign(VT=scores[pick].ravel()) for pick in picks]
    expected, theirs = timed(lambda: list(map(pingouin_icc, drawn)), 3)
    counts = np.array([np.bincount(pick, minlength=10) for pick in picks], dtype=float)
    np.testing.assert_allclose(resampled_iccs(scores, counts), expected, atol=1e-9)
    tables = batches * len(CLASSES)
    ours, theirs = (
        timed(lambda: agreement_table(ratings, DRAWS), 3)[1],
        theirs.scaled(DRAWS * tables / TIMED_DRAWS),
    )
    return Row("ICC with 2,000 draws", f"{tables} tables", ours, "pingouin (scaled)", theirs, 1000)


def rows(_):
    yield from map(bootstrap_row, (8, 80))
