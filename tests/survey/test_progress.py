import re

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient

from tests.survey.support import add_round, exported, measured_project, serving
from tests.survey.test_rounds import in_batch
from volclass.api import survey as api
from volclass.core.errors import InputError
from volclass.pipeline.records import Measurements
from volclass.survey.quick_app import quick_app
from volclass.survey.surveys import Survey


@pytest.fixture
def project(make_project):
    """Two hundred events in no order of time. The first hundred are LP, and the rest VT."""
    project = measured_project(make_project, count=200)
    measured = Measurements.of(project, "vent")
    times = pd.Series(np.random.default_rng(0).permutation(measured.items["time"]))
    measured.save(items=measured.items.assign(time=times.array))
    return project


def label_gallery(project, others=0, kept=slice(None), analyst="one"):
    """By the truth, apart from the first few tiles, which are OT."""
    survey = Survey(project, "vent", quick=True)
    with survey.open() as store:
        client = TestClient(quick_app(store, survey.questionnaire(store), False, analyst, None))
        tiles = re.findall(r'data-key="(\w+)"[^>]*title="Magnitude M(\d+)', client.get("/").text)
        labels = {key: "LP" if int(number) < 100 else "VT" for key, number in tiles[kept]}
        labels |= {key: "OT" for key, _ in tiles[::20][:others]}
        client.patch("labels", json={"labels": labels}).raise_for_status()


def test_the_advice_is_to_stop_only_when_the_curve_is_flat_and_no_class_is_short(project, capsys):
    add_round(project, quick=True, size=160)
    with pytest.raises(InputError, match="takes 20 labels from an audit, and two classes"):
        api.progress(project=project.root)
    label_gallery(project)
    done = api.progress(project=project.root)
    assert done.classes["labels"].sum() == 160 and done.curve["macro_f1"].iloc[-1] > 0.95
    assert str(done).endswith("you can stop.")
    label_gallery(project, others=3)
    exported(project, "vent-quick")
    assert "Short of labels: OT (3)." in capsys.readouterr().err


def test_nobody_is_told_to_stop_within_a_sample_or_to_go_on_past_the_last_item(project):
    # On one evenly spaced feature, all would be near copies of each other.
    measured = Measurements.of(project, "vent")
    measured.save(features=measured.features.assign(noise=np.random.default_rng(0).random(200)))
    add_round(project, quick=True, size=200)
    for analyst in ("one", "two"):
        label_gallery(project, kept=slice(None, None, 2), analyst=analyst)
        assert api.progress(project=project.root).advice[-1].startswith("Finish the gallery's")
    label_gallery(project, others=3)
    advice = api.progress(project=project.root).advice
    assert advice[-2:] == [
        "Short of labels: OT (3).",
        "Every item has a label, so any more must come from new data.",
    ]


def test_with_no_champion_a_round_goes_to_the_border_and_past_labelled_families(project):
    add_round(project, quick=True, size=60)
    with pytest.raises(InputError, match=r"no seismic champion yet\. Label an audit first"):
        add_round(project, quick=True, uncertain=True)
    label_gallery(project)
    measured = Measurements.of(project, "vent")
    family = ["a" if 80 <= number < 100 else "" for number in range(200)]
    measured.save(items=measured.items.assign(family=family))
    add_round(project, quick=True, uncertain=True, size=5)
    chosen = in_batch(project, 2, quick=True)
    assert len(chosen) == 5 and all(65 < n < 80 or 100 <= n < 135 for n in chosen)
    label_gallery(project)
    assert api.progress(project=project.root).classes["labels"].sum() == 65


def test_the_gallery_shows_the_curve_in_a_browser(project, browser):
    add_round(project, quick=True, size=80)
    with serving(project, "--quick") as (url, _), browser.new_page() as page:
        page.goto(url)
        page.get_by_role("link", name="Enough labels?").click()
        page.get_by_text("takes 20 labels from an audit").wait_for()
        label_gallery(project)
        page.reload()
        assert "With 80 labels" in page.inner_text("main")
        assert page.locator("main img").evaluate("picture => picture.naturalWidth") > 500
