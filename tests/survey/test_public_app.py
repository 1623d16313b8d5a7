import re
import sqlite3

import pytest
from fastapi.testclient import TestClient

from tests.survey.support import (
    app_of,
    begin,
    edit,
    exported,
    items_on,
    png,
    rate_batch,
    shown_number,
)
from volclass.api import survey
from volclass.labels.ratings import read_ratings


@pytest.fixture
def app(project):
    return app_of(project)


@pytest.fixture
def client(app):
    return TestClient(app)


def test_a_change_touches_only_what_it_names(project, client):
    item = begin(client)[0]
    client.patch(item, json={"scores": {"VT": 0, "LP": 1, "OT": -1}, "comment": "two events?"})
    client.patch(item, json={"scores": {"LP": None, "OT": 0.5}})
    (row,) = exported(project).astype(object).fillna("-").to_dict("records")
    assert [row[name] for name in ("VT", "HYB", "LP", "OT")] == [0, "-", "-", 0.5]
    assert (row["comment"], row["finished"]) == ("two events?", 0)


def test_nothing_tells_the_event_its_time_or_its_station(client):
    for item in begin(client):
        page = client.get(item)
        assert client.get(f"{item}/main.png").content == png(shown_number(page))
        told = page.text + str(page.headers)
        assert not any(secret in told for secret in ("quake" + str(shown_number(page)), "SECRET"))
        assert "2009-" not in told
        assert "//" not in page.text


def test_a_rater_reaches_only_their_own_answers(project, app, client):
    item = begin(client)[0]
    client.patch(item, json={"scores": {"VT": 1}})
    stranger, other = TestClient(app), TestClient(app)
    begin(other)
    for visitor, status in [(stranger, 403), (other, 404)]:
        assert visitor.get(item).status_code == status
        assert visitor.get(f"{item}/main.png").status_code == status
        assert visitor.patch(item, json={"scores": {"VT": -1}}).status_code == status
    assert other.get("resume?code=guess").status_code == 404
    assert exported(project)["VT"].tolist() == [1]


def test_a_rater_resumes_on_another_device_after_a_restart(project, client):
    items = begin(client)
    client.patch(items[0], json={"scores": {"VT": 1}, "moved_on": True})
    assert client.get("/").url.path == f"/{items[1]}"
    (code,) = client.cookies.values()
    phone = TestClient(app_of(project))
    assert phone.get(f"resume?code={code}").url.path == f"/{items[1]}"
    question = phone.post("leave").text
    assert "I agree" not in phone.post("leave?forget=another").text
    assert "I agree" in phone.post(re.search(r'action="(.+?)"', question)[1]).text


def test_a_second_batch_comes_only_after_the_first(project, app, client):
    items = begin(client)
    assert items_on(client.post("batch")) == items
    finisher = rate_batch(app)
    assert "Rate another batch" in finisher.get("thanks").text
    for item in items_on(finisher.post("batch")):
        finisher.patch(item, json={"scores": {"LP": 1}})
    assert "Rate another batch" not in finisher.get("thanks").text
    assert exported(project).groupby(["rater", "batch"]).size().tolist() == [3, 3]


def test_no_address_code_or_bare_visit_is_stored(project, app):
    client = TestClient(app, client=("198.51.100.7", 1234))
    TestClient(app).get("/")
    begin(client)
    store = sqlite3.connect(project.root / "survey/vent/answers.sqlite")
    everything = "".join(store.iterdump())
    assert store.execute("SELECT count(*) FROM raters").fetchone() == (1,)
    assert not any(secret in everything for secret in ["198.51.100", *client.cookies.values()])


def test_text_stays_text_in_pages_and_spreadsheets(project, client):
    item = begin(client)[0]
    comment = '=1+1</textarea><script>alert("é")</script>\nand, more'
    client.patch(item, json={"scores": {"VT": 1}, "comment": f"\t{comment}\0"})
    client.patch("profile", json={"role": '@role"><b>'})
    assert "<script>alert" not in client.get(item).text
    assert '"><b>' not in client.get("background").text
    row = exported(project).iloc[0]
    assert (row["comment"], row["role"]) == (f"'{comment}", "'@role\"><b>")
    assert (
        read_ratings(project.root / "data/ratings/vent-survey.csv").table["comment"][0] == comment
    )


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ('{"scores": {"VT": 1.5}}', 422),
        ('{"scores": {"VT": NaN}}', 422),
        ('{"scores": {"VT": true}}', 422),
        ('{"scores": {"rater": 1}}', 422),
        ('{"rater": 2}', 422),
        ('{"scores": {"VT": 1}, "edits": {"a": {"revision": "a.b", "seen": []}}}', 422),
        ('{"comment": "\\ud800"}', 422),
        ('{"comment": "%s"}' % ("x" * 2001), 422),
        ("[" * 5000, 422),
        ("", 422),
        ("x" * 20_000, 413),
    ],
    ids=lambda value: str(value)[:26],
)
def test_a_bad_answer_is_refused_and_nothing_is_saved(project, client, body, status):
    assert client.patch(begin(client)[0], content=body).status_code == status
    assert survey.export(project=project.root)["answers"].sum() == 0


def test_another_site_cannot_act_for_a_rater(client):
    assert client.post("consent", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    assert client.get("/", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 200


def test_rates_are_limited_for_each_rater_and_address(project, app):
    edit(project, "noun:", "limits: {requests_per_minute: 9, new_raters_per_hour: 2}\nnoun:")
    app = app_of(project)
    eager, calm = TestClient(app), TestClient(app)
    item, _ = begin(eager)[0], begin(calm)
    replies = [eager.patch(item, json={}) for _ in range(7)]
    assert [reply.status_code for reply in replies] == [204] * 6 + [429]
    assert int(replies[-1].headers["Retry-After"]) <= 61
    assert calm.get("/").status_code == 200
    assert TestClient(app).post("consent").status_code == 429
    assert TestClient(app, client=("198.51.100.7", 1)).post("consent").status_code == 200


def test_it_works_in_a_folder_of_an_https_site(app):
    from starlette.applications import Starlette
    from starlette.routing import Mount

    client = TestClient(Starlette(routes=[Mount("/study", app)]), "https://testserver/study/")
    assert client.get(begin(client)[0]).status_code == 200
    (cookie,) = client.cookies.jar
    assert (cookie.path, cookie.secure) == ("/study", True)
    assert cookie.has_nonstandard_attr("HttpOnly")


def test_an_answer_that_was_not_stored_is_not_acknowledged(client, monkeypatch):
    def disk_full(*args, **kwargs):
        raise sqlite3.OperationalError("database or disk is full")

    item = begin(client)[0]
    monkeypatch.setattr("volclass.survey.public_app.update_answer", disk_full)
    assert client.patch(item, json={"scores": {"VT": 1}}).status_code == 503


def test_a_class_can_be_added_but_not_taken_from_its_answers(project, app):
    from volclass.core.errors import InputError

    rate_batch(app)
    edit(project, "  OT:", "  TR:")
    assert exported(project)["TR"].isna().all()
    edit(project, "  VT:", "  HF:")
    with pytest.raises(InputError, match="there are answers for VT"):
        app_of(project)
