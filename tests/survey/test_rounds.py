"""Which items a round takes, and when raters meet it."""

import re
from unittest.mock import patch

import numpy as np
import pytest
from fastapi.testclient import TestClient

from tests.survey.support import (
    add_round,
    add_uncertain,
    app_of,
    begin,
    exported,
    measure,
    measured_project,
    rate_batch,
    shown_number,
)
from volclass.core.errors import InputError
from volclass.pipeline.params import BatchParams
from volclass.survey import rounds
from volclass.survey.database import frozen_items, item_uses
from volclass.survey.quick_app import quick_app
from volclass.survey.surveys import Survey


@pytest.fixture
def project(make_project):
    return measured_project(make_project)


def in_batch(project, batch, quick=False):
    with Survey(project, "vent", quick).open() as store:
        names = frozen_items(store)["name"][item_uses(store)["batch"] == batch]
    return sorted(int(name.removeprefix("quake")) for name in names)


def label(project, numbers):
    """Label those events in the gallery's newest round."""
    survey = Survey(project, "vent", quick=True)
    with survey.open() as store:
        client = TestClient(quick_app(store, survey.questionnaire(store), False, "one", None))
        tiles = re.findall(r'data-key="(\w+)"[^>]*title="Magnitude M(\d+)', client.get("/").text)
        labels = {key: "VT" for key, number in tiles if int(number) in numbers}
        client.patch("labels", json={"labels": labels}).raise_for_status()


def test_an_uncertain_round_takes_what_the_gallery_froze_and_nobody_labelled(project, capsys):
    add_round(project, quick=True)
    label(project, [0, 2])
    add_uncertain(project, quick=True, size=4)
    assert in_batch(project, 2, quick=True) == [1, 3, 4, 5]
    assert "Still unfinished, under the links at its top: q1." in capsys.readouterr().err
    label(project, [1])
    add_uncertain(project, quick=True, size=4)
    assert in_batch(project, 3, quick=True) == [3, 4, 5, 6]
    rows = exported(project, "vent-quick")[["event", "selection"]].to_numpy().tolist()
    assert sorted(rows) == [["quake0", "audit"], ["quake1", "uncertain"], ["quake2", "audit"]]


def test_the_same_holds_in_the_questionnaire_and_no_round_is_dealt_twice(project):
    add_round(project, count=4)
    rate_batch(app_of(project))
    unrated = sorted(set(range(40)) - set(in_batch(project, 1)))
    for batch, expected in [(5, unrated[:20]), (6, unrated[20:])]:
        add_uncertain(project, count=1, size=20)
        assert in_batch(project, batch) == expected
    with pytest.raises(InputError, match="all have an answer, or wait in an uncertain batch"):
        add_uncertain(project)


def test_a_new_round_is_offered_before_older_empty_batches(project, capsys):
    add_round(project, count=3)
    add_uncertain(project, count=2, size=3)
    assert "before the older ones that nobody has finished (b1, b2, b3)" in capsys.readouterr().err
    app = app_of(project)
    assert "<b>3 to 10 events</b>" in TestClient(app).get("/").text
    for batch in ["b4", "b5", "b1"]:
        rate_batch(app)
        assert exported(project).sort_values("rater")["batch"].iloc[-1] == batch


@pytest.mark.parametrize(("size", "promise"), [(1, "1 event"), (7, "7 events")])
def test_the_welcome_page_promises_the_size_of_the_batch(project, size, promise):
    add_round(project, size=size)
    client = TestClient(app_of(project))
    assert f"<b>{promise}</b>" in client.get("/").text
    assert len(begin(client)) == size


def test_an_item_of_an_uncertain_round_counts_as_audited_once_an_audit_draws_it(project):
    add_uncertain(project, count=1, size=5)
    client = rate_batch(app_of(project))
    add_round(project, count=1, size=40)
    for item in begin(client):
        client.patch(item, json={"scores": {"VT": shown_number(client.get(item)) / 100}})
    measure(project, range(40), names=range(39, -1, -1), content="cut again")
    ratings = exported(project)
    assert ratings["selection"].value_counts().to_dict() == {"audit": 40, "uncertain": 5}
    assert ratings["event"].tolist() == [f"quake{39 - round(100 * vt)}" for vt in ratings["VT"]]


@pytest.mark.parametrize("uncertain_in_gallery", [False, True])
@pytest.mark.parametrize("quick", [False, True])
def test_an_audit_is_the_same_after_an_uncertain_round(make_project, quick, uncertain_in_gallery):
    def second_audit():
        survey = Survey(project, "vent", quick)
        with survey.open() as store:
            return rounds.audit_batches(survey, store, BatchParams(count=2, size=10))

    project = measured_project(make_project)
    add_round(project, quick=quick, count=1, size=10)
    before = second_audit()
    add_uncertain(project, quick=uncertain_in_gallery, count=2, size=6)
    assert second_audit() == before


@pytest.mark.parametrize("quick", [False, True])
def test_an_audits_share_of_hard_items_is_unbiased(make_project, quick):
    """A quarter of the items are hard, and an uncertain round has taken all of those.

    The mean of 100 audits of 20 has a standard error of 0.009 at most, by the hypergeometric law.
    """
    project = measured_project(make_project, count=80)
    # Hard items lie between the classes, so mostly in the middle stratum.
    order = np.argsort(np.abs(np.random.default_rng(0).normal(np.arange(80) - 40, 15)))
    add_uncertain(project, order, quick=quick, count=1, size=20)
    hard, shares = {f"quake{number}" for number in order[:20]}, []
    with Survey(project, "vent", quick).open() as store:
        for seed in range(100):
            seeded = project.params.model_copy(update={"seed": seed})
            with patch.dict(vars(project), params=seeded):
                survey = Survey(project, "vent", quick)
                (audit,) = rounds.audit_batches(survey, store, BatchParams(count=1, size=20))
            shares.append(len(hard.intersection(audit)) / 20)
    assert np.mean(shares) == pytest.approx(0.25, abs=0.025)
