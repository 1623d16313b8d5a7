"""What becomes of the champion when code, labels and inputs change, as `dvc repro` shows it."""

import shutil

import numpy as np
import pandas as pd
import pytest
from obspy import UTCDateTime, read

from tests.end_to_end.processes import ROOT, run, stages_run
from volclass.api import arrivals
from volclass.api.project import init
from volclass.core.files import folder_hashes, read_json
from volclass.core.synthetic import MARKER, mark_synthetic
from volclass.demo.volcano import write_volcano
from volclass.pipeline.editing import set_params


def champion(project):
    return read_json(project / "reports/champions.json")["seismic"]["version"]


def write_catalogue(project, labels=None, late=False):
    """The last 20 events have no label, and are there only if `late`."""
    events = pd.read_csv(project / "volcano/all.csv")
    truth = pd.read_csv(project / "volcano/truth.csv", index_col="event")["label"]
    events["kind"] = events["event"].map(truth)[:-20]
    if labels:
        events["kind"] = labels(events["kind"].dropna())
    events[: None if late else -20].to_csv(project / "volcano/catalogue.csv", index=False)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    project = init(tmp_path_factory.mktemp("champion") / "project").root
    write_volcano(project / "volcano", 90, 0)
    (project / "volcano/catalogue.csv").rename(project / "volcano/all.csv")
    write_catalogue(project)
    mark_synthetic(project / "volcano")
    volcano = {key: f"volcano/{key}.csv" for key in ("catalogue", "stations")} | {
        "waveforms": "volcano/waveforms",
        "subset": {"centre": [-20, -150]},
        "columns": {"label": "kind"},
    }
    parts = {(key,): {} for key in ("demo", "ash", "ratings")}
    set_params(project, parts | {("catalogues",): {"v": volcano}, ("xgboost", "trees"): 30})
    assert "is the new seismic champion: it is the first" in run(project, "dvc", "repro")
    return project


@pytest.fixture
def project(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "project")


def test_unlabelled_events_retrain_nothing_and_change_no_earlier_label(project):
    before = pd.read_csv(file := project / "data/classified/v/events.csv", index_col="event")
    write_catalogue(project, late=True)
    assert "event_xgboost" not in stages_run(run(project, "dvc", "repro", "classify"))
    after, before = pd.read_csv(file, index_col="event"), before.loc[:, :"unfamiliar"]
    assert len(after) > len(before) and champion(project) == 1
    pd.testing.assert_frame_equal(after.loc[before.index, :"unfamiliar"], before)


def test_a_comment_in_the_source_lets_no_stump_through(project, tmp_path):
    source = shutil.copytree(ROOT / "src/volclass", tmp_path / "edited/volclass")
    with (source / "seismic/features.py").open("a") as module:
        module.write("# A comment.\n")
    stump = {"trees": 1, "max_depth": 1, "colsample_bytree": 0.02}
    set_params(project, {("xgboost", key): value for key, value in stump.items()})
    set_params(project, {("linear", "penalty"): 1e9})
    said = run(project, "dvc", "repro", "publish", env={"PYTHONPATH": str(source.parent)})
    assert "does not replace the seismic champion" in said and champion(project) == 1


def test_labels_that_were_sorted_alone_are_held_until_a_person_decides(project):
    write_catalogue(project, lambda labels: pd.Series(np.sort(labels), labels.index))
    held = "version 2, is held"
    assert held in run(project, "dvc", "repro") and champion(project) == 1
    assert "labels differ" in (project / "reports/report.html").read_text()
    assert held in run(project, "dvc", "repro") and held in run(project, "volclass", "summary")
    assert "no version 3" in run(project, "volclass", "promote", "seismic", 3, succeeds=False)
    run(project, "volclass", "promote", "seismic", 2)
    assert champion(project) == 2 and held not in run(project, "volclass", "summary")
    run(project, "volclass", "rollback", "seismic")
    assert "it was rolled back" in run(project, "dvc", "repro")
    assert champion(project) == 1
    assert "(version 1, synthetic). On" in (project / "reports/report.html").read_text()
    assert (project / "reports/figures/seismic-champion/confusion_matrix.pdf").exists()


def test_an_input_that_is_gone_stops_the_run_and_spares_the_model(project):
    before = folder_hashes(project / "models")
    write_catalogue(project, lambda labels: "")
    assert "too little to train" in run(project, "dvc", "repro", succeeds=False)
    shutil.rmtree(project / "volcano/waveforms")
    (project / "volcano/waveforms").mkdir()
    assert "is empty" in run(project, "dvc", "repro", succeeds=False)
    assert folder_hashes(project / "models") == before


def test_a_synthetic_model_files_no_label_for_real_data(project, monkeypatch):
    monkeypatch.setattr("volclass.project.inbox.SETTLE_S", -1)
    event = (
        pd.read_csv(project / "data/classified/v/events.csv")
        .dropna(subset="label")["event"]
        .iloc[0]
    )
    origin = UTCDateTime(pd.read_csv(project / "volcano/all.csv", index_col=0)["time"][event])
    (inbox := project / "inbox/events").mkdir(parents=True)
    stream = read(str(project / "volcano/waveforms/*.mseed"))
    stream.slice(origin - 15, origin + 40).write(inbox / "real.mseed", "MSEED")
    assert arrivals.classify_arrivals(project=project)["seismic"] == 0
    assert "real data" in pd.read_csv(project / "results/problems.csv")["problem"][0]
    mark_synthetic(inbox)
    assert arrivals.classify_arrivals(project=project)["seismic"] == 1
    (project / "volcano" / MARKER).unlink()
    assert arrivals.record_catalogues(project) == 0
