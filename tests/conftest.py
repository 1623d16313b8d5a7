import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers

import volclass  # noqa: F401  Switches telemetry off before any test imports a library.
from volclass.cli.console import show_messages

ROOT = Path(__file__).parents[1]

# No test reaches the model hub or a developer's own servers.
os.environ["HF_HUB_OFFLINE"] = "1"
for variable in list(os.environ):
    if variable.startswith(("MLFLOW_TRACKING", "MLFLOW_REGISTRY", "PREFECT_API", "DASK_", "AWS_")):
        del os.environ[variable]
os.environ.pop("PREFECT_HOME", None)
os.environ["NO_PROXY"] = os.environ["no_proxy"] = "127.0.0.1"
os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
for who in ("AUTHOR", "COMMITTER"):
    os.environ |= {f"GIT_{who}_NAME": "test", f"GIT_{who}_EMAIL": "test@localhost"}
# Networks are exported once for each process, and not into a developer's own cache.
ASSETS = tempfile.TemporaryDirectory()
os.environ["HF_ASSETS_CACHE"] = ASSETS.name
# Test files run side by side, one to a core.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")
# Hypothesis draws on the constants of whichever modules are loaded, which would vary its examples.
providers._get_local_constants = providers.Constants


@pytest.fixture(scope="session", autouse=True)
def messages_on_standard_error():
    """As in a command, so that a test sees them whether or not another has run one."""
    show_messages()


@pytest.fixture(scope="session", autouse=True)
def own_state_folder(tmp_path_factory):
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(scope="session")
def real_data():
    """Other people's data, which is not part of the repository."""
    folder = Path(os.environ.get("VOLCLASS_REAL_DATA", ROOT.parent / "shared/data"))
    if not folder.is_dir():
        pytest.skip("the real data sets are not here; set VOLCLASS_REAL_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)


@pytest.fixture
def make_project(tmp_path):
    """Make a project with no inputs but the given sections of params.yaml."""
    from ruamel.yaml import YAML

    from volclass.pipeline.folder import Project

    def make(**sections):
        root = tmp_path / "project"
        shutil.copytree(ROOT / "expectations", root / "expectations", dirs_exist_ok=True)
        shutil.copy(ROOT / "dvc.yaml", root)
        yaml = YAML(typ="safe")
        parts_off = {key: {} for key in ("demo", "catalogues", "ash", "ratings")}
        yaml.dump(yaml.load(ROOT / "params.yaml") | parts_off | sections, root / "params.yaml")
        return Project(root)

    return make


@pytest.fixture(scope="session")
def tiny_backbone(tmp_path_factory):
    """Make a folder of small random weights of one of the supported families."""

    def make(family="dinov2"):
        import torch
        from transformers import AutoConfig, AutoModel

        from volclass.core.files import write_json

        transformer = {"hidden_size": 32, "num_hidden_layers": 4, "num_attention_heads": 2}
        sizes = {
            "dinov2": transformer | {"patch_size": 8, "image_size": 32},
            "vit": transformer | {"patch_size": 8, "image_size": 64, "intermediate_size": 64},
            "resnet": {"embedding_size": 8, "hidden_sizes": [8, 16], "depths": [1, 1]},
            "convnext": {"num_stages": 2, "hidden_sizes": [8, 16], "depths": [1, 1]},
        }
        folder = tmp_path_factory.mktemp(family)
        torch.manual_seed(0)
        AutoModel.from_config(AutoConfig.for_model(family, **sizes[family])).save_pretrained(folder)
        scale = {"image_mean": [0.5] * 3, "image_std": [0.25] * 3}
        write_json(scale, folder / "preprocessor_config.json")
        return folder

    return make
