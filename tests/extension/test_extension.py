"""A new kind of item and a new model family each take one module, and one line that lists it."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.end_to_end.processes import ROOT, encoded, run, served
from volclass.api.project import init
from volclass.core.files import read_json
from volclass.pipeline.editing import set_params

KIND = (
    '"gas": Kind("volclass.datasets.gas:GasPreprocessor", '
    '{"gas": "volclass.datasets.gas:GasSpectra"}),'
)
FAMILY = '"centroids": "volclass.models.centroids:CentroidModel",'
PEAKS = {"sulphur": 6, "carbon": 16}


def write_spectrum(path, peak, rng):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, 10 + 2 * np.exp(-(((np.arange(24) - peak) / 3) ** 2)) + rng.normal(0, 0.5, 24))
    return path


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    """The variables that put a copy of the package, with both additions, before the checkout."""
    package = shutil.copytree(ROOT / "src/volclass", tmp_path_factory.mktemp("site") / "volclass")
    for folder, module, table, line in [
        ("datasets", "gas.py", "KINDS = {", KIND),
        ("models", "centroids.py", "FAMILIES = {", FAMILY),
    ]:
        shutil.copy(Path(__file__).with_name(module), package / folder)
        listing = package / folder / "__init__.py"
        listing.write_text(listing.read_text().replace(table, f"{table}\n    {line}"))
    return {"PYTHONPATH": str(package.parent)}


def test_both_are_trained_published_and_served(extended, tmp_path):
    project, rng = init(tmp_path / "project").root, np.random.default_rng(0)
    for label, peak in PEAKS.items():
        for number in range(30):
            write_spectrum(project / f"spectra/{label}/{number}.txt", peak, rng)
    (project / "spectra/carbon/short.txt").write_text("1 2 3")
    stump = {("xgboost", "trees"): 1, ("xgboost", "max_depth"): 1, ("linear", "penalty"): 1e9}
    additions = {
        ("datasets",): {"plume": {"type": "gas", "path": "spectra"}},
        ("models",): {
            "nearest": {"family": "centroids", "set": "plume", "settings": {"width": 0.01}}
        },
    }
    set_params(project, {(key,): {} for key in ("demo", "catalogues", "ash", "ratings")} | stump)
    set_params(project, additions)

    said = run(project, "dvc", "repro", env=extended)
    assert "short.txt: it has 3 channels" in said and "xgboost on plume" in said
    assert "nearest on plume, version 1, is the new gas champion" in said
    assert read_json(project / "reports/metrics.json")["plume"]["nearest"]["test_f1"] > 0.9
    assert "nearest, the champion" in (project / "reports/report.html").read_text()

    new = [write_spectrum(tmp_path / f"{label}.txt", peak, rng) for label, peak in PEAKS.items()]
    program = (
        "import json, sys; from volclass.api.models import open_classifier; "
        "print(json.dumps(open_classifier('gas').predict(sys.argv[1:]).tolist()))"
    )
    assert json.loads(run(project, sys.executable, "-c", program, *new, env=extended)) == [*PEAKS]
    with served(project, "models:/gas@champion") as post:
        answer = post({"dataframe_records": [{"spectrum": cell} for cell in encoded(new)]})
    assert [row["label"] for row in answer.json()["predictions"]] == [*PEAKS]
