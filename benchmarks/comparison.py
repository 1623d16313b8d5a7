"""The repeated splits and the search beside plain scikit-learn loops, on synthetic features.

Run: python benchmarks/comparison.py [500] [5000]
"""

import json
import resource
import sys
import time
from collections.abc import Callable
from functools import partial

import volclass  # noqa: F401  Switches telemetry off first.

# isort: split
import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from joblib import parallel_config
from sklearn.datasets import make_classification
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from volclass.core.parallel import available_cores
from volclass.learn.comparison.algorithms import PAPER_XGBOOST, SPACES
from volclass.learn.comparison.repeats import draw_splits, repeated_f1
from volclass.learn.comparison.search import search

SEED = 1
# The splits and trials that are timed. Times are scaled to the paper preset's numbers.
TIMED_BY_ROWS = {500: (10, 2), 5000: (4, 1)}
FOLDS = 4
MODELS = {
    "decision_tree": DecisionTreeClassifier,
    "nearest_neighbours": lambda random_state, **params: KNeighborsClassifier(**params),
    "random_forest": RandomForestClassifier,
    "gradient_boosting": GradientBoostingClassifier,
    "xgboost": lambda trees, **params: XGBClassifier(n_estimators=trees, **params),
}


def plain_pipeline(algorithm: str, params: dict, seed: int):
    model = MODELS[algorithm](**params, random_state=seed)
    return make_pipeline(StandardScaler(), SMOTE(random_state=seed), model)


def plain_repeats(features, labels, splits, max_bin=256) -> pd.Series:
    scores = []
    for seed, out in enumerate(splits, SEED):
        model = plain_pipeline("xgboost", PAPER_XGBOOST.params | {"max_bin": max_bin}, seed)
        predicted = model.fit(features[~out], labels[~out]).predict(features[out])
        scores.append(f1_score(labels[out], predicted, average="macro"))
    return pd.Series(scores)


def plain_search(features, labels, folds, trials) -> pd.Series:
    """The same trials, which it gets for nothing."""
    scores = []
    for trial in trials.itertuples():
        model = plain_pipeline(trial.algorithm, json.loads(trial.params), SEED)
        predicted = cross_val_predict(model, features, labels, cv=PredefinedSplit(folds))
        scores.append(f1_score(labels, predicted, average="macro"))
    return pd.Series(scores)


def timed(work: Callable[[], object]) -> tuple:
    """The result, and seconds by the wall and by this process's CPU."""
    wall, cpu = time.perf_counter(), time.process_time()
    return work(), time.perf_counter() - wall, time.process_time() - cpu


def race(name: str, scale: float, ours: Callable, plain: Callable, column: str) -> dict:
    found, wall, _ = timed(ours)
    with parallel_config("sequential"):
        alone, _, cpu = timed(ours)
    assert found.equals(alone)
    expected, plain_wall, plain_cpu = timed(partial(plain, found))
    # XGBoost has 64 bins here and 256 there. Every other algorithm must agree exactly.
    gaps, boosted = found[column] - expected, found["algorithm"] == "xgboost"
    assert (gaps[~boosted].abs() < 1e-9).all()
    return {
        "work": name,
        "plain_s": plain_wall * scale,
        "volclass_s": wall * scale,
        "wall_ratio": plain_wall / wall,
        "cpu_ratio": plain_cpu / cpu,
        "xgboost_f1_gap": gaps[boosted].mean(),
    }


def measure(rows: int) -> pd.DataFrame:
    features, labels = make_classification(
        rows, 33, n_informative=10, n_classes=4, weights=[0.45, 0.25, 0.2], random_state=SEED
    )
    timed_splits, trials = TIMED_BY_ROWS[rows]
    weights, folds = np.ones(rows), np.arange(rows) % FOLDS
    truth = pd.get_dummies(labels.astype(str), dtype=float)
    splits = draw_splits(pd.Series(range(rows)), labels, weights > 0, timed_splits, SEED)
    repeat = partial(repeated_f1, {"xgboost": PAPER_XGBOOST}, features, labels, truth, weights)
    # Workers start once in a study, so that cost must not be scaled up with the rest.
    first = repeat(splits[: available_cores()], SEED)["macro_f1"]
    assert np.isclose(first[0], plain_repeats(features, labels, splits[:1], max_bin=64)[0])
    repeated = race(
        "1,000 splits",
        1000 / timed_splits,
        partial(repeat, splits, SEED),
        lambda _: plain_repeats(features, labels, splits),
        "macro_f1",
    )
    searched = race(
        "search, 50 x 10",
        50 * 10 / (trials * FOLDS),
        partial(search, features, labels, weights, folds, list(SPACES), trials, SEED),
        partial(plain_search, features, labels, folds),
        "validation_macro_f1",
    )
    return pd.DataFrame([repeated, searched]).assign(rows=rows)


if __name__ == "__main__":
    table = pd.concat(measure(int(rows)) for rows in sys.argv[1:] or TIMED_BY_ROWS)
    print(f"Scaled from a few splits and trials of {FOLDS} folds. By rows: {TIMED_BY_ROWS}.")
    print(table.round({"plain_s": 0, "volclass_s": 0}).round(3).to_string(index=False))
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{available_cores()} cores. Peak memory of this process: {peak_mb:.0f} MB.")
