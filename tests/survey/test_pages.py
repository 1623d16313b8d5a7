"""The pages in Chromium, against the real command."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.survey.support import CLASSES, add_round, exported, measured_project, serving

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


@pytest.fixture
def open_page(browser):
    contexts, problems = [], []

    def open_at(url, **device):
        contexts.append(browser.new_context(**device))
        page = contexts[-1].new_page()
        page.on("pageerror", problems.append)
        page.on("request", lambda asked: asked.url.startswith(url) or problems.append(asked.url))
        page.goto(url)
        return page

    yield open_at
    for context in contexts:
        context.close()
    assert not problems


def to_first_event(page):
    page.get_by_role("button", name="I agree").click()
    page.get_by_role("button", name="Show the first event").click()
    at_event(page, 1)


def at_event(page, number):
    expect(page.locator("h1")).to_contain_text(f"Event {number} of")
    expect(page.get_by_role("slider").first).to_be_focused()
    return "quake" + page.locator(".facts dd").inner_text().removeprefix("M")


def swipe_up_from(page, element, drift=0):
    element.scroll_into_view_if_needed()
    box, touch = element.bounding_box(), page.context.new_cdp_session(page)
    for kind, rise in [("touchStart", 0), ("touchMove", 30), ("touchMove", 60), ("touchEnd", 60)]:
        point = {"x": box["x"] + 40 + drift * rise, "y": box["y"] + 20 - rise}
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})


def saved(page):
    expect(page.locator("#status")).to_have_text("Saved", timeout=15000)


def test_a_batch_is_filled_in_exported_and_turned_into_soft_labels(make_project, open_page):
    project = measured_project(make_project)
    add_round(project, count=2)
    chosen = {}
    with serving(project) as (url, _):
        page = open_page(url)
        page.get_by_role("button", name="I agree").click()
        page.get_by_label("your role").fill("Seismologist")
        page.get_by_label("years of experience").fill("12")
        page.get_by_label("Antarctica").check()
        page.get_by_label("South America").check()
        page.get_by_role("button", name="Show the first event").click()
        for place in range(10):
            chosen[at_event(page, place + 1)] = name = CLASSES[place % 4]
            page.get_by_role("slider", name=name).fill("1")
            page.get_by_role("button", name="Set the rest").click()
            page.get_by_role("link", name="Next").click()
        page.get_by_role("group", name="Spectrogram").get_by_label("9").check()
        page.get_by_role("link", name="Finish").click()
        expect(page.locator("h1")).to_have_text("Thank you")

    bin_first = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": bin_first, "DVC_SITE_CACHE_DIR": str(project.root.parent / "dvc")}
    for command in [
        "volclass survey export",
        "dvc init --no-scm -q",
        "dvc repro -q soft_labels@vent-survey",
    ]:
        subprocess.run(command.split(), cwd=project.root, env=env, check=True)
    ratings = pd.read_csv(project.root / "data/ratings/vent-survey.csv")
    about = ["role", "years_experience", "regions", "usefulness_spectrogram", "finished"]
    assert ratings[about].drop_duplicates().to_numpy().tolist() == [
        ["Seismologist", 12, "Antarctica; South America", 9, 1]
    ]
    labels = pd.read_csv(project.root / "data/labels/vent/vent-survey/soft_labels.csv")
    labels = labels.set_index("event")[CLASSES]
    assert labels.idxmax(axis=1).to_dict() == chosen
    # Certain ratings that nobody contradicts.
    assert labels.max(axis=1).min() > 0.9


def test_it_works_by_keyboard_alone(project, open_page):
    def press(keys):
        for key in keys.split():
            page.keyboard.press(key)

    with serving(project) as (url, _):
        page = open_page(url)
        press("Tab Enter")
        page.wait_for_url("**/background")
        expect(page.get_by_label("your role")).to_be_focused()
        press("x Tab 7 Enter")
        first = at_event(page, 1)
        press("+ Tab Tab 0 Tab ArrowLeft ArrowLeft Enter")
        second = at_event(page, 2)
        press("- Tab + Delete Tab Tab Tab Tab a Tab b Tab Enter")
        assert at_event(page, 1) == first
        expect(page.locator("output")).to_have_text(["+1.00", "not rated", "0.00", "−0.10"])
        press("Enter")
        at_event(page, 2)
        press("Enter")
        at_event(page, 3)
        press("Enter")
        page.wait_for_url("**/usefulness")
        press("Tab ArrowRight Enter")
        expect(page.locator("main")).to_contain_text("You scored 2 of 3")
    rows = exported(project).set_index("event").astype(object).fillna("-")
    columns = [*CLASSES, "other_description", "comment", "role", "usefulness_trace"]
    assert rows.loc[[first, second], columns].to_numpy().tolist() == [
        [1, "-", 0, -0.1, "-", "-", "x", 2],
        [-1, "-", "-", "-", "a", "b", "x", 2],
    ]


def test_on_a_phone_a_tap_rates_and_a_lost_connection_loses_nothing(project, open_page):
    with serving(project) as (url, _):
        page = open_page(url, **PHONE)
        to_first_event(page)
        assert page.evaluate("() => document.documentElement.scrollWidth") <= 360
        page.get_by_text("A longer window").tap()
        expect(page.get_by_alt_text("A longer window")).to_have_js_property("naturalWidth", 120)
        swipe_up_from(page, page.get_by_role("slider", name="HYB"))
        swipe_up_from(page, page.get_by_role("slider", name="OT"), drift=0.6)
        page.get_by_role("slider", name="VT").tap()
        saved(page)
        page.context.set_offline(True)
        page.get_by_role("slider", name="LP").tap(position={"x": 3, "y": 20})
        page.get_by_role("link", name="Next").tap()
        expect(page.locator("#status")).to_contain_text("Not saved yet")
        page.context.set_offline(False)
        expect(page.locator("h1")).to_contain_text("Event 2", timeout=15000)
    assert exported(project)[CLASSES].astype(object).fillna("-").to_numpy().tolist() == [
        [0, "-", -1, "-"]
    ]


def test_a_swipe_from_a_rated_slider_keeps_its_score(project, open_page):
    with serving(project) as (url, _):
        page = open_page(url, **PHONE)
        to_first_event(page)
        page.get_by_role("slider", name="VT").fill("0.6")
        swipe_up_from(page, page.get_by_role("slider", name="VT"), drift=0.3)
        page.get_by_role("slider", name="LP").tap()
        saved(page)
    assert exported(project)[["VT", "LP"]].to_numpy().tolist() == [[0.6, 0]]


def test_a_double_click_on_next_and_the_key_for_back_skip_and_score_nothing(project, open_page):
    with serving(project) as (url, _):
        page = open_page(url)
        to_first_event(page)
        page.keyboard.press("+")
        page.get_by_role("link", name="Next").click()
        at_event(page, 2)
        page.get_by_role("link", name="Next").dispatch_event("click", {"detail": 2})
        page.keyboard.press("Alt+ArrowLeft")
        at_event(page, 1)
    assert exported(project)["VT"].tolist() == [1]


def test_without_storage_or_behind_a_login_page_nothing_is_falsely_saved(project, open_page):
    with serving(project) as (url, _):
        page = open_page(url)
        page.add_init_script("delete window.localStorage")
        to_first_event(page)
        page.route("**/item-*", lambda route: route.fulfill(body="<h1>Hotel wifi</h1>"))
        page.get_by_label("Comment").focus()
        page.keyboard.insert_text("x" * 2500)
        expect(page.locator("#status")).to_contain_text("Not saved yet")
        expect(page.locator("[data-full*='past 2000 characters']")).to_be_visible()
        page.unroute("**/item-*")
        saved(page)
    assert exported(project)["comment"].tolist() == ["x" * 2000]


def test_nothing_can_be_entered_before_the_page_can_save_it(project, open_page):
    with serving(project) as (url, _):
        page, held = open_page(url), []
        page.route("**/outbox.js", lambda route: held.append(route))
        page.get_by_role("button", name="I agree").click()
        expect(page.get_by_label("your role")).to_be_disabled()
        while not held:
            page.wait_for_timeout(20)
        held[0].continue_()
        expect(page.get_by_label("your role")).to_be_focused()


def test_a_double_tap_on_a_class_labels_one_tile(project, open_page):
    add_round(project, quick=True, size=6)
    with serving(project, "--quick") as (url, _):
        page = open_page(url, **PHONE)
        box = page.get_by_role("button", name="LP").bounding_box()
        page.evaluate("() => addEventListener('click', (e) => (window.taps ??= []).push(e.detail))")
        for _ in range(2):
            page.touchscreen.tap(box["x"] + 9, box["y"] + 9)
        assert page.evaluate("() => taps") == [1, 2]
        saved(page)
        expect(page.locator("#count")).to_have_text("1 of 6 labelled")


def test_quick_mode_labels_by_key_and_by_group_with_undo(make_project, open_page):
    project = measured_project(make_project, count=48)
    add_round(project, quick=True)
    with serving(project, "--quick") as (url, _):
        page = open_page(url)
        groups = [group.get_by_role("option").count() for group in page.get_by_role("group").all()]
        for key in ["g", "3", "g", "2", "z", "1", "Shift+ArrowRight", "4"]:
            page.keyboard.press(key)
        saved(page)
        page.reload()
        expect(page.locator("#count")).to_have_text(f"{groups[0] + 3} of 48 labelled")
        assert page.request.get(url.rsplit("/", 2)[0]).status == 404
    ratings = exported(project, "vent-quick").set_index("event")[CLASSES]
    assert ratings.idxmax(axis=1).value_counts().to_dict() == {"LP": groups[0], "VT": 1, "OT": 2}
    assert (ratings.sum(axis=1) == 1 - 3).all()
    alike = sorted(int(event[5:]) for event in ratings.index[ratings["LP"] == 1])
    assert alike == list(range(alike[0], alike[0] + groups[0]))
