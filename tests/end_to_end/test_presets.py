"""Every preset and optional stage through `dvc repro`: briefly trained, on all the features."""

import numpy as np
import pandas as pd
import pytest

from tests.end_to_end.processes import run, stages_run
from volclass.core.files import read_json
from volclass.models.card import ModelFolder
from volclass.pipeline.editing import set_params
from volclass.pipeline.folder import Project
from volclass.pipeline.records import Split

SETS = ["demo-volcano", "demo-ash"]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    root = tmp_path_factory.mktemp("presets")
    run(root, "volclass", "init", ".")
    small = {
        ("demo", "synthetic"): {"events": 110, "particles": 48},
        ("batches", "count"): 10,
        ("xgboost", "trees"): 10,
    }
    set_params(root, small)
    return root


def brief_network(*section, backbone, epochs):
    values = {"backbone": backbone, "size_px": 32, "epochs": epochs}
    return {(*section, key): value for key, value in values.items()}


def test_the_paper_preset_with_spectrograms(demo, tiny_backbone):
    run(demo, "volclass", "preset", "paper")
    set_params(
        demo,
        brief_network("vit", backbone=tiny_backbone("vit"), epochs=1)
        | brief_network("spectrogram", "network", backbone=tiny_backbone(), epochs=0)
        | {("vit", "grid", "backbone"): [tiny_backbone("resnet"), tiny_backbone("convnext")]}
        | {("comparison", key): 2 for key in ("trials", "folds", "repeats")}
        | {("spectrogram", "sets"): ["demo-volcano"]},
    )
    output = run(demo, "dvc", "repro")
    assert stages_run(output) >= {"spectrogram", "vit", "comparison", "label_trial", "report"}
    assert len(ModelFolder(demo / "models/demo-ash/xgboost").card.features) == 33
    for name in SETS:
        measured = Split.of(Project(demo), name).features.dropna(axis=1, how="all")
        assert list(ModelFolder(demo / "models" / name / "xgboost").card.features) == list(measured)
        results = pd.read_csv(demo / "data/sets" / name / "comparison/results.csv")
        assert results["algorithm"].nunique() == 6 and results["test_macro_f1"].notna().all()
    assert len(pd.read_parquet(demo / "models/demo-ash/vit/trials.parquet")) == 9
    assert ModelFolder(demo / "models/demo-volcano/spectrogram").card.items == 100

    trial = demo / "data/studies/demo-study/label_trial"
    summary, scores = read_json(trial / "summary.json"), pd.read_csv(trial / "scores.csv")
    assert (summary["items"], summary["folds"], summary["grouped_by"]) == (100, 5, "time")
    assert summary["distinct"] >= 95 and np.isfinite(scores["value"]).all()
    report = (demo / "reports/report.html").read_text()
    assert "Soft or hard labels" in report and "By the paper method" in report


def test_the_other_presets(demo, tiny_backbone):
    for preset, epochs, stages in [("quick", 0, ["vit@demo-ash"]), ("default", "auto", [])]:
        run(demo, "volclass", "preset", preset)
        assert Project(demo).params.vit.epochs == epochs
        set_params(demo, brief_network("vit", backbone=tiny_backbone(), epochs=epochs))
        ran = stages_run(run(demo, "dvc", "repro", *stages))
        settings = ModelFolder(demo / "models/demo-ash/vit").card.settings
        assert settings.epochs == 0 and bool(settings.consistency) == (preset == "default")
    assert ran >= {"vit", "report"} and not ran & {"comparison", "label_trial"}
    assert "Soft or hard labels" not in (demo / "reports/report.html").read_text()
