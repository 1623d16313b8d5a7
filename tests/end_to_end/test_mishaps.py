"""A project with a champion meets a full disk, a crash, a second run and an experiment."""

import os
import shutil
import subprocess

import pytest

from tests.end_to_end.processes import run, running, wait_until
from volclass.api.models import export
from volclass.api.project import init
from volclass.core.files import find_files, folder_hashes
from volclass.demo.particles import write_particles
from volclass.pipeline.editing import set_params
from volclass.registry.store import open_store
from volclass.survey.database import open_store as open_answers


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mishaps")
    project = init(folder / "project").root
    write_particles(project / "grains", 36, 0)
    parts = {(key,): {} for key in ("demo", "catalogues", "ratings")}
    small = {("vit", "backbone"): "no weights", ("xgboost", "trees"): 10}
    # So that the champion is a model that the tests' changes to XGBoost renew.
    small["linear", "penalty"] = 1e9
    set_params(project, parts | small | {("ash",): {"grains": {"path": "grains"}}})
    open_answers(project / "survey/grains/answers.sqlite").close()
    run(project, "dvc", "repro", "publish", "ash_figures")
    return project


def precious(project):
    champion = export("ash", project.parent / f"champion {os.urandom(4).hex()}", project)
    return champion, folder_hashes(project / "grains"), folder_hashes(project / "survey")


def logged(project):
    with open_store(project) as store:
        runs = store.client.search_runs([store.experiment_id("ash")], "params.model = 'xgboost'")
        return len(runs), len(store.versions("ash"))


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=96m", "tmpfs", disk]).returncode:
        pytest.skip("mounting a small disk takes privileges")
    yield disk
    subprocess.run(["umount", "--lazy", disk])


def test_a_full_disk_and_a_crash_spare_the_champion(trained, small_disk):
    project = shutil.copytree(trained, small_disk / "project")
    before = precious(project)
    set_params(project, {("xgboost", "trees"): 11, ("publish", "tolerance"): 1})
    run(project, "dvc", "repro", "ash_figures")
    # Enough for DVC's own files, and too little for a model.
    (filler := small_disk / "filler").write_bytes(bytes(shutil.disk_usage(project).free - 400_000))
    stopped = run(project, "dvc", "repro", "publish", succeeds=False)
    assert "No space left" in stopped or "disk is full" in stopped
    filler.unlink()
    assert precious(project) == before

    files = len(find_files([project / "mlruns"]))
    with running(project, "dvc", "repro", "publish") as repro:
        wait_until(lambda: len(find_files([project / "mlruns"])) > files, repro)
    assert precious(project) == before
    assert "version 2, is the new ash champion" in run(project, "dvc", "repro", "publish")
    assert precious(project)[1:] == before[1:] and logged(project) == (2, 2)


def test_two_runs_at_once_publish_one_model(trained, tmp_path):
    project = shutil.copytree(trained, tmp_path / "project")
    set_params(project, {("xgboost", "trees"): 12})
    command = ["dvc", "repro", "publish"]
    with running(project, *command) as one, running(project, *command) as other:
        one.wait(), other.wait()
    run(project, *command)
    assert logged(project) == (2, 2) and precious(project)[1:] == precious(trained)[1:]


def test_a_queued_experiment_is_logged_and_promotes_nothing(trained, tmp_path):
    project = shutil.copytree(trained, tmp_path / "project")
    run(project, "git", "add", "-A")
    run(project, "git", "commit", "-m", "Results")
    run(project, "dvc", "exp", "run", "--queue", "-S", "xgboost.trees=13", "publish")
    with running(project, "dvc", "exp", "run", "--run-all") as queue:
        assert queue.wait(300) == 0
    assert logged(project) == (2, 1) and precious(project) == precious(trained)
