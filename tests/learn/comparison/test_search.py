import json

import numpy as np
import pytest
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from joblib import parallel_config
from sklearn.metrics import f1_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

from volclass.learn.comparison.search import search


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
