import shutil

import numpy as np
import pandas as pd
import pytest

from tests.ash.scans import compose_scan
from tests.end_to_end.guides import follow
from tests.end_to_end.processes import run
from volclass.api import arrivals
from volclass.api.ash import classify
from volclass.api.models import open_classifier
from volclass.ash.pictures import encode_picture
from volclass.datasets import open_dataset
from volclass.demo.particles import draw_particle
from volclass.pipeline.folder import Project


def write_scan(path, seed):
    rng = np.random.default_rng(seed)
    grains = [draw_particle(rng, kind, np.ones(3)) for kind in ["altered", "juvenile"] * 8]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode_picture(compose_scan(grains, "white", seed)[0]))


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("petrología 1")
    for seed in range(3):
        write_scan(folder / f"scans/day {seed}.png", seed)
    write_scan(folder / "new-scans/day 3.png", 3)
    printed = follow("guide-ash.md", folder, lambda place: ["altered", "juvenile"][place < 0.5])
    assert "split by sample" in printed and "is the new ash champion" in printed
    return folder / "my-ash"


def test_the_guide_ends_with_a_page_and_a_label_for_each_grain(project):
    assert len(pd.read_csv(project / "classified.csv")) == 16
    assert "day 3" in (project / "ash.html").read_text()
    assert "Componentry of the labelled grains" in (project / "reports/report.html").read_text()


def test_the_second_count_starts_from_the_champion_and_adds_to_its_data_set(project):
    shares = pd.read_csv(project.parent / "counts/componentry.csv")
    assert shares["sample"].nunique() == 4 and set(shares["model_version"]) == {1}
    assert len(open_dataset(Project(project), "counts").files) == 64


def test_a_scan_beside_its_own_cut_outs_counts_once(project):
    both = [project.parent / name for name in ("scans", "new-scans", "counts")]
    analysis = classify(both, project / "models/counts/xgboost")
    assert [sample.grains for sample in analysis.componentry.samples] == [16] * 4


def test_the_network_scores_a_file_as_it_scored_its_stored_picture(project):
    if not (project / "models/counts/vit/card.json").exists():
        pytest.skip("the pretrained weights are not here; `volclass weights` fetches them")
    model = open_classifier("ash", project / "models/counts/vit")
    dataset = open_dataset(Project(project), "counts")
    stored = model.classify_inputs(dataset.model_inputs(model.preprocessor, model.model.image_px))
    files = [project.parent / "counts" / item for item in stored.ids[:4]]
    assert model.predict_proba(files) == pytest.approx(stored.probabilities[:4], abs=1e-4)


def test_an_exported_champion_needs_no_project_and_no_weights(project, tmp_path):
    run(project, "volclass", "export", "ash", tmp_path / "model")
    bare = {"HF_HOME": str(tmp_path / "empty"), "HF_HUB_CACHE": str(tmp_path / "empty")}
    command = [
        "ash",
        "classify",
        project.parent / "new-scans",
        "--model",
        "model",
        "-o",
        "there.csv",
    ]
    run(tmp_path, "volclass", *command, env=bare)
    there, here = pd.read_csv(tmp_path / "there.csv"), pd.read_csv(project / "classified.csv")
    pd.testing.assert_frame_equal(there.drop(columns="image"), here.drop(columns="image"))


def test_each_scan_that_arrives_is_classified_once(project, monkeypatch):
    write_scan(scan := project / "inbox/scans/vent/new.png", 9)
    dates = "file,date\nvent/new.png,2027-03-01\nstill-to-come.png,2027-03-02"
    (project / "inbox/scans/labels.csv").write_text(dates)
    (project / "inbox/scans/broken.tif").write_bytes(b"half a scan")
    monkeypatch.setattr("volclass.project.inbox.SETTLE_S", 3600)
    assert arrivals.classify_arrivals(project=project)["ash"] == 0
    monkeypatch.setattr("volclass.project.inbox.SETTLE_S", -1)
    assert arrivals.classify_arrivals(project=project)["ash"] == 1
    shutil.copy(scan, scan.with_name("copy.png"))
    (project / "results/grains.csv").unlink()
    assert arrivals.classify_arrivals(project=project)["ash"] == 0
    assert len(pd.read_csv(project / "results/grains.csv")) == 16
    shares = pd.read_csv(project / "results/componentry.csv")[["sample", "date", "page"]]
    ((*sample, page),) = shares.drop_duplicates().to_numpy()
    assert sample == ["vent-new", "2027-03-01"] and (project / "results" / page).is_file()
    (problem,) = pd.read_csv(project / "results/problems.csv")["file"]
    assert problem.endswith("broken.tif")
