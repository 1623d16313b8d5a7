"""A stage reruns only when its own params, inputs or code change."""

import shutil
import sys

import pytest

from tests.end_to_end.processes import ROOT, run
from volclass.core.errors import InputError
from volclass.core.files import folder_hashes
from volclass.pipeline.editing import set_params
from volclass.pipeline.stages import run_stage

SERVICE = {"service": "http://127.0.0.1:9"}


@pytest.fixture
def stale(make_project, tmp_path):
    """Make a change, and give the notes that `check` then writes otherwise."""
    package = shutil.copytree(ROOT / "src/volclass", tmp_path / "site/volclass")
    inputs = dict.fromkeys(["catalogue", "stations", "waveforms"], "expectations")
    project = make_project(
        catalogues={"v": inputs | {"subset": {"centre": [0, 0]}}},
        ash={"a": {"path": "expectations"}},
        vit={"backbone": "no weights"},
        downloads={
            "events": {"v": SERVICE | {"start": "2020-01-01", "end": "2020-02-01"}},
            "stations": {"v": SERVICE},
            "waveforms": {"v": SERVICE},
        },
    )

    def notes():
        site = {"PYTHONPATH": str(package.parent)}
        run(project.root, sys.executable, "-m", "volclass", "stage", "check", env=site)
        return folder_hashes(project.state_dir / "code")

    def change(edits=(), params=None):
        nonlocal before
        for file, old, new in edits:
            text = (package / file).read_text()
            assert old in text
            (package / file).write_text(text.replace(old, new))
        set_params(project.root, params or {})
        earlier, before = before, notes()
        return {name for name in before if before[name] != earlier[name]}

    before = notes()
    return change


def test_only_the_stages_that_use_a_change_go_stale(stale):
    wording = [
        ("core/files.py", "import hashlib\n", "# A comment.\nimport hashlib\n"),
        ("core/files.py", "The hash of each file below", "Each file's hash, below"),
        ("core/files.py", "def read_json", "def unused() -> None: ...\n\n\ndef read_json"),
    ]
    assert stale(wording) == set()

    default = [("learn/settings.py", "layer_decay: Share = 0.8", "layer_decay: Share = 0.7")]
    assert stale(default) == {"models/a/vit", "models/a/average", "publish"}

    changed = stale(params={("catalogues", "v", "window"): {"length_s": 30}})
    assert {"sets/v/windows", "sets/v/download_waveforms"} <= changed
    assert changed.isdisjoint(["sets/v/download_stations", "sets/v/catalogue", "sets/a/features"])

    changed = stale([("ash/texture.py", "import numpy as np\n", "import numpy as np\n\nprint()\n")])
    assert "sets/a/features" in changed
    assert not {name for name in changed if "/v/" in name} and "agreement" not in changed

    changed = stale([("learn/boosting.py", '"max_bin": 64', '"max_bin": 32')])
    assert {"models/a/xgboost", "models/v/xgboost"} <= changed
    assert changed.isdisjoint(["models/a/vit", "sets/a/features", "sets/v/split"])

    # The champion's family is found by its name, and classifies the catalogue.
    changed = stale([("models/trees.py", "trees.logits(vectors)", "trees.logits(+vectors)")])
    assert "sets/v/classify" in changed

    changed = stale([("report/templates/page.css", "{", "{ ")])
    assert changed == {"report"}


@pytest.mark.parametrize("name", ["absent", "os", "open_dataset"])
def test_only_a_stage_can_be_run(make_project, name):
    with pytest.raises(InputError, match=f"There is no stage {name}"):
        run_stage(make_project(), name)
