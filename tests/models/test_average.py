"""The linear model and the average, from training to a classifier."""

import shutil
import sys

import numpy as np
import pytest
from scipy.stats import gmean

from tests.end_to_end.processes import run
from volclass.demo.particles import write_particles
from volclass.models.average import AverageModel
from volclass.models.card import ModelFolder
from volclass.models.classifier import Classifier
from volclass.pipeline.stages import run_stage


def sharpened(probabilities, temperature):
    powers = probabilities ** (1 / temperature)
    return powers / powers.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("network", [False, True])
def test_the_average_is_the_geometric_mean_wherever_it_is_moved(
    make_project, tiny_backbone, tmp_path, network
):
    write_particles(tmp_path / "ash", 36, 0)
    backbone = str(tiny_backbone()) if network else "no weights"
    project = make_project(
        ash={"a": {"path": str(tmp_path / "ash")}},
        xgboost={"trees": 10},
        vit={"backbone": backbone, "size_px": 32, "epochs": 0},
    )
    for stage in ("ash_index a", "features a", "split a", "train a xgboost vit linear average"):
        run_stage(project, *stage.split())
    names, files = ["linear", "xgboost", "vit"][: 2 + network], sorted(tmp_path.glob("ash/*/*.png"))
    members = [Classifier(project.model_dir("a", name)) for name in names]
    found = [member.classify(files) for member in members]
    held_out = [ModelFolder(member.folder).held_out().of("cv").probabilities for member in members]
    moved = shutil.move(project.model_dir("a", "average"), tmp_path / "moved")
    shutil.rmtree(project.root / "models")

    average = Classifier(moved)
    answer, mean = average.classify(files, True), gmean([f.probabilities for f in found])
    expected = sharpened(mean, average.card.temperature)
    np.testing.assert_allclose(answer.probabilities, expected, atol=1e-5)
    assert answer.flags.equals(found[2 if network else 0].flags) and all(answer.reasons.values())
    assert all(lines[-1].startswith("For ") for lines in list(answer.reasons.values())[:3])
    scored = ModelFolder(moved).held_out().of("cv").probabilities
    assert np.array_equal(scored.argmax(axis=1), gmean(held_out).argmax(axis=1))
    assert ("onnxruntime" in AverageModel.libraries(average.card.settings)) == network


def test_a_linear_model_classifies_without_a_learning_library(small_demo, tmp_path):
    from volclass.pipeline.folder import Project

    project = Project(shutil.copytree(small_demo, tmp_path / "demo"))
    run_stage(project, "train", "demo-volcano", "linear")
    program = (
        "import sys, pandas; from volclass.models.classifier import Classifier; "
        "model = Classifier('models/demo-volcano/linear'); "
        "print(*model.predict(pandas.DataFrame(0.0, [0], model.card.features)), *sys.modules)"
    )
    label, *loaded = run(project.root, sys.executable, "-c", program).split()
    assert label in {"VT", "HYB", "LP", "OT"}
    assert not {"sklearn", "xgboost", "torch"}.intersection(loaded)
