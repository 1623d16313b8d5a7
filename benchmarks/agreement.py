"""The ICC's speed beside pingouin's, on synthetic ratings, in CPU time.

Run: python benchmarks/agreement.py
"""

import time
import timeit
import tracemalloc
from collections.abc import Callable

import numpy as np
import pandas as pd
import pingouin
from threadpoolctl import threadpool_limits

from volclass.labels.agreement import agreement_table
from volclass.labels.bootstrap import resampled_iccs
from volclass.labels.icc import f_limits, icc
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
    return Ratings(table)


def timed(work: Callable[[], object]) -> tuple[object, float]:
    return work(), min(timeit.repeat(work, timer=time.process_time, repeat=3, number=1))


def peak_mb(work: Callable[[], object]) -> float:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def pingouin_icc(table: pd.DataFrame) -> float:
    iccs = pingouin.intraclass_corr(table, "event", "rater", "VT")
    return iccs.set_index("Type").loc["ICC(A,1)", "ICC"]


def bootstrap_row(batches: int) -> tuple[str, float, float, float]:
    """pingouin is timed on `TIMED_DRAWS` draws of one table, and scaled."""
    ratings = study(batches, 10, 12, CLASSES)
    first = ratings.table.head(120)
    scores = first["VT"].to_numpy().reshape(10, 12)
    picks = np.random.default_rng(1).integers(10, size=(TIMED_DRAWS, 10))
    drawn = [first.assign(VT=scores[pick].ravel()) for pick in picks]
    theirs, their_s = timed(lambda: list(map(pingouin_icc, drawn)))
    counts = np.array([np.bincount(pick, minlength=10) for pick in picks], dtype=float)
    np.testing.assert_allclose(resampled_iccs(scores, counts), theirs, atol=1e-9)
    tables = batches * len(CLASSES)
    our_s = timed(lambda: agreement_table(ratings, DRAWS))[1]
    return (
        f"{DRAWS:,}-draw bootstrap, {tables} tables",
        their_s / TIMED_DRAWS * DRAWS * tables,
        our_s,
        peak_mb(lambda: agreement_table(ratings, DRAWS)),
    )


def two_rater_rows(events: int) -> list[tuple[str, float, float, float]]:
    """The ICC and its limits from an array, and from the long table that pingouin is given."""
    ratings = study(1, events, 2, ["VT"])
    scores = ratings.table["VT"].to_numpy().reshape(events, 2)
    theirs, their_s = timed(lambda: pingouin_icc(ratings.table))
    ours = [icc(scores).single, *agreement_table(ratings)["icc_single"]]
    np.testing.assert_allclose(ours, theirs, atol=1e-9)
    paths = {
        "array": lambda: f_limits(scores, icc(scores).single),
        "table of text ids": lambda: agreement_table(ratings),
    }
    return [
        (f"{events:,} events by 2 raters, {source}", their_s, timed(work)[1], peak_mb(work))
        for source, work in paths.items()
    ]


def main() -> None:
    # Idle BLAS threads spin, and would count as CPU time.
    threadpool_limits(1)
    rows = [bootstrap_row(8), bootstrap_row(80), *two_rater_rows(60_000), *two_rater_rows(600_000)]
    table = pd.DataFrame(rows, columns=["work", "pingouin_s", "volclass_s", "peak_mb"])
    table["ratio"] = (table["pingouin_s"] / table["volclass_s"]).astype(int)
    print(table.round(4).to_string(index=False))


if __name__ == "__main__":
    main()
