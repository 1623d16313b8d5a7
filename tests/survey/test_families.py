import re
from unittest.mock import patch

import pytest
from fastapi.testclient import TestClient

from tests.survey import support
from tests.survey.support import add_round, exported, measured_project
from volclass.core.items import ItemViews
from volclass.pipeline.records import Measurements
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
