"""From a data set's labels to an opened classifier."""

import cv2
import numpy as np
import pandas as pd
import pytest

from volclass.api import models
from volclass.core.errors import InputError
from volclass.datasets import open_dataset
from volclass.demo.particles import write_particles
from volclass.pipeline.stages import run_stage
from volclass.registry.champions import predict_items


@pytest.fixture
def trained(make_project, tmp_path):
    def train(names, *more):
        write_particles(folder := tmp_path / "ash", 36, 0)
        labels = pd.read_csv(folder / "labels.csv")
        labels["label"] = labels["label"].map(dict(zip(labels["label"].unique(), names)))  # noqa: B905
        labels.to_csv(folder / "labels.csv", index=False)
        project = make_project(
            ash={"a": {"path": str(folder)}}, xgboost={"trees": 20}, vit={"backbone": "no weights"}
        )
        for stage in ("ash_index a", "features a", "split a", "train a xgboost", *more):
            run_stage(project, *stage.split())
        return open_dataset(project, "a")

    return train


def test_classes_named_like_missing_values_or_columns_reach_the_champion(trained):
    names = ["NA", "role", "truth", "1"]
    dataset = trained(names, "check", "figures a", "publish", "report")
    champion = models.open_classifier("ash", project=dataset.project)
    assert sorted(champion.classes_) == sorted(set(champion.held_out()["truth"])) == sorted(names)
    assert predict_items(dataset).label.eq(dataset.items()["label"]).mean() > 0.8


def test_paths_bytes_pictures_and_features_give_the_same_probabilities(trained, tmp_path):
    dataset = trained(["a", "b", "c", "d"])
    model = models.open_classifier("ash", str(dataset.project.model_dir("a", "xgboost")))
    features = dataset.features().head(3)
    files = [tmp_path / "ash" / item for item in features.index]
    pictures = [cv2.imread(file, cv2.IMREAD_UNCHANGED)[..., [2, 1, 0, 3]] for file in files]
    expected = model.predict_proba(files)
    for items in (np.array(files, str), (f.read_bytes() for f in files), pictures, features):
        np.testing.assert_allclose(model.predict_proba(items), expected)
    assert model.predict(str(files[0])).tolist() == [model.classes_[expected[0].argmax()]]
    assert model.predict_proba([]).shape == (0, 4)
    with pytest.raises(InputError, match=f"no column {features.columns[0]}"):
        model.predict(features.iloc[:, 1:])
    with pytest.raises(InputError, match="not for seismic"):
        models.open_classifier("seismic", model)
    for study in (models.compare_algorithms, models.label_trial):
        with pytest.raises(InputError, match="other is not a"):
            study("other", dataset.project)
