import re

import pytest
from fastapi.testclient import TestClient

from tests.survey.support import CLASSES, add_round, app_of, begin, exported, png
from volclass.survey.database import open_store
from volclass.survey.quick_app import quick_app
from volclass.survey.surveys import Survey
from volclass.survey.web import link_secret


@pytest.fixture
def gallery(project):
    add_round(project, quick=True, size=5)
    survey = Survey(project, "vent", quick=True)

    def open_as(analyst, draw=None):
        store = open_store(survey.store_path)
        client = TestClient(quick_app(store, survey.questionnaire(store), False, analyst, draw))
        return client, re.findall(r'data-key="(\w+)"', client.get("/").text)

    return open_as


def test_two_analysts_are_two_raters(project, gallery):
    for analyst, labels in [("one", ["LP", "VT"]), ("two", ["OT"])]:
        client, keys = gallery(analyst)
        for label in labels:
            client.patch("labels", json={"labels": {keys[0]: label}})
    rows = exported(project, "vent-quick")[["batch", "rater", *CLASSES]].to_numpy().tolist()
    assert rows == [["q1", "a1", 1, -1, -1, -1], ["q1", "a2", -1, -1, -1, 1]]


def test_a_selection_is_labelled_whole_or_not_at_all(gallery):
    client, keys = gallery("one")
    assert client.patch("labels", json={"labels": {keys[0]: "VT", "no": "VT"}}).status_code == 404
    assert client.patch("labels", json={"labels": {keys[0]: "XX"}}).status_code == 422
    assert 'data-label="VT"' not in client.get("/").text


def test_the_full_picture_is_drawn_once_and_then_frozen(gallery):
    drawings = iter([png(201), png(202)])
    client, keys = gallery("one", lambda item: next(drawings))
    assert [client.get(f"item-{keys[0]}/main.png").content for _ in range(2)] == [png(201)] * 2


def test_the_link_lasts_and_only_its_key_leads_to_it(tmp_path):
    key, other_key = tmp_path / "quick.key", tmp_path / "other.key"
    secret = link_secret(key, "one")
    assert link_secret(key, "one") == secret
    assert secret not in (link_secret(key, "two"), link_secret(other_key, "one"))
    assert key.stat().st_mode & 0o077 == 0
    for damaged in (key, other_key):
        damaged.write_bytes(b"")
    assert len({secret, link_secret(key, "one"), link_secret(other_key, "one")}) == 3


def test_the_public_link_leads_to_none_of_it(project, gallery):
    _, keys = gallery("one")
    rater = TestClient(app_of(project))
    begin(rater)
    assert rater.patch("labels", json={"labels": {keys[0]: "VT"}}).status_code == 404
    assert rater.get(f"item-{keys[0]}/thumbnail.png").status_code == 404
