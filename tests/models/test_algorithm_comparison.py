import json

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from ruamel.yaml import YAML

from volclass.core.files import folder_hashes
from volclass.learn.settings import ComparisonSettings, XGBoostSettings
from volclass.pipeline.records import AlgorithmComparison, Measurements, Split
from volclass.pipeline.stages import run_stage
from volclass.report.experiments import comparison_section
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
        Measurements.of(project, "grains").save(
            items=items.set_index("item"),
            features=features.set_index("item"),
            shares=shares.set_axis(names),
        )
        run_stage(project, "split", "grains")
        return project

    return make


def compared(project):
    with parallel_config("sequential"):
        run_stage(project, "comparison", "grains")
    return AlgorithmComparison.of(project, "grains").folder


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
    assert seen["paper_xgboost"].to_dict() == {"sample": 0, "item": 0}
    assert 0.4 < seen["xgboost", "item"] < 0.9
    page = render_page("report", [comparison_section(project, "grains")])
    assert "F1 of &lt;b&gt;" in page and "in folds split by sample" in page


def test_the_search_is_blind_to_the_validation_and_test_folds(measured):
    project = measured()
    before = folder_hashes(compared(project))
    record = Split.of(project, "grains")
    record.features.loc[record.items["role"] != "train"] *= -100
    record.save(features=record.features)
    after = folder_hashes(compared(project))
    assert after["trials.parquet"] == before["trials.parquet"]
    assert after["results.csv"] != before["results.csv"]


def test_worker_processes_give_the_same_bytes(measured):
    project = measured()
    alone = folder_hashes(compared(project))
    run_stage(project, "comparison", "grains")
    assert folder_hashes(AlgorithmComparison.of(project, "grains").folder) == alone


@pytest.mark.parametrize(("samples", "units"), [(1, ["item"]), (3, ["sample", "item"])])
def test_with_too_few_samples_to_search_by_it_says_that_it_went_by_item(measured, samples, units):
    project = measured(samples, size=12)
    assert list(pd.read_csv(compared(project) / "repeats.csv")["unit"]) == units
    assert "in folds split by item" in render_page(
        "report", [comparison_section(project, "grains")]
    )


def test_too_few_labels_give_empty_tables(measured):
    project = measured(size=5)
    trials = pd.read_parquet(compared(project) / "trials.parquet")
    assert trials.empty and list(trials) == ["algorithm", "trial", "validation_macro_f1", "params"]
    assert (
        "Training takes 10 labelled items" in comparison_section(project, "grains").blocks[0].text
    )
