"""Files that arrive at the stored project of the last release, which has both champions."""

import gzip
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

from tests.ash.scans import compose_scan
from tests.end_to_end.processes import answers, free_port, run, running, wait_until
from volclass.api.arrivals import classify_arrivals
from volclass.api.project import update
from volclass.ash.pictures import encode_picture
from volclass.core.synthetic import mark_synthetic
from volclass.demo.particles import draw_particle
from volclass.models.classifier import Classifier


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    root = tmp_path_factory.mktemp("stored")
    shutil.unpack_archive(Path(__file__).parents[1] / "formats/project-0.2.zip", root)
    update(root)
    (root / "inbox/events/event.mseed").rename(root / "event.mseed")
    return root


@pytest.fixture
def project(stored, monkeypatch):
    monkeypatch.setattr("volclass.project.inbox.SETTLE_S", -1)
    for name in ("inbox", "results"):
        shutil.rmtree(stored / name, ignore_errors=True)
    for name in ("scans", "events"):
        (stored / "inbox" / name).mkdir(parents=True)
        mark_synthetic(stored / "inbox" / name)
    return stored


def add_scan(project, name, seed):
    rng = np.random.default_rng(seed)
    scan, _ = compose_scan([draw_particle(rng, "lithic") for _ in range(4)], "white", seed)
    (project / "inbox/scans" / name).write_bytes(encode_picture(scan))


def results(project, name):
    return pd.read_csv(project / f"results/{name}.csv")


def problems(project):
    return {Path(file).name: why for file, why in results(project, "problems").to_numpy()}


@pytest.mark.parametrize(
    "labels",
    ["file,date\nmay.png,31st of Maybe\njune.png,2027-06-01", "name,date\nmay.png,2027-05-01"],
)
def test_a_fault_in_the_labels_holds_up_only_the_scans_that_it_concerns(project, labels):
    add_scan(project, "may.png", 0), add_scan(project, "june.png", 1)
    shutil.copy(project / "event.mseed", project / "inbox/events")
    (table := project / "inbox/scans/labels.csv").write_text(labels)
    assert classify_arrivals(project=project) == {"ash": 1, "seismic": 1}
    assert set(problems(project)) == {"labels.csv", "may.png"}
    table.write_text("file,date\nmay.png,2027-05-01")
    assert classify_arrivals(project=project) == {"ash": 1, "seismic": 0}
    dates = results(project, "componentry").groupby("sample")["date"].first().dropna().to_dict()
    assert dates == {"may": "2027-05-01"} | ({"june": "2027-06-01"} if "june" in labels else {})
    assert not problems(project)


def test_a_note_among_the_problems_is_kept(project):
    (path := project / "results/problems.csv").parent.mkdir(exist_ok=True)
    path.write_text(note := "file,problem\nmay.png,scan it again\n")
    for name in "ab":
        (project / "inbox/events" / name).write_bytes(name.encode())
        classify_arrivals(project=project)
    assert [file.read_text() for file in path.parent.glob("problems*.old")] == [note]


def test_odd_files_and_a_lost_folder_hold_up_nothing_else(project, monkeypatch):
    classify = Classifier.classify

    def choking(self, files):
        if any(file.name == "poison" for file in files):
            raise MemoryError
        return classify(self, files)

    monkeypatch.setattr(Classifier, "classify", choking)
    (inbox := project / "inbox/events").joinpath("poison").write_text("?")
    os.mkfifo(inbox / "pipe")
    (inbox / "dangling").symlink_to("nowhere")
    shutil.copy(project / "event.mseed", inbox / os.fsdecode(b"volc\xe1n.mseed"))
    assert classify_arrivals(project / "unmounted", project=project) == {"ash": 0, "seismic": 1}
    assert set(problems(project)) == {"poison", "dangling", "unmounted"}


def test_a_compressed_file_is_named_as_classify_names_it(project):
    packed = gzip.compress((project / "event.mseed").read_bytes())
    (project / "inbox/events/a.mseed.gz").write_bytes(packed)
    classify_arrivals(project=project)
    assert list(results(project, "events")["event"]) == ["a"]


@pytest.mark.parametrize("how", ["appending", "at full size", "under another name"])
def test_a_copy_that_stalls_gets_the_row_of_the_whole_file(project, how):
    whole, file = (project / "event.mseed").read_bytes(), project / "inbox/events/event.mseed"
    partial = file.with_suffix(".mseed.copying") if how == "under another name" else file
    partial.write_bytes(whole[:-1024].ljust(len(whole) * (how == "at full size"), b"\0"))
    assert classify_arrivals(project=project)["seismic"] == 1
    partial.write_bytes(whole)
    partial.rename(file)
    assert classify_arrivals(project=project)["seismic"] == 1
    stalled = results(project, "events").drop(columns="classified_at")
    shutil.rmtree(project / "results")
    classify_arrivals(project=project)
    pd.testing.assert_frame_equal(stalled, results(project, "events").drop(columns="classified_at"))


def test_a_name_that_is_used_again_keeps_both_results_at_the_given_scale(project, monkeypatch):
    add_scan(project, "latest.png", 0)
    classify_arrivals(project=project, um_per_px=2.5)
    monkeypatch.setattr(Classifier, "__init__", None)  # The champion is loaded already.
    add_scan(project, "latest.png", 1)
    classify_arrivals(project=project, um_per_px=2.5)
    grains = results(project, "grains")
    assert list(grains["diameter_um"] / grains["diameter_px"]) == pytest.approx([2.5] * 8, rel=1e-3)
    assert set(grains["model_version"]) == {1}


def test_one_watcher_runs_at_a_time_and_a_killed_one_leaves_nothing_behind(project):
    command = ["volclass", "watch", "--port", port := free_port()]
    health = f"http://127.0.0.1:{port}/api/health"

    def is_gone(process):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE

    with running(project, *command, stdout=subprocess.DEVNULL) as first:
        wait_until(lambda: len(psutil.Process(first.pid).children()) == 2, first)
        children = psutil.Process(first.pid).children(recursive=True)
        said = run(project, "volclass", "watch", "--port", free_port(), succeeds=False)
        assert "already running" in said
        first.kill()
        with running(project, *command, stdout=subprocess.DEVNULL) as second:
            wait_until(lambda: all(map(is_gone, children)), seconds=60)
            wait_until(lambda: answers(health), second)
