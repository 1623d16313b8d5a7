"""Two clones of one project, with MLflow on PostgreSQL and DVC's remote on S3."""

import shutil

import pandas as pd
from mlflow import MlflowClient

from tests.end_to_end.guides import label_gallery
from tests.end_to_end.processes import encoded, install_wheel, run, served, stages_run
from tests.end_to_end.servers import mlflow_server, postgres, s3
from volclass.api import survey
from volclass.api.project import init
from volclass.core.files import find_files, folder_hashes
from volclass.demo.particles import write_particles
from volclass.pipeline.editing import set_params


def test_a_second_clone_reruns_nothing_and_serves_the_same_champion(tmp_path):
    write_particles(grains := tmp_path / "grains", 36, 0)
    inputs, first = folder_hashes(grains), init(tmp_path / "first", ash=grains).root
    set_params(first, {("vit", "backbone"): "no weights", ("xgboost", "trees"): 10})
    with (
        postgres() as database,
        s3(tmp_path) as access,
        mlflow_server(tmp_path, database, access) as url,
    ):
        team = access | {"MLFLOW_TRACKING_URI": url, "XDG_CACHE_HOME": str(tmp_path / "cache")}
        run(first, "dvc", "repro", "ash_batches")
        label_gallery(first, lambda place: ["altered", "lithic"][place < 0.5])
        survey.export(project=first)
        run(first, "volclass", "share")
        assert folder_hashes(grains) == inputs
        shutil.rmtree(grains)
        run(first, "dvc", "remote", "add", "--default", "team", "s3://team/dvc")
        assert "version 1, is the new ash champion" in run(first, "dvc", "repro", env=team)
        run(first, "git", "add", "-A")
        run(first, "git", "commit", "-m", "Results")
        run(first, "dvc", "push", env=team)

        run(tmp_path, "git", "clone", "first", second := tmp_path / "second")
        own = team | install_wheel(tmp_path) | {"XDG_CACHE_HOME": str(tmp_path / "own")}
        run(second, "dvc", "pull", env=own)
        assert stages_run(run(second, "dvc", "repro", env=own)) == set()
        assert not (first / "mlflow.db").exists() and not (second / "mlflow.db").exists()
        shutil.copytree(second / "data/surveys", second / "survey")
        assert survey.export(project=second).equals(survey.export(project=first))

        files = find_files([second / "data/inputs"], [".png"])[::12]
        run(first, "volclass", "ash", "classify", *files, "-o", tmp_path / "first.csv", env=team)
        with served(second, "models:/ash@champion", own) as post:
            answer = post({"dataframe_records": [{"image": cell} for cell in encoded(files)]})
        expected = pd.read_csv(tmp_path / "first.csv", dtype={"model_version": str})
        expected = expected.drop(columns="image")
        pd.testing.assert_frame_equal(pd.DataFrame(answer.json()["predictions"]), expected)
        assert len(MlflowClient(url, url).search_model_versions()) == 1
