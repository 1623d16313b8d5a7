import shutil

import pytest
import torch
from huggingface_hub import constants
from safetensors.torch import load_file

from volclass.learn.settings import VitSettings
from volclass.learn.vision import weights
from volclass.learn.vision.network import Network


@pytest.fixture
def published(tiny_backbone):
    """A model in both of the formats that the hub holds."""
    folder = tiny_backbone("convnext")
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    return folder


@pytest.mark.parametrize(
    ("absent", "fetched"),
    [("", "model.safetensors"), ("model.safetensors", "pytorch_model.bin")],
)
def test_one_format_is_fetched_and_loads(published, tmp_path, monkeypatch, absent, fetched):
    def download(_name, allow_patterns):
        (snapshot := tmp_path / "models--lab--net/snapshots/0").mkdir(parents=True, exist_ok=True)
        (tmp_path / "models--lab--net/refs").mkdir(exist_ok=True)
        (tmp_path / "models--lab--net/refs/main").write_text("0")
        for name in set(allow_patterns) - {absent}:
            shutil.copy(published / name, snapshot)
        return str(snapshot)

    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    folder = weights.fetch_weights("lab/net", tmp_path)
    assert [file.name for file in folder.glob("*model.*")] == [fetched]
    loaded, original = (Network(f, VitSettings()).state_dict() for f in (folder, published))
    torch.testing.assert_close(loaded, original)


@pytest.mark.parametrize("name", ["my weights/net", "a--b/net", "./net", "a/b/c", "net"])
def test_a_folder_may_have_any_name(tiny_backbone, tmp_path, name):
    with pytest.raises(weights.MissingWeights, match="not on this machine"):
        weights.local_weights(name, tmp_path)
    folder = shutil.copytree(tiny_backbone(), tmp_path / name)
    assert weights.local_weights(name, tmp_path) == folder
