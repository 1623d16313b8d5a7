import numpy as np
import pandas as pd
import pytest

from tests.labels.support import noisy_scores, study
from volclass.core.items import ItemViews
from volclass.core.output import write_table
from volclass.core.plotting import new_figure, to_png
from volclass.core.synthetic import mark_synthetic
from volclass.pipeline.records import Measurements
from volclass.pipeline.stages import run_stage
from volclass.report.page import Plot, render_page
from volclass.report.rater_agreement import advice
from volclass.report.study import study_section

HOSTILE = "<b>$x$</b>"


@pytest.fixture
def analysed(make_project):
    def analyse(table, **settings):
        project = make_project(
            ratings={"s": {"path": "study/r.csv", **settings}}, ash={"grains": {"path": "grains"}}
        )
        write_table(table, project.root / "study/r.csv")
        for stage in ("ratings", "agreement", "soft_labels"):
            run_stage(project, stage, "s")
        return project

    return analyse


def test_the_whole_analysis_shows_in_a_browser(analysed, browser, monkeypatch):
    scores = noisy_scores(0, raters=6, classes=4) * [1, 1, 1, 1, 1, -1]
    scores[:, 3] = 0
    table = study(scores).table.rename(columns={"OT": HOSTILE})
    table = table.assign(years_experience="12", usefulness_trace=7, finished=1)
    table["comment"] = np.where(table["event"] == "3", f"Two events? {HOSTILE}", "")
    project = analysed(table, rates="grains", exclude_raters=["0"])
    mark_synthetic(project.root / "study")
    Measurements.of(project, "grains").save(items=pd.DataFrame(index=["lithic/3.png"]))
    views = {"lithic/3.png": ItemViews({"main": to_png(new_figure(1, 1))})}
    monkeypatch.setattr("volclass.datasets.ash.AshPictures.views", lambda *_: views)
    page = browser.new_page()
    page.set_content(render_page("Report", [study_section(project, "s")]))
    text = page.inner_text("main")
    assert "Synthetic data" in text
    assert "Left out of everything here by params.yaml: 0." in text
    assert (
        page.locator("tr", has_text="reversed the scale").locator("td").nth(1).inner_text() == "5"
    )
    assert f"“Two events? {HOSTILE}”" in page.locator(".gallery figcaption").inner_text()
    assert page.locator("b").count() == 0
    assert page.locator("tr", has_text="10-20 years").count() == 2
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == 5
    page.close()


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        (noisy_scores(0, events=400, raters=1), "400 of 400 items the same probability"),
        (noisy_scores(0, events=1), "Agreement cannot be measured"),
        (noisy_scores(0, raters=1).repeat(2, axis=2), "good agreement on VT takes 1."),
        (noisy_scores(0, raters=3) * [[[1]], [[1]], [[np.nan]]], "Nobody rated OT"),
        (noisy_scores(0, raters=2, classes=4) * [1, -1], "opposite to the only other rater"),
        (np.full((3, 2, 2), np.nan), "There are no ratings yet"),
    ],
    ids=["one rater", "one event", "perfect", "unused class", "opposed", "empty"],
)
def test_degenerate_studies_explain_themselves(analysed, scores, expected):
    assert expected in render_page("Report", [study_section(analysed(study(scores).table), "s")])


def test_votes_are_valid_on_any_scale_and_show_their_alpha(analysed):
    votes = {"event": list("112233"), "rater": list("ababab"), "label": ["NA"] * 3 + ["none"] * 3}
    project = analysed(pd.DataFrame(votes), scale=[0, 100])
    blocks = study_section(project, "s").blocks
    alphas = next(b.rows for b in blocks if "Krippendorff's α" in getattr(b, "rows", ()))
    assert list(alphas["Class"]) == ["NA", "none", "All classes"]
    # Two of six ordered pairs differ, where chance gives 18 of 30.
    assert list(alphas["Krippendorff's α"]) == pytest.approx([4 / 9] * 3)


def test_one_analyst_s_labels_are_counted_and_not_drawn(analysed):
    votes = pd.DataFrame({"event": list("1234"), "rater": "a", "label": ["VT", "LP", "VT", "VT"]})
    blocks = study_section(analysed(votes), "s").blocks
    assert blocks[-1].rows.to_numpy().tolist() == [["VT", 3], ["LP", 1]]
    assert not any(isinstance(block, Plot) for block in blocks)


@pytest.mark.parametrize(
    ("single", "raters", "expected"),
    [
        # Three raters at 0.5 give 1.5 / 2, which is just good.
        (0.5, 2, "You need 1 more rater for good agreement on LP."),
        (0.5, 3, "You have enough raters: good agreement on LP takes 3."),
        (0.0, 12, "No practical panel"),
    ],
)
def test_advice(single, raters, expected):
    assert advice("LP", single, raters).startswith(expected)
