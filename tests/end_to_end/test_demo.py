"""A small demo, from `volclass init` to the served champions."""

import json
import os
import re
import shutil
import time
import zipfile
from subprocess import PIPE, STDOUT

import pandas as pd
import pytest
from dvc.repo import Repo
from obspy import UTCDateTime, read
from ruamel.yaml import YAML

from tests.end_to_end.processes import encoded, run, running, served, stages_run
from volclass.core.files import find_files, folder_hashes, read_json
from volclass.models.card import ModelFolder
from volclass.pipeline.editing import set_params
from volclass.project.graph import stage_graph
from volclass.registry.store import open_store


def small_demo(folder, backbone):
    run(folder.parent, "volclass", "init", folder.name)
    small = {
        ("demo", "synthetic"): {"events": 60, "particles": 60},
        ("batches", "count"): 4,
        ("xgboost", "trees"): 30,
        ("vit", "backbone"): backbone,
        ("vit", "size_px"): 32,
    }
    set_params(folder, small)


@pytest.fixture(scope="module")
def demo(tmp_path_factory, tiny_backbone):
    """Run in one folder and then moved, so that every test is also of a moved project."""
    parent = tmp_path_factory.mktemp("demo")
    small_demo(parent / "first", tiny_backbone())
    output = run(parent / "first", "dvc", "repro")
    assert output.count("Macro-F1 on") == 1 and "git add" not in output
    assert "Next: " in "".join(output.splitlines()[-3:])
    return (parent / "first").rename(parent / "volcán 2")


def logged_runs(demo):
    with open_store(demo) as store:
        return store.client.search_runs([store.experiment_id(kind) for kind in ("ash", "seismic")])


def test_a_second_run_recomputes_nothing(demo):
    assert stages_run(output := run(demo, "dvc", "repro")) == set() and "Macro-F1" in output


def test_every_model_depends_on_every_validation(demo):
    waits = stage_graph(demo)

    def upstream(stage):
        return set(waits[stage]).union(*map(upstream, waits[stage]))

    validating = {"catalogue@demo-volcano", "ash_index@demo-ash", "ratings@demo-study"}
    for stage in ("vit@demo-ash", "ash_xgboost@demo-ash", "event_xgboost@demo-volcano"):
        assert validating <= upstream(stage)
    kept = [read_json(file) for file in demo.glob("data/validation/*/*/results.json")]
    assert len(kept) == 3 and all(result["success"] for of in kept for result in of.values())


def test_git_shows_what_goes_in_data_and_models(demo):
    assert run(demo, "git", "ls-files", "data", "models").split() == [
        "data/README.md",
        "models/README.md",
    ]
    assert not run(demo, "git", "status", "--porcelain", "data", "models")


def test_each_model_is_a_run_that_says_how_it_fared(demo):
    runs = logged_runs(demo)
    commit = run(demo, "git", "rev-parse", "HEAD").strip()
    assert len(runs) == len(list(demo.glob("models/*/*/card.json"))) == 7
    with open_store(demo) as store:
        for found in runs:
            tags, params = found.data.tags, found.data.params
            model = ModelFolder(demo / "models" / params["data_set"] / params["model"])
            assert tags["mlflow.source.git.commit"] == commit and tags["synthetic"] == "true"
            assert {"validation_macro_f1", "test_macro_f1", "test_ece"} <= set(found.data.metrics)
            figures = store.client.list_artifacts(found.info.run_id)
            assert "confusion_matrix.png" in {figure.path for figure in figures}
            assert found.inputs.dataset_inputs[0].dataset.name == params["data_set"]
            duration_ms = found.info.end_time - found.info.start_time
            assert duration_ms == int(1000 * model.timing["seconds"])
            if params["model"] == "xgboost":
                curve = f"training/{model.curves.columns[-1]}"
                assert len(store.client.get_metric_history(found.info.run_id, curve)) > 10
        ash = [found for found in runs if found.data.params["kind"] == "ash"]
        best = max(found.data.metrics["selection_macro_f1"] for found in ash)
        for found in ash:
            score, verdict = found.data.metrics["selection_macro_f1"], found.data.tags["verdict"]
            if found.info.run_id == store.champion("ash").run_id:
                assert score == best and found.data.tags["champion"] == "true"
            else:
                assert verdict.startswith(f"not chosen: macro-F1 is {score:.3f} against")


def test_nothing_is_pickled(demo):
    for file in find_files([demo / "mlruns", demo / "models"]):
        assert file.suffix not in {".pkl", ".pickle", ".joblib", ".pt", ".pth", ".bin"}
        if file.suffix == ".npz":
            with zipfile.ZipFile(file) as arrays:
                assert all(b"'|O'" not in arrays.read(name)[:128] for name in arrays.namelist())


def test_the_ash_server_agrees_with_classify(demo, tmp_path):
    uri = "models:/ash@champion"
    files = find_files([demo / "data/demo/inputs/ash"], [".png"])[::16]
    said = run(
        demo, "volclass", "ash", "classify", *files, "--model", uri, "-o", tmp_path / "a.csv"
    )
    assert "synthetic" in said
    expected = pd.read_csv(tmp_path / "a.csv").drop(columns="image")
    with served(demo, uri) as post:
        for bad, cause in [("?", "not base64"), ("", "empty"), ("aGVsbG8=", "row 1")]:
            refusal = post({"dataframe_records": [{"image": bad}]})
            assert refusal.status_code == 400 and cause in refusal.text
        for body in [
            {"dataframe_split": {"columns": ["image"], "data": [[c] for c in encoded(files)]}},
            {"inputs": {"image": encoded(files)}},
        ]:
            answer = pd.DataFrame(post(body).json()["predictions"])
            assert answer.pop("warning").str.contains("synthetic").all()
            assert set(answer.pop("model_version")) == {"1"}
            pd.testing.assert_frame_equal(answer, expected[list(answer)], atol=1e-5)


def test_the_seismic_champion_answers_as_it_classified_the_catalogue(demo, tmp_path):
    volcano = demo / "data/demo/inputs/volcano"
    classified = pd.read_csv(demo / "data/classified/demo-volcano/events.csv", index_col="event")
    classified = classified.dropna(subset="label")
    times = pd.read_csv(volcano / "catalogue.csv", index_col=0)["time"]
    stream, files = read(str(volcano / "waveforms/*.mseed")), []
    for event in classified.index[:12]:
        origin = UTCDateTime(times[event])
        files.append(tmp_path / f"{event}.mseed")
        stream.slice(origin - 15, origin + 40).write(files[-1], "MSEED")
    run(demo, "volclass", "seismic", "classify", *files, "-o", tmp_path / "events.csv")
    expected = pd.read_csv(tmp_path / "events.csv", index_col="event", dtype={"model_version": str})
    assert set(expected["model_version"]) == {"1"} and set(classified["model_version"]) == {1}
    delays = pd.to_datetime(expected.pop("onset")) - pd.to_datetime(times[expected.index], utc=True)
    assert 0 < delays.median().total_seconds() < 5
    with served(demo, "models:/seismic@champion") as post:
        answer = post({"dataframe_records": [{"waveform": cell} for cell in encoded(files)]})
    answer = pd.DataFrame(answer.json()["predictions"], expected.index).drop(columns="warning")
    pd.testing.assert_frame_equal(answer, expected, atol=1e-6)
    classes = ["VT", "HYB", "LP", "OT"]
    assert (answer[classes] - classified[classes]).abs().mean().max() < 0.05


def test_dvc_shows_metrics_and_plots(demo, tmp_path):
    shown = json.loads(run(demo, "dvc", "metrics", "show", "--json"))
    metrics = shown[""]["data"]["reports/metrics.json"]["data"]
    assert metrics["demo-ash"]["synthetic"] and 0 <= metrics["demo-ash"]["vit"]["test_f1"] <= 1
    run(demo, "dvc", "plots", "show", "--out", tmp_path)
    assert "demo-ash.vit.synthetic" in (tmp_path / "index.html").read_text()


def test_a_figure_s_file_and_numbers_and_caption_agree(demo):
    folder = demo / "reports/figures/demo-ash/xgboost"
    assert (folder / "confusion_matrix.pdf").read_bytes().startswith(b"%PDF")
    grains = pd.read_parquet(demo / "data/sets/demo-ash/split/items.parquet")["duplicate_group"]
    assert len(grains) > grains.nunique()
    cells = pd.read_csv(folder / "confusion_matrix.csv")
    assert cells["items"].sum() == pytest.approx(grains.nunique()) and cells["synthetic"].all()
    assert f"{grains.nunique()} held-out grains" in (demo / "reports/report.html").read_text()


def test_the_tables_of_a_catalogue_account_for_every_event(demo):
    folder = demo / "data/classified/demo-volcano"
    events, counts = pd.read_csv(folder / "events.csv"), pd.read_csv(folder / "counts.csv")
    assert len(events) == 60 and (events["label"].isna() == events["reason"].notna()).all()
    labelled = counts.query("labelled > 0").groupby("class")["labelled"].sum()
    assert labelled.to_dict() == events["label"].value_counts().to_dict()
    assert (counts["high"] > counts["low"]).any()


def test_the_report_stands_alone_and_says_that_it_is_synthetic(demo, browser):
    page, requests = browser.new_page(viewport={"width": 390, "height": 800}), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((demo / "reports/report.html").as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert page.evaluate("[...document.images].filter(i => i.naturalWidth).length") > 15
    assert page.evaluate("[...document.images].every(i => i.naturalWidth)")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.locator(".badge").count() == page.locator("section").count() - 2
    opening = page.locator("section").first.inner_text()
    for answer in ("events in the last", "the panel's agreement", "(version 1, synthetic). On"):
        assert answer in opening
    page.get_by_role("link", name="Open the briefing").first.click()
    page.locator("#timeline .bars").first.wait_for(state="attached")
    assert "(version 1, synthetic)" in page.inner_text("header")


def kill_in_a_stage(project, stages):
    """Run until one of the `stages` begins to write, and strike it off. False if none runs."""
    outs = {s.name: s.outs[0].fs_path for s in Repo(str(project)).index.stages if s.outs}
    command = ["dvc", "repro", "--no-run-cache"]
    with running(project, *command, stdout=PIPE, stderr=STDOUT, text=True) as repro:
        for line in repro.stdout:
            assert "ERROR" not in line and "Traceback" not in line, line + repro.stdout.read()
            started = re.match(r"Running stage '(.+)':", line)
            if started and (stage := started[1]) in stages:
                # DVC has removed the outputs by the time it prints the command.
                next(repro.stdout)
                sign = (
                    ".*mlflow.db" if stage == "publish" else os.path.relpath(outs[stage], project)
                )
                while not any(project.glob(sign)):
                    assert repro.poll() is None
                    time.sleep(0.005)
                stages.remove(stage)
                return True
        assert repro.wait() == 0
    return False


def test_killed_in_its_stages_it_still_ends_with_the_same_results(demo, tmp_path):
    """In those that keep a cache or a store, since DVC empties the other outputs."""
    lost = shutil.ignore_patterns(".volclass", "mlflow.db", "mlruns")
    project = shutil.copytree(demo, tmp_path / "killed", ignore=lost)
    stages = {"ash_features@demo-ash", "windows@demo-volcano", "event_features@demo-volcano"}
    lock = YAML().load(project / "dvc.lock")
    for stage in stages:
        del lock["stages"][stage]
    YAML().dump(lock, project / "dvc.lock")
    stages |= {"publish"}
    while kill_in_a_stage(project, stages):
        pass
    assert not stages
    for result in ("data/sets", "data/classified"):
        assert folder_hashes(project / result) == folder_hashes(demo / result)
    assert len(logged_runs(project)) == len(logged_runs(demo))


def test_a_file_put_among_the_demo_s_is_not_deleted(demo):
    (mine := demo / "data/demo/inputs/ash/lithic/mine.png").write_bytes(b"mine")
    assert "mine.png was added or edited" in run(demo, "dvc", "repro", succeeds=False)
    assert mine.read_bytes() == b"mine"
    mine.unlink()


def test_a_new_temperature_reruns_the_soft_labels_and_what_follows(demo, tmp_path):
    demo = shutil.copytree(demo, tmp_path / "copy")
    run(demo, "git", "add", "--all")
    run(demo, "git", "commit", "--message", "Before")
    set_params(demo, {("soft_labels", "temperature"): 0.5})
    rerun = stages_run(run(demo, "dvc", "repro"))
    certain = {"soft_labels", "event_split", "event_xgboost", "event_average", "event_figures"}
    certain |= {"report"}
    assert certain <= rerun <= certain | {"classify", "label_trial"}
    compared = json.loads(run(demo, "dvc", "plots", "diff", "--json"))
    (plot,) = compared["data"]["reports/plots/reliability/demo-volcano.xgboost.synthetic.csv"]
    points = pd.DataFrame(plot["content"]["data"]["values"]).groupby("rev")["confidence"].sum()
    assert not compared.get("errors") and points["HEAD"] != points["workspace"]
    metrics = json.loads(run(demo, "dvc", "metrics", "diff", "--all", "--json"))
    assert metrics["reports/metrics.json"]["demo-volcano.xgboost.test_f1"]["old"] > 0
