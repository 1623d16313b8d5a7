"""The network stages, on tiny random weights."""

import shutil
import sys

import cv2
import numpy as np
import pandas as pd
import pytest

from tests.end_to_end.processes import run
from tests.seismic.signals import LP, VT, encoded, event_trace
from volclass.demo.particles import write_particles
from volclass.learn.neighbours import Neighbours
from volclass.learn.settings import VitSettings
from volclass.learn.splits import KNOWN_ITEMS, KNOWN_SAMPLES
from volclass.models import trained_models
from volclass.models.card import ModelFolder
from volclass.models.classifier import Classifier
from volclass.pipeline.editing import set_params
from volclass.pipeline.folder import Project
from volclass.pipeline.records import AlgorithmComparison, Figures, Reports, Split
from volclass.pipeline.stages import run_stage
from volclass.project.presets import preset_changes
from volclass.registry.store import open_store


@pytest.fixture
def train(make_project, tiny_backbone, tmp_path):
    write_particles(tmp_path / "ash", 36, 0)

    def train(*stages, **vit):
        project = make_project(
            ash={"ash": {"path": str(tmp_path / "ash")}},
            vit={"backbone": str(tiny_backbone()), "size_px": 32, "epochs": 1} | vit,
            comparison={
                "sets": ["ash"],
                "algorithms": ["decision_tree"],
                "trials": 2,
                "repeats": 2,
            },
        )
        shutil.rmtree(project.root / "models", ignore_errors=True)
        for stage in ("ash_index", "features", "split"):
            run_stage(project, stage, "ash")
        run_stage(project, "train", "ash", "vit")
        for stage in stages:
            run_stage(project, stage, "ash")
        return project, project.model_dir("ash", "vit")

    return train


def test_the_grid_s_best_on_validation_is_kept_and_trials_are_nested_runs(train, tiny_backbone):
    grid = {"optimiser": ["sgd"], "backbone": [str(tiny_backbone("convnext")), "absent"]}
    project, folder = train("figures", "comparison", grid=grid)
    trials, card = pd.read_parquet(folder / "trials.parquet"), ModelFolder(folder).card
    assert len(trials) == 3
    assert card.metrics["validation_macro_f1"] == pytest.approx(
        trials["validation_macro_f1"].max(), abs=1e-5
    )
    (project.state_dir / "code").mkdir()
    (project.state_dir / "code/publish").touch()
    for stage in ("publish", "report"):
        run_stage(project, stage)
    with open_store(project.root) as store:
        runs = store.client.search_runs([store.experiment_id("ash")])
    names = {run.info.run_id: run.data.params.get("model", run.info.run_name) for run in runs}
    parents = [names.get(run.data.tags.get("mlflow.parentRunId")) for run in runs]
    assert (parents.count("vit"), parents.count("comparison on ash")) == (3, 2)
    compared = next(run for run in runs if run.info.run_name == "comparison on ash")
    repeats = AlgorithmComparison.of(project, "ash").repeats
    by_item = repeats.query("unit == 'item'")["macro_f1"]
    for name, value in {"macro_f1": by_item.mean(), "macro_f1_sd": by_item.std()}.items():
        logged = compared.data.metrics[f"paper_xgboost/repeated_by_item/{name}"]
        assert logged == pytest.approx(value, abs=1e-4)
    assert "decision tree" in Reports.of(project).page.lower().replace("_", " ")


def test_a_network_that_is_tuned_further_is_scored_only_on_what_is_new(train, tmp_path):
    earlier = shutil.copytree(train()[1], tmp_path / "earlier")
    assert "was trained on" in (train(backbone=str(earlier))[1] / "skipped.txt").read_text()
    write_particles(more := tmp_path / "more", 36, 1)
    labels = pd.read_csv(more / "labels.csv")
    labels = labels.assign(file="new/" + labels["file"], grain="new" + labels["grain"])
    (more / "labels.csv").unlink()
    more.rename(tmp_path / "ash/new")
    labels.to_csv(tmp_path / "ash/labels.csv", mode="a", header=False, index=False)
    folder = train(backbone=str(earlier))[1]
    scored = pd.read_parquet(folder / "predictions.parquet")["item"]
    assert len(scored) and scored.str.startswith("new/").all()
    assert ModelFolder(folder).card.caveats == (KNOWN_SAMPLES,)


def test_new_pictures_of_learnt_grains_do_not_pass_for_unseen_samples(train, tmp_path):
    earlier = shutil.copytree(train()[1], tmp_path / "earlier")
    assert "never saw" in (earlier / "README.md").read_text()
    for file in (tmp_path / "ash").glob("*/*.png"):
        cv2.imwrite(file, cv2.blur(cv2.imread(file, cv2.IMREAD_UNCHANGED), (2, 2)))
    card = (train(backbone=str(earlier))[1] / "README.md").read_text()
    assert KNOWN_ITEMS in card and "never saw" not in card


def test_a_tuned_network_s_reliability_is_drawn_from_the_test_fold_alone(train):
    project, folder = train("figures")
    items = Split.of(project, "ash").items
    tested = items[items["role"] == "test"]
    captions = Figures.of(project, "ash").of_model("vit").captions
    assert (
        f" {tested['duplicate_group'].nunique()} held-out grains of the test fold."
        in captions["reliability"]
    )
    assert set(ModelFolder(folder).card.groups["test"]) == set(tested["sample"])


def test_a_fine_tuned_network_has_a_frozen_rival_and_a_frozen_one_has_none(train):
    for epochs, rivals in [(1, [1, 0]), ("auto", [0])]:
        project, _ = train(epochs=epochs)
        run_stage(project, "train", "ash", "frozen")
        cards = [model.card for model in trained_models(project)]
        assert [card.settings.epochs for card in cards] == rivals
        assert "cv_macro_f1" in cards[-1].metrics and cards[-1].settings.int8


@pytest.mark.parametrize(
    ("asked", "gpu", "epochs", "cross_validate", "int8"),
    [
        ({}, False, 0, False, True),
        ({}, True, 8, True, False),
        ({"epochs": 3}, False, 3, False, False),
        ({"epochs": 0}, True, 0, False, False),
        ({"linear_probe": False}, False, 8, False, False),
    ],
)
def test_fine_tuning_is_for_a_gpu_or_on_request(asked, gpu, epochs, cross_validate, int8):
    here = VitSettings(**asked).on(gpu)
    assert (here.epochs, here.cross_validate, here.int8) == (epochs, cross_validate, int8)


def test_a_network_classifies_as_it_trained_without_torch(train, tmp_path):
    project, folder = train(epochs=0)
    program = (
        "import sys, numpy; from volclass.models.classifier import Classifier; "
        "model = Classifier(sys.argv[1]); model.warm_up(); "
        "images = [model.preprocessor.image(model.preprocessor.read(open(file, 'rb').read()), 32)"
        " for file in sys.argv[2:]]; "
        "numpy.save('centre', model.model.embed(images).mean(axis=0)); "
        "model.predict(sys.argv[2]); print(*sys.modules)"
    )
    files = [tmp_path / "ash" / item for item in Split.of(project, "ash").items.index]
    loaded = run(tmp_path, sys.executable, "-c", program, folder, *files).split()
    assert not {"torch", "transformers", "huggingface_hub"}.intersection(loaded)
    assert np.load(tmp_path / "centre.npy") == pytest.approx(
        Neighbours.load(folder).centre, abs=1e-5
    )


def test_another_colour_normalisation_is_not_served_from_the_cache_of_embeddings(train):
    def embeddings(**colour_normalisation):
        return Neighbours.load(train(epochs=0, colour_normalisation=colour_normalisation)[1]).centre

    assert not np.allclose(embeddings(), embeddings(gamma=1), atol=1e-2)


def test_a_spectrogram_is_neither_colour_normalised_nor_turned(make_project):
    network = {"epochs": 2, "augmentation": {"noise": 0.1}}
    found = make_project(spectrogram={"sets": [], "network": network}).params.spectrogram.network
    changes = found.augmentation
    assert found.colour_normalisation.model_dump() == {"grey_world": 0, "gamma": 1, "saturation": 1}
    assert not (changes.quarter_turns or changes.flips or changes.turn_deg) and changes.noise == 0.1


def test_the_spectrogram_model_gives_one_label_at_any_rate(make_project, tiny_backbone, tmp_path):
    for label, kind in [("VT", VT), ("LP", LP)]:
        (tmp_path / "events" / label).mkdir(parents=True)
        for seed in range(12):
            trace = event_trace(100, centre_hz=kind, seed=seed)
            (tmp_path / f"events/{label}/{seed}.mseed").write_bytes(encoded(trace))
    network = {"backbone": str(tiny_backbone()), "size_px": 32, "patches": 1, "epochs": 0}
    project = make_project(
        labelled_waveforms={"events": {"path": str(tmp_path / "events")}},
        spectrogram={"sets": ["events"], "network": network},
    )
    for stage in ("features events", "split events", "train events spectrogram", "figures events"):
        run_stage(project, *stage.split())
    model = Classifier(project.model_dir("events", "spectrogram"))
    files = [
        encoded(event_trace(r, centre_hz=k, seed=99)) for k in (VT, LP) for r in (50, 100, 200, 250)
    ]
    labels = model.classify([lambda file=file: file for file in files]).table["label"]
    assert list(labels) == list(np.repeat(["VT", "LP"], 4))


@pytest.mark.parametrize(("preset", "epochs"), [("quick", 0), ("paper", 10)])
def test_a_preset_is_valid_and_can_be_undone(make_project, preset, epochs):
    root = make_project(ash={"ash": {"path": "ash"}}).root

    def apply(name):
        set_params(root, preset_changes(name, Project(root).params))
        return Project(root).params

    default = apply("default")
    assert apply(preset).vit.epochs == epochs
    assert apply("default") == default


def test_small_grey_silhouettes_train_beside_a_large_colour_picture(train, tmp_path):
    shutil.rmtree(tmp_path / "ash")
    rng = np.random.default_rng(0)
    for label, breadths in [("needle", (4, 8)), ("round", (15, 19))]:
        (folder := tmp_path / "ash" / label).mkdir(parents=True)
        for number in range(15):
            picture = np.full((50, 50), 255, np.uint8)
            axes = int(rng.integers(18, 22)), int(rng.integers(*breadths))
            cv2.ellipse(picture, (25, 25), axes, rng.uniform(0, 180), 0, 360, 0, cv2.FILLED)
            cv2.imwrite(str(folder / f"{number}.png"), picture)
    large = cv2.circle(np.full((3000, 3000, 3), 255, np.uint8), (1500, 1500), 1100, (9, 60, 90), -1)
    cv2.imwrite(str(folder / "large.jpg"), large)
    project, network = train()
    run_stage(project, "train", "ash", "xgboost")
    assert ModelFolder(network).card.items == 31
    assert ModelFolder(project.model_dir("ash", "xgboost")).card.metrics["cv_macro_f1"] > 0.9
