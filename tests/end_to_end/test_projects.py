"""Projects with one kind of input, and the package as a wheel installs it."""

import shutil

import pandas as pd
import pytest

from tests.end_to_end.processes import install_wheel, run, stages_run
from volclass.api.models import open_classifier
from volclass.api.project import init
from volclass.core.errors import InputError
from volclass.core.files import folder_hashes
from volclass.demo.particles import write_particles
from volclass.pipeline.editing import set_params


def write_ratings(path):
    rows = [
        f"b1,e{e},r{r},{10 * e + r},{90 - 10 * e + e * r % 7}" for e in range(8) for r in range(3)
    ]
    path.write_text("\n".join(["batch,event,rater,rock,ice", *rows, ""]))
    return path


def test_ratings_alone_from_a_wheel_by_flow_and_after_a_change_of_code(tmp_path):
    installed, ratings = install_wheel(tmp_path), write_ratings(tmp_path / "study.csv")
    run(tmp_path, "volclass", "init", "p", "--ratings", ratings, "--scale", "0,100", env=installed)
    project = tmp_path / "p"
    log = run(project, "volclass", "run", env=installed)
    assert stages_run(log) == {"ratings", "agreement", "soft_labels", "validated", "report"}
    assert "Task run 'agreement@study' - Finished in state Completed" in log
    labels = pd.read_csv(project / "data/labels/none/study/soft_labels.csv")
    assert (labels["rock"] > labels["ice"]).tolist() == [False] * 5 + [True] * 3
    # The checkout's code is the wheel's, so moving between the two is no change.
    assert stages_run(run(project, "dvc", "repro")) == set()
    for line, rerun in [("# A comment.", set()), ("assert True", {"agreement"})]:
        with (tmp_path / "site/volclass/labels/screening.py").open("a") as source:
            source.write(f"{line}\n")
        assert stages_run(run(project, "dvc", "repro", env=installed)) == rerun


def test_ash_alone_stops_at_a_bad_row_and_does_without_weights(tmp_path, tiny_backbone):
    write_particles(ash := tmp_path / "grains", 36, 0)
    ratings = write_ratings(tmp_path / "study.csv")
    ratings.write_text(ratings.read_text().replace("e2,r0,20", "e2,r0,120"))
    inputs = folder_hashes(ash)
    project = init(tmp_path / "p", ash=ash, ratings=ratings, scale=(0, 100)).root
    small = {("vit", "backbone"): "weights", ("vit", "size_px"): 32, ("vit", "epochs"): 0}
    set_params(project, small | {("xgboost", "trees"): 10})
    stopped = run(project, "dvc", "repro", succeeds=False)
    assert "study.csv, row 8: rock is 120" in stopped and "expectations/ratings.json" in stopped
    assert not stages_run(stopped) & {"ash_xgboost", "vit"}

    set_params(project, {("ratings",): {}})
    output = run(project, "dvc", "repro")
    assert "no vit model. The pretrained weights" in output
    assert " on grains, version 1, is the new ash champion" in output
    shutil.copytree(tiny_backbone(), project / "weights")
    assert "vit on grains: macro-F1" in run(project, "dvc", "repro", "vit")
    assert open_classifier("ash", project / "models/grains/vit").card.settings.epochs == 0
    assert folder_hashes(ash) == inputs


def test_init_overwrites_nothing_and_leaves_nothing_half_made(tmp_path):
    (tmp_path / "params.yaml").write_text("mine")
    with pytest.raises(InputError, match=r"already has params\.yaml"):
        init(tmp_path)
    with pytest.raises(InputError, match="low end must come first"):
        init(tmp_path / "p", ratings=write_ratings(tmp_path / "study.csv"), scale=(100, 0))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["params.yaml", "study.csv"]
