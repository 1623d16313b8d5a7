"""What users stored with a released version must open in every later one.

Each zip is a small synthetic project as that version left it, less the figures, the generated
inputs and the models' copies of the source; or model folders of one format.
`probabilities.json` holds what its models said then, and `count/` is a folder of `ash count`.
Never remake one: add a zip for each new format.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from volclass.api import arrivals, survey
from volclass.api.models import open_classifier
from volclass.api.project import update
from volclass.ash.settings import DEFAULT_COMPONENTRY, DEFAULT_SCANNING
from volclass.core.files import read_json
from volclass.counting.serving import open_tally
from volclass.pipeline.folder import Project
from volclass.project.graph import stage_graph


@pytest.fixture(
    scope="module", params=sorted(Path(__file__).parent.glob("project-*.zip")), ids=lambda p: p.stem
)
def project(request, tmp_path_factory):
    shutil.unpack_archive(request.param, root := tmp_path_factory.mktemp("stored"))
    update(root)
    return root


def test_its_parameters_and_pipeline_load(project):
    assert Project(project).params.xgboost.trees == 5
    with (project / ".dvc/config").open("a") as config:
        config.write("    no_scm = true\n")
    assert "vit@demo-ash" in stage_graph(project)["publish"]


def test_its_champions_and_model_folders_say_what_they_said(project, monkeypatch):
    monkeypatch.chdir(project)
    for name, expected in read_json(project / "probabilities.json").items():
        kind, file = (
            ("ash", "grain.png") if "ash" in name else ("seismic", "inbox/events/event.mseed")
        )
        model = open_classifier(kind, None if name == kind else name)
        found = model.classify([Path(file).read_bytes]).table.iloc[0][list(expected)]
        # A network's precision depends on the processor.
        assert found.to_dict() == pytest.approx(
            expected, abs=0.03 if model.model.image_px else 1e-5
        )


def test_its_answers_export(project):
    survey.export(project=project)
    answers = pd.read_csv(project / "data/ratings/demo-ash-survey.csv")
    assert sorted(answers["juvenile"]) == [-0.25, 0.5] and answers["lithic"].isna().all()
    assert set(answers["comment"]) == {"vidrio volcánico"}


def test_what_it_classified_is_not_classified_again(project, monkeypatch):
    monkeypatch.setattr("volclass.project.inbox.SETTLE_S", -1)
    assert arrivals.classify_arrivals(project=project)["seismic"] == 0
    assert list(pd.read_csv(project / "results/events.csv")["event"]) == ["event"]


def test_its_count_resumes_with_its_labels(project):
    if not (project / "count").exists():
        pytest.skip("that version had no counts")
    with open_tally(
        project / "count", [], None, (), DEFAULT_COMPONENTRY, DEFAULT_SCANNING, {}
    ) as t:
        assert t.grains["label"].value_counts().to_dict() == {"lithic": 8, "juvenile": 4}
        shares = t.componentry().table().set_index("class")
    assert shares.at["juvenile", "counted"] == pytest.approx(1 / 3)


def test_model_folders_of_format_3_say_what_they_said(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("models-3.zip"), tmp_path)
    for name, expected in read_json(tmp_path / "probabilities.json").items():
        kind = name.partition("-")[0]
        model = open_classifier(kind, tmp_path / name)
        found = model.predict_proba(tmp_path / ("grain.png" if kind == "ash" else "event.mseed"))
        tolerance = 0.03 if model.model.image_px else 1e-5
        assert found[0] == pytest.approx([expected[c] for c in model.classes_], abs=tolerance)
