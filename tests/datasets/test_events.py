"""Labelled waveforms, from `init` to a model's answers."""

import gzip

from tests.seismic.databases import write_seisan, write_seisbench
from tests.seismic.triggers import write_triggers
from volclass.api import seismic
from volclass.api.project import init
from volclass.datasets import open_dataset
from volclass.pipeline.check import _outside_state
from volclass.pipeline.editing import set_params
from volclass.pipeline.folder import Project
from volclass.pipeline.stages import run_stage
from volclass.seismic.settings import WindowSettings


def trained(project):
    """Its one data set, and that one's linear model."""
    (name,) = project.params.data_sets
    for stage in (["features", name], ["split", name], ["train", name, "linear"]):
        run_stage(project, *stage)
    return open_dataset(project, name), project.model_dir(name, "linear")


def test_triggered_files_of_any_length_train_and_are_classified(tmp_path):
    project = init(tmp_path / "p", labelled_waveforms=write_triggers(tmp_path / "old", 50, 0))
    dataset, model = trained(project)
    assert dataset.window == WindowSettings()
    assert len(dataset.items()) == 50
    table = seismic.classify(new := write_triggers(tmp_path / "new", 20, 1), model)
    truth = {file.stem: file.parent.name for file in new.glob("*/*")}
    assert len(table) == 20
    # Chance is 0.2.
    assert table["label"].eq(table["event"].map(truth)).mean() > 0.6


def test_a_seisan_database_trains_a_model_on_the_codes_that_are_named(tmp_path):
    write_seisan(tmp_path / "seismo", ["LP", "VT"] * 8)
    s_file = min((tmp_path / "seismo/REA").rglob("*.S2024*"))
    s_file.write_text(s_file.read_text().replace("MAIN LP", "MAIN u "))
    wave = next((tmp_path / "seismo/WAV").rglob("trigger-5*"))
    wave.write_bytes(gzip.compress(wave.read_bytes()))
    wave.rename(f"{wave}.gz")
    root = init(tmp_path / "p", labelled_waveforms=tmp_path / "seismo/REA/VOLC_").root
    classes = {"lp": "long", "vt": "brittle"}
    set_params(root, {("labelled_waveforms", "VOLC_", "classes"): classes})
    dataset, model = trained(project := Project(root))
    assert list(dataset.items()["label"]) == ["", *["brittle", "long"] * 7, "brittle"]
    assert dataset.split.summary.grouped_by == "time"
    assert list(seismic.classify(tmp_path / "seismo", model)["label"]) == ["long", "brittle"] * 8

    before = _outside_state(project, "VOLC_")["features"]
    next((tmp_path / "seismo/WAV").rglob("trigger-3*")).unlink()
    assert _outside_state(project, "VOLC_")["features"] != before


def test_a_seisbench_data_set_trains_a_model(tmp_path):
    (folder := tmp_path / "vcseis").mkdir()
    write_seisbench(folder, ["lp"] * 6, "_ak_lp")
    new = write_seisbench(folder, ["earthquake"] * 6, "_ak_rg", seed=6)
    dataset, model = trained(init(tmp_path / "p", labelled_waveforms=folder))
    assert dataset.items()["label"].value_counts().to_dict() == {"LP": 6, "VT": 6}
    assert set(seismic.classify(new, model)["label"]) == {"VT"}
