import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

import volclass  # noqa: F401  Switches telemetry off before any test imports a library.

ROOT = Path(__file__).parents[1]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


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

    from volclass.pipeline.project import Project

    def make(**sections):
        root = tmp_path / "project"
        shutil.copytree(ROOT / "expectations", root / "expectations", dirs_exist_ok=True)
        shutil.copy(ROOT / "dvc.yaml", root)
        yaml = YAML(typ="safe")
        parts_off = {key: {} for key in ("demo", "catalogues", "ash", "ratings")}
        yaml.dump(yaml.load(ROOT / "params.yaml") | parts_off | sections, root / "params.yaml")
        return Project(root)

    return make
