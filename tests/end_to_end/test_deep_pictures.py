"""A dark 14-bit camera, from params.yaml through `dvc repro` to the inbox and the server."""

import numpy as np
import pandas as pd
import pytest

from tests.ash.layouts import deep, imagej, planes, rgb
from tests.end_to_end.processes import encoded, run, served, stages_run
from volclass.api import arrivals
from volclass.demo.particles import draw_particle
from volclass.pipeline.editing import set_param

CLASSES = ["altered", "lithic"]


def test_a_set_bit_depth_reaches_training_the_inbox_and_the_server(tmp_path, monkeypatch):
    rng = np.random.default_rng(4)
    for number, kind in enumerate(CLASSES * 24):
        twin = draw_particle(rng, kind) // np.uint8([5, 5, 5, 1])
        (tmp_path / "grains" / kind).mkdir(parents=True, exist_ok=True)
        content = rgb(deep(twin, 14, noise=True), extrasamples=["unassalpha"])
        (file := tmp_path / f"grains/{kind}/{number}.tif").write_bytes(content)
    run(tmp_path, "volclass", "init", project := tmp_path / "project", "--ash", "grains")
    set_param(project, ["vit", "backbone"], str(tmp_path / "no-weights"))
    assert "was inferred" in run(project, "dvc", "repro", "ash_features@grains")
    set_param(project, ["ash", "grains", "bit_depth"], 14)
    assert "ash_features" in stages_run(said := run(project, "dvc", "repro", "publish"))
    assert "was inferred" not in said

    (inbox := project / "inbox/scans").mkdir(parents=True, exist_ok=True)
    (inbox / "deep.tif").write_bytes(file.read_bytes())
    (inbox / "twin.tif").write_bytes(rgb(twin, extrasamples=["unassalpha"]))
    files = sorted(inbox.glob("*.tif"))
    monkeypatch.setattr("volclass.project.inbox.SETTLE_S", -1)
    assert arrivals.classify_arrivals(project=project)["ash"] == 2
    entered = pd.read_csv(project / "results/grains.csv")[CLASSES].to_numpy()
    assert entered[0] == pytest.approx(entered[1])
    (stack := tmp_path / "stack.tif").write_bytes(imagej(planes(twin), "ZYX"))
    with served(project, "models:/ash@champion") as post:
        reply = post({"inputs": {"image": encoded(files)}}).json()["predictions"]
        assert pd.DataFrame(reply)[CLASSES].to_numpy() == pytest.approx(entered)
        assert "focus stack" in post({"inputs": {"image": encoded([stack])}}).text
