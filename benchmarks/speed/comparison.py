"""The repeated splits and the search beside plain scikit-learn loops, on synthetic features."""

import json
from functools import partial

import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from sklearn.datasets import make_classification
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from benchmarks.speed.measure import Row, timed
from volclass.core.parallel import available_cores
from volclass.learn.comparison.algorithms import PAPER_XGBOOST, SPACES
from volclass.learn.comparison.search import draw_splits, repeated_f1, search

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


def plain_repeats(features, labels, splits, _found, max_bin=256) -> pd.Series:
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


def race(work, size, scale, ours, plain, column):
    found, timing = timed(ours)
    expected, theirs = timed(partial(plain, found))
    # XGBoost has 64 bins here and 256 there. Every other algorithm must agree exactly.
    gaps, boosted = found[column] - expected, found["algorithm"] == "xgboost"
    assert (gaps[~boosted].abs() < 1e-9).all() and abs(gaps[boosted].mean()) < 0.04
    baseline = "A scikit-learn loop (both scaled)"
    return Row(work, size, timing.scaled(scale), baseline, theirs.scaled(scale), 2)


def rows(_):
    for count, (timed_splits, trials) in TIMED_BY_ROWS.items():
        features, labels = make_classification(
            count, 33, n_informative=10, n_classes=4, weights=[0.45, 0.25, 0.2], random_state=SEED
        )
        weights, folds, size = np.ones(count), np.arange(count) % FOLDS, f"{count:,} rows"
        truth = pd.get_dummies(labels.astype(str), dtype=float)
        splits = draw_splits(pd.Series(range(count)), labels, weights > 0, timed_splits, SEED)
        labels_of, recipes = labels.__getitem__, {"xgboost": PAPER_XGBOOST}
        repeat = partial(repeated_f1, recipes, features, labels_of, truth, weights)
        # Workers start once in a study, so that cost must not be scaled up with the rest.
        first = repeat(splits[: available_cores()], SEED)["macro_f1"]
        assert np.isclose(first[0], plain_repeats(features, labels, splits[:1], None, 64)[0])
        ours, plain = (
            partial(repeat, splits, SEED),
            partial(plain_repeats, features, labels, splits),
        )
        yield race("1,000 repeated splits", size, 1000 / timed_splits, ours, plain, "macro_f1")
        ours = partial(search, features, labels_of, weights, folds, list(SPACES), trials, SEED)
        plain, scale = partial(plain_search, features, labels, folds), 50 * 10 / (trials * FOLDS)
        yield race("Search, 50 trials × 10 folds", size, scale, ours, plain, "validation_macro_f1")
