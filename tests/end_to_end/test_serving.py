"""Logged models, served as the manual says and from their own requirements alone."""

import json
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from tests.end_to_end.processes import (
    ROOT,
    answers,
    encoded,
    free_port,
    run,
    running,
    served,
    wait_until,
)
from tests.seismic.signals import LP, VT, event_trace
from tests.seismic.signals import encoded as miniseed
from volclass.api.project import init, summary
from volclass.core.errors import InputError
from volclass.core.files import find_files
from volclass.demo.particles import write_particles
from volclass.models.classifier import Classifier
from volclass.pipeline.editing import set_params
from volclass.pipeline.folder import Project
from volclass.pipeline.stages import run_stage
from volclass.registry.payload import answer
from volclass.registry.store import open_store

VENV = Path(sys.prefix)


@pytest.fixture(scope="module")
def project(tmp_path_factory, tiny_backbone):
    home = tmp_path_factory.mktemp("serving")
    write_particles(home / "grains", 36, seed=0)
    for event in range(20):
        (folder := home / "quakes" / ["VT", "LP"][event % 2]).mkdir(parents=True, exist_ok=True)
        trace = event_trace(seed=event, centre_hz=[VT, LP][event % 2])
        (folder / f"{event}.mseed").write_bytes(miniseed(trace))
    root = init(home / "project", ash=home / "grains", labelled_waveforms=home / "quakes").root
    network = {"backbone": str(tiny_backbone()), "size_px": 32, "epochs": 0}
    set_params(root, {("vit",): network, ("spectrogram", "network"): network})
    set_params(root, {("xgboost", "trees"): 10})
    for stage in (
        *("check", "ash_index grains", "features grains", "features quakes"),
        *("split grains", "train grains xgboost vit linear average"),
        *("split quakes", "train quakes xgboost spectrogram linear average"),
        *("figures quakes", "publish"),
    ):
        run_stage(Project(root), *stage.split())
    (root / "reports/report.html").touch()
    return root


@pytest.mark.parametrize(
    ("data_set", "model"), [("quakes", "linear"), ("quakes", "spectrogram"), ("grains", "average")]
)
def test_a_model_is_served_from_its_logged_requirements_alone(project, tmp_path, data_set, model):
    """The average holds an XGBoost model and a network."""
    if not (VENV / "cache").is_dir():
        pytest.skip("uv's cache is not in this environment; `make test` fills it")
    offline = {
        "UV_OFFLINE": "1",
        "UV_CACHE_DIR": str(VENV / "cache"),
        "UV_FIND_LINKS": str(VENV / "wheels"),
        "UV_EXCLUDE": str(VENV / "without.txt"),
        "UV_CONSTRAINT": str(ROOT / "requirements.lock"),
        "MLFLOW_ENV_ROOT": str(tmp_path / "environments"),
        "PYTHONPATH": "",
    }
    classifier = Classifier(project / "models" / data_set / model)
    with open_store(project) as store:
        experiment = store.experiment_id(classifier.card.kind)
        logged = store.finished_run(experiment, "fingerprint", classifier.card.fingerprint)
    files = find_files([project.parent / data_set], [".png", ".mseed"])[::8]
    with served(project, logged.data.tags["model_uri"], offline, "uv") as post:
        reply = post({"inputs": {classifier.preprocessor.column: encoded(files)}})
    assert reply.is_success, reply.text
    table = pd.DataFrame(reply.json()["predictions"])
    np.testing.assert_allclose(
        table[classifier.classes_], classifier.predict_proba(files), atol=1e-5
    )
    assert set(table["model_version"]) == {logged.data.tags["version"]}
    installed = {path.name for path in tmp_path.glob("environments/*/lib/*/site-packages/*")}
    assert "mlflow" in installed and not {"dvc", "volclass"} & installed
    shutil.rmtree(tmp_path / "environments")


def test_the_manual_s_commands_classify_a_picture_of_real_size(project):
    with Image.open(next(project.parent.glob("grains/lithic/*.png"))) as small:
        pixels = np.array(small.resize((1500, 1500)))
    pixels[..., :3] ^= np.random.default_rng(0).integers(0, 8, (1500, 1500, 3), np.uint8)
    Image.fromarray(pixels).save(project / "grain.png", compress_level=1)
    assert (project / "grain.png").stat().st_size > 2**21
    text = (ROOT / "docs/serving.md").read_text().replace("5001", str(port := free_port()))
    serve, ask = re.findall(r"```sh\n(.*?)```", text.partition("## Serving over HTTP")[2], re.S)
    assert serve.replace(str(port), "5001") in summary(project) + "\n"
    with running(project, "bash", "-c", serve) as server:
        wait_until(lambda: answers(f"http://127.0.0.1:{port}/ping"), server)
        printed = run(project, "bash", "-c", f"{ask.strip()} --silent")
    (row,) = json.loads(printed)["predictions"]
    assert row["model_version"] == "1" and row[row["label"]] >= 0.25


def test_a_request_that_would_outlast_the_timeout_is_refused_early(project, monkeypatch):
    classifier = Classifier(project / "models/quakes/linear")
    request = pd.DataFrame(
        {"waveform": [(project.parent / "quakes/VT/0.mseed").read_bytes()] * 1000}
    )
    # Each 32 rows seem to take 4 s, so 1,000 take 125 s.
    clock = iter(range(0, 1000, 4))
    monkeypatch.setattr("volclass.registry.payload.monotonic", lambda: next(clock))
    with pytest.raises(InputError, match=r"take 125 s .* Send 240 rows .* --timeout 250"):
        answer(classifier, request, 60)
    assert next(clock) == 16
    assert len(answer(classifier, request[:100], 60)) == 100


def test_the_printed_links_open_on_the_verdicts_in_a_new_browser(project, browser):
    address = f"http://127.0.0.1:{(port := free_port())}"
    links = dict(re.findall(r"seismic (\w+) +http://127.0.0.1:5000(\S+)", summary(project)))
    command = ["mlflow", "ui", "--workers", 1, "--port", port]
    with running(project, *command, env={"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}) as server:
        wait_until(lambda: answers(f"{address}/health"), server)
        # A laptop's 1,440 pixels, zoomed out as the summary says.
        page = browser.new_page(viewport={"width": 2160, "height": 1350})
        page.set_default_timeout(90_000)
        page.route(lambda url: not url.startswith(address), lambda route: route.abort())
        page.goto(address + links["runs"])
        page.get_by_text("promoted: it is the first", exact=True).wait_for()
        assert "Champion: " in page.locator(".ag-row[row-index='0']").first.inner_text()
        page.goto(address + links["comparison"])
        page.get_by_text(re.compile("— not chosen: macro-F1 is .* against")).first.wait_for()
        page.get_by_text(re.compile(r"^confusion.*\.png$")).click()
        page.locator("img[src^='blob:']:visible").nth(1).wait_for()
        page.goto(address + links["registry"])
        page.get_by_text("Version 1, champion").wait_for()
