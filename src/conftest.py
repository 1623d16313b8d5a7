# mypy: ignore-errors
"""The project in which the examples of `volclass.api.models` and `Classifier` run."""

import shutil

import pytest

IN_A_PROJECT = ("volclass.api.models.", "volclass.models.classifier.")


@pytest.fixture(scope="session")
def example_project(tmp_path_factory):
    import pandas as pd

    from volclass.demo.particles import write_particles
    from volclass.demo.raters import simulate_ratings
    from volclass.pipeline.editing import set_params
    from volclass.pipeline.folder import Project
    from volclass.pipeline.stages import run_stage
    from volclass.project.creating import copy_template

    copy_template(root := tmp_path_factory.mktemp("example"))
    write_particles(root / "grains", 48, seed=0)
    labels = pd.read_csv(root / "grains/labels.csv", index_col="file")["label"]
    batches = pd.DataFrame({"batch": 1, "event": labels.index})
    ratings = simulate_ratings(pd.get_dummies(labels, dtype=float), batches, (4, 4), flaws=False)
    ratings.to_csv(root / "panel.csv", index=False)
    small = {"sets": [], "algorithms": ["decision_tree"], "trials": 1, "folds": 2, "repeats": 2}
    sections = {
        "demo": {},
        "catalogues": {},
        "ash": {"grains": {"path": "grains"}},
        "ratings": {"panel": {"path": "panel.csv", "rates": "grains"}},
        "vit": {"backbone": "no weights"},
        "comparison": small,
        "publish": {"tolerance": 1},
    }
    set_params(root, {(key,): section for key, section in sections.items()})
    first = ["check", "ratings panel", "soft_labels panel", "ash_index grains", "features grains"]
    for trees, stages in [(10, [*first, "split grains"]), (12, [])]:
        set_params(root, {("xgboost",): {"trees": trees, "learning_rate": 0.3}})
        for stage in [*stages, "train grains xgboost", "publish"]:
            run_stage(Project(root), *stage.split())
    return root


@pytest.fixture(autouse=True)
def in_example_project(request, monkeypatch):
    if request.node.name.startswith(IN_A_PROJECT):
        from joblib import parallel_config

        for server in ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI", "DASK_SCHEDULER_ADDRESS"):
            monkeypatch.delenv(server, raising=False)
        made, scratch = map(request.getfixturevalue, ["example_project", "tmp_path"])
        monkeypatch.chdir(shutil.copytree(made, scratch / "project"))
        with parallel_config("sequential"):
            yield
    else:
        yield
