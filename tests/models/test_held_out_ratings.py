"""No fit learns anything from the ratings of the items that it holds out."""

import shutil

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config

from volclass.core.files import folder_hashes
from volclass.demo.particles import write_particles
from volclass.demo.raters import simulate_ratings
from volclass.learn import boosting
from volclass.learn.comparison import algorithms, protocol, search
from volclass.models.card import ModelFolder
from volclass.pipeline.records import Measurements, SoftLabels, Split
from volclass.pipeline.stages import run_stage

STUDY = [("ratings", "study"), ("soft_labels", "study"), ("split", "ash")]


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    write_particles(folder := tmp_path_factory.mktemp("ash"), 48, 0)
    return folder


class Study:
    def __init__(self, project, pictures):
        self.project = project
        labels = pd.read_csv(pictures / "labels.csv", index_col="file")["label"]
        batches = pd.DataFrame({"batch": np.arange(len(labels)) % 2, "event": labels.index})
        memberships = pd.get_dummies(labels, dtype=float)
        self.classes = list(memberships)
        self.ratings = simulate_ratings(memberships, batches, (4, 4), flaws=False)
        self.run(("ash_index", "ash"), ("features", "ash"))
        self.rerate([])
        self.items = self.split.items.reset_index()

    @property
    def split(self):
        return Split.of(self.project, "ash")

    def run(self, *stages):
        with parallel_config("sequential"):
            for stage in stages:
                run_stage(self.project, *stage)

    def rerate(self, items):
        """Pass those items' answers round their raters, at half strength.

        Whom to trust changes. The plain means keep their order, and so the folds stay as they are.
        """
        table = self.ratings.copy()
        for _, rows in table[table["event"].isin(items)].groupby("event"):
            table.loc[rows.index, self.classes] = np.roll(rows[self.classes], 1, axis=0) / 2
        table.to_csv(self.project.root / "ratings.csv", index=False)
        self.run(*STUDY)

    def predictions(self, model):
        shutil.rmtree(self.project.model_dir("ash", model), ignore_errors=True)
        self.run(("train", "ash", model))
        return ModelFolder(self.project.model_dir("ash", model)).held_out()


@pytest.fixture
def make_study(make_project, pictures, tiny_backbone):
    def make(method="weighted", epochs=0):
        sizes = {"trials": 2, "folds": 2, "repeats": 2}
        project = make_project(
            ash={"ash": {"path": str(pictures)}},
            ratings={"study": {"path": "ratings.csv", "rates": "ash"}},
            soft_labels={"method": method},
            xgboost={"trees": 5},
            vit={"backbone": str(tiny_backbone()), "size_px": 32, "epochs": epochs},
            comparison={"sets": ["ash"], "algorithms": ["decision_tree"], **sizes},
        )
        return Study(project, pictures)

    return make


@pytest.mark.parametrize(
    ("method", "model", "epochs"),
    [("weighted", "xgboost", 0), ("paper", "xgboost", 0), ("weighted", "vit", 1)],
)
def test_the_test_fold_s_ratings_move_no_held_out_prediction(make_study, method, model, epochs):
    study = make_study(method, epochs)
    before, targets = study.predictions(model), study.split.targets
    study.rerate(study.items.query("role == 'test'")["item"])
    after = study.predictions(model)
    pd.testing.assert_frame_equal(study.split.items.reset_index(), study.items)
    # Labels that are made once, from every rating, do move.
    moved = study.split.targets - targets
    assert moved[study.split.items["role"] == "train"].abs().max(axis=None) > 0.005
    said, now = (of.of("validation", "test").probabilities for of in (before, after))
    assert said.size and np.array_equal(said, now)


def test_each_cross_validation_fold_learns_labels_made_without_it(make_study, monkeypatch):
    study, fit_trees, learnt = make_study(), boosting.fit_trees, []

    def recording(features, targets, *others):
        learnt.append(targets)
        return fit_trees(features, targets, *others)

    monkeypatch.setattr(boosting, "fit_trees", recording)
    study.predictions("xgboost")
    before = learnt.copy()
    for fold in study.items["fold"].unique():
        learnt.clear()
        study.rerate(study.items["item"][study.items["fold"] == fold])
        study.predictions("xgboost")
        np.testing.assert_array_equal(learnt[fold], before[fold])
        assert not np.array_equal(max(learnt, key=len), max(before, key=len))


def test_every_fit_of_a_comparison_learns_labels_made_from_its_own_rows(make_study, monkeypatch):
    study, fits = make_study(), []

    def recording(features, labels, *others):
        fits.append((features, labels))
        return algorithms.prepare_fold(features, labels, *others)

    for module in protocol, search:
        monkeypatch.setattr(module, "prepare_fold", recording)
    # With raters who only guess, top classes hang on what is fitted.
    scores = study.ratings[study.classes]
    study.ratings[study.classes] = np.random.default_rng(0).uniform(-1, 1, scores.shape)
    study.rerate([])
    study.run(("comparison", "ash"))
    known = study.split.features
    row_of = {values.tobytes(): row for row, values in enumerate(known.to_numpy(float))}
    examples, differ = study.split.examples(), 0
    for features, labels in fits:
        rows = np.array([row_of[values.tobytes()] for values in features])
        np.testing.assert_array_equal(labels, examples.targets_of(rows).argmax(axis=1))
        differ += (labels != examples.targets.to_numpy().argmax(axis=1)[rows]).sum()
    assert len(fits) >= 5 and differ


def test_the_final_fit_learns_the_published_labels(make_study):
    study = make_study()
    published = pd.read_csv(SoftLabels.of(study.project, "study").path("labels"))
    examples = study.split.examples()
    expected = published.set_index("event").loc[study.items["item"], examples.classes]
    np.testing.assert_allclose(examples.targets_of(np.arange(len(expected))), expected)


def test_a_rated_set_s_split_is_the_same_after_unlabelled_items_arrive(make_study):
    study = make_study()
    before = folder_hashes(study.split.folder)
    for file in Measurements.of(study.project, "ash").folder.glob("*.parquet"):
        if len(table := pd.read_parquet(file)) == len(study.items):
            new = table.head(3).assign(item=[f"0/new{n}.png" for n in range(3)])
            new = new.assign(label="") if "label" in new else new
            pd.concat([new, table], ignore_index=True).to_parquet(file)
    study.run(("split", "ash"))
    assert folder_hashes(study.split.folder) == before
