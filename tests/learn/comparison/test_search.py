import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from joblib import parallel_config
from sklearn.metrics import f1_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

from volclass.learn.comparison.search import draw_splits, search


def test_each_trial_scores_as_an_imbalanced_learn_pipeline_does():
    rng = np.random.default_rng(0)
    labels = rng.choice(3, 150, p=[0.5, 0.3, 0.2])
    features = (rng.normal(size=(150, 3)) + np.eye(3)[labels]) * [1, 10, 100]
    folds, weights = rng.integers(3, size=150), rng.uniform(0.2, 1, 150)
    with parallel_config("sequential"):
        trials = search(
            features, labels.__getitem__, weights, folds, ["nearest_neighbours"], 4, seed=5
        )
    assert trials["params"].nunique() > 1
    for trial in trials.itertuples():
        model = KNeighborsClassifier(**json.loads(trial.params))
        pipeline = make_pipeline(StandardScaler(), SMOTE(random_state=5), model)
        predicted = cross_val_predict(pipeline, features, labels, cv=PredefinedSplit(folds))
        expected = f1_score(labels, predicted, average="macro", sample_weight=weights)
        assert trial.validation_macro_f1 == pytest.approx(expected)


@given(st.lists(st.integers(0, 30), min_size=1, max_size=80), st.integers(0, 99))
def test_units_stay_whole_and_a_fifth_of_the_scorable_ones_is_held_out(numbers, seed):
    units = pd.Series(numbers)
    scorable = ((units % 3 != 0) | (units == units[0])).to_numpy()
    for split in draw_splits(units, units.to_numpy() % 2, scorable, 3, seed):
        assert set(units[split]).isdisjoint(units[~split])
        assert scorable[split].all()
        assert units[split].nunique() == max(1, round(units[scorable].nunique() / 5))


def test_each_class_gives_up_a_fifth_and_every_grain_gets_its_turn():
    labels = np.repeat([0, 1, 2], [50, 15, 5])
    splits = draw_splits(pd.Series(range(70)), labels, np.ones(70, bool), 500, 0)
    assert {tuple(np.bincount(labels[split])) for split in splits} == {(10, 3, 1)}
    np.testing.assert_allclose(splits.mean(axis=0), 0.2, atol=0.07)
