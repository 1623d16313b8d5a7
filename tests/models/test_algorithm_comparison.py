import json

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from ruamel.yaml import YAML

from volclass.core.files import folder_hashes
from volclass.core.output import write_table
from volclass.learn.settings import ComparisonSettings, XGBoostSettings
from volclass.pipeline.stages import comparison, split
from volclass.report.experiments import section
from volclass.report.page import render_page

SMALL = {"sets": ["grains"], "trials": 2, "folds": 3, "repeats": 3}


@pytest.fixture
def measured(make_project):
    def make(samples=6, size=90, **settings):
        """Soft labels, a class of one grain, gaps, and a feature that is never known."""
        sizes = SMALL | {"algorithms": ["decision_tree"]} | settings
        project = make_project(ash={"grains": {"path": "grains"}}, comparison=sizes)
        rng, names = np.random.default_rng(0), [f"{number}.png" for number in range(size)]
        labels = np.append(rng.integers(2, size=size - 1), 2)
        shares = pd.DataFrame(0.7 * np.eye(3)[labels] + 0.1, columns=["=a", "<b>", "rare"])
        items = pd.DataFrame({"item": names, "label": "", "content": names})
        items["sample"] = (np.arange(size) % samples).astype(str)
        features = pd.DataFrame(rng.normal(size=(size, 6)) + 3 * labels[:, None]).add_prefix("f")
        features = features.mask(rng.random(features.shape) < 0.05).assign(item=names, band=np.nan)
        folder = project.set_dir("grains", "features")
        write_table(items.join(shares.add_prefix("share:")), folder / "items.parquet")
        write_table(features, folder / "features.parquet")
        split.run(project, "grains")
        return project

    return make


def compared(project):
    with parallel_config("sequential"):
        comparison.run(project, "grains")
    return project.set_dir("grains", "comparison")


def test_the_whole_study_runs_and_its_lines_fit_params_yaml(measured, capsys):
    algorithms = list(ComparisonSettings().algorithms)
    project = measured(algorithms=algorithms)
    folder = compared(project)
    trials, results = (
        pd.read_parquet(folder / "trials.parquet"),
        pd.read_csv(folder / "results.csv"),
    )
    assert trials["algorithm"].value_counts().to_dict() == dict.fromkeys(algorithms, 2)
    rows = results["algorithm"].value_counts().to_dict()
    assert rows == dict.fromkeys([*algorithms, "paper_xgboost"], 3)
    assert results.iloc[0][["test_f1:=a", "test_f1:<b>"]].min() > 0.8
    best = trials.loc[trials.query("algorithm == 'xgboost'")["validation_macro_f1"].idxmax()]
    lines = (folder / "xgboost.yaml").read_text()
    assert lines in capsys.readouterr().err
    assert XGBoostSettings(**YAML().load(lines)["xgboost"]) == XGBoostSettings(
        **json.loads(best["params"])
    )
    seen = pd.read_csv(folder / "repeats.csv").set_index(["algorithm", "unit"])["searched"]
    assert seen["paper_xgboost"].to_dict() == {"sample": 0, "grain": 0}
    assert 0.4 < seen["xgboost", "grain"] < 0.9
    page = render_page("report", [section(project, "grains")])
    assert "F1 of &lt;b&gt;" in page and "in folds split by sample" in page


def test_the_search_is_blind_to_the_validation_and_test_folds(measured):
    project = measured()
    before = folder_hashes(compared(project))
    path = project.set_dir("grains", "split") / "features.parquet"
    features = pd.read_parquet(path)
    held_out = (
        pd.read_parquet(project.set_dir("grains", "split") / "items.parquet")["role"] != "train"
    )
    features.loc[held_out, features.columns.drop("item")] *= -100
    write_table(features, path)
    after = folder_hashes(compared(project))
    assert after["trials.parquet"] == before["trials.parquet"]
    assert after["results.csv"] != before["results.csv"]


def test_worker_processes_give_the_same_bytes(measured):
    project = measured()
    alone = folder_hashes(compared(project))
    comparison.run(project, "grains")
    assert folder_hashes(project.set_dir("grains", "comparison")) == alone


@pytest.mark.parametrize(("samples", "units"), [(1, ["grain"]), (3, ["sample", "grain"])])
def test_with_too_few_samples_to_search_by_it_says_that_it_went_by_grain(measured, samples, units):
    project = measured(samples, size=12)
    assert list(pd.read_csv(compared(project) / "repeats.csv")["unit"]) == units
    assert "in folds split by grain" in render_page("report", [section(project, "grains")])


def test_too_few_labels_give_empty_tables(measured):
    project = measured(size=5)
    trials = pd.read_parquet(compared(project) / "trials.parquet")
    assert trials.empty and list(trials) == ["algorithm", "trial", "validation_macro_f1", "params"]
    assert "Training takes 10 labelled items" in section(project, "grains").blocks[0].text
