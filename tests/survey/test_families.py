import re
from itertools import product
from unittest.mock import patch

import pytest
from fastapi.testclient import TestClient

from tests.survey import support
from tests.survey.support import add_round, exported, measured_project
from volclass.core.items import ItemViews
from volclass.datasets import open_dataset
from volclass.datasets.splitting import join_labels
from volclass.pipeline.editing import set_param
from volclass.pipeline.folder import Project
from volclass.pipeline.records import Measurements
from volclass.pipeline.stages import run_stage
from volclass.report.study import study_section
from volclass.survey.progress import labels_so_far
from volclass.survey.quick_app import quick_app
from volclass.survey.surveys import Survey

FAMILIES = ["a"] * 80 + ["b"] * 30 + [""] * 10


@pytest.fixture
def gallery(make_project):
    """The project, a client, and the keys of the tiles under each heading."""
    project = measured_project(make_project, count=len(FAMILIES))
    measured = Measurements.of(project, "vent")
    measured.save(items=(items := measured.items.assign(family=FAMILIES)))

    def views(dataset, ids, full):
        facts = {
            item: {"Family": name, "Members": "9"} if name else {}
            for item, name in items["family"].items()
        }
        return {item: ItemViews({}, facts[item]) for item in ids}

    with patch.object(support, "_views", views):
        add_round(project, quick=True, size=24)
    survey = Survey(project, "vent", quick=True)
    with survey.open() as store:
        client = TestClient(quick_app(store, survey.questionnaire(store), False, "one", None))
        sections = client.get("/").text.split("<h2>")[1:]
        keys = {s.partition(" <")[0]: re.findall(r'data-key="(\w+)"', s) for s in sections}
        yield project, client, keys


def test_one_label_covers_a_family_unless_its_events_got_different_ones(gallery):
    project, client, keys = gallery
    assert list(keys)[:2] == ["Family a", "Family b"]
    labels = {keys["Family a"][0]: "LP", keys["Family b"][0]: "VT", keys["Family b"][1]: "HYB"}
    client.patch("labels", json={"labels": labels}).raise_for_status()
    ratings = exported(project, "vent-quick")
    covered = ratings[ratings["rater"] == "families"]
    assert len(ratings) - len(covered) == 3 and ratings["event"].is_unique
    numbers = covered["event"].str.removeprefix("quake").astype(int)
    assert 20 <= len(covered) <= 30 and numbers.min() < 5 and 70 < numbers.max() < 80
    assert covered[["VT", "LP", "selection"]].drop_duplicates().to_numpy().tolist() == [
        [-1, 1, "uncertain"]
    ]


@pytest.mark.parametrize(("expert", "covered"), [("LP", range(20, 30)), ("VT", [0])])
def test_a_familys_label_is_not_peoples_and_yields_to_another_raters(gallery, expert, covered):
    project, client, keys = gallery
    client.patch("labels", json={"labels": {keys["Family a"][0]: "LP"}}).raise_for_status()
    ratings = exported(project, "vent-quick")
    own, *_, member = ratings["event"]
    (project.root / "e.csv").write_text(f"event,rater,label\n{member},x,{expert}\nquake199,x,OT")
    set_param(project.root, ["ratings", "expert"], {"path": "e.csv", "rates": "vent"})
    project = Project(project.root)
    for study, stage in product(project.params.ratings, ["ratings", "soft_labels"]):
        run_stage(project, stage, study)
    sources = join_labels(open_dataset(project, "vent")).sources
    by_people = sources.by_people.idxmax(axis=1).drop("quake199", errors="ignore")
    assert by_people.to_dict() == {own: "LP", member: expert}
    assert len(sources.items) - len(sources.by_people) in covered
    assert sources.labels(sources.items)[0].at[member, expert] > 0.9


def test_a_family_is_not_reported_as_a_rater(gallery):
    project, client, keys = gallery
    client.patch("labels", json={"labels": {keys["Family a"][0]: "LP"}}).raise_for_status()
    covered = len(exported(project, "vent-quick")) - 1
    project = Project(project.root)
    for stage in ("ratings", "agreement", "soft_labels"):
        run_stage(project, stage, "vent-quick")
    overview, *_, counts = study_section(project, "vent-quick").blocks
    assert f"Raters: 1. Answers: 1. The labels of families cover {covered} more" in overview.text
    assert counts.rows.to_numpy().tolist() == [["LP", 1]]


def test_a_label_that_was_taken_back_after_a_run_is_not_counted(gallery):
    project, client, keys = gallery
    kept, removed = keys["Family a"][:2]
    client.patch("labels", json={"labels": {kept: "LP", removed: "VT"}}).raise_for_status()
    truth = exported(project, "vent-quick").set_index("event")[["VT", "LP"]].clip(0)
    survey = Survey(Project(project.root), "vent", quick=True)
    survey.dataset.split.save(truth=truth.rename_axis("item"))
    client.patch("labels", json={"labels": {removed: None}}).raise_for_status()
    assert labels_so_far(survey)["label"].tolist() == ["LP"]
