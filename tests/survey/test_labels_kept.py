"""The gallery loses no label and gives none unseen: the real command, in both browsers."""

import pytest

from tests.end_to_end.processes import free_port
from tests.survey.network import Line
from tests.survey.support import CLASSES, add_round, exported, measured_project, serving
from tests.survey.tabs import eventually


@pytest.fixture
def project(make_project):
    project = measured_project(make_project, count=60)
    add_round(project, quick=True)
    return project


def labels(tab):
    """The label of each tile that has one, by its place."""
    return {at: name for at, name in enumerate(tab.all(".tile", "e.dataset.label")) if name}


def stored(project):
    return exported(project, "vent-quick")[CLASSES].idxmax(axis=1).value_counts().to_dict()


def test_labels_outlive_a_restart_a_cut_and_the_tab(project, device):
    port = free_port()
    with serving(project, "--quick", port=port) as (url, server), Line(url) as line:
        tab = device(line.url)
        tab.press("1")
        tab.saved()
        server.kill()
        server.join()
        tab.press("2 2")
        tab.shows("#status", "Not saved yet. Trying again…")
        with serving(project, "--quick", port=port) as (again, _):
            assert again == url
            tab.saved()
            assert stored(project) == {"VT": 1, "HYB": 2}
            line.state = "cut"
            tab.press("3 4 z")
            later = tab.another()
            tab.close()
            line.state = "up"
            later.go(line.url)
            later.press("1")
            later.saved()
            assert labels(later) == {0: "VT", 1: "HYB", 2: "HYB", 3: "LP", 4: "VT"}
    assert stored(project) == {"VT": 2, "HYB": 2, "LP": 1}


def test_a_label_goes_to_one_tile_that_is_in_sight(project, device):
    with serving(project, "--quick") as (url, _):
        tab = device(url)
        tab.click("[data-class=LP]", times=2)
        assert labels(tab) == {0: "LP"}
        tab.click(".tile")
        tab.press("ArrowDown " * 6)
        here = tab.all(".tile", "e.tabIndex").index(0)
        tab.press("2")
        assert labels(tab) == {0: "LP", here: "HYB"}
        # A selection by key stays, but is shown before it is labelled.
        tab.press("Space" + " ArrowUp" * 6 + " 1")
        assert labels(tab) == {0: "LP", here: "HYB"}
        tab.press("1")
        assert labels(tab) == {0: "LP", here: "HYB", here + 1: "VT"}
        tab.run("scrollTo(0, 0)")
        tab.press("4")
        tab.click("#undo", times=2)
        tab.saved()
    assert stored(project) == {"LP": 1, "HYB": 1}


def test_a_stale_gallery_overwrites_nothing(project, device):
    with serving(project, "--quick") as (url, _), Line(url) as line:
        stale = device(line.url)
        stale.press("1")
        stale.saved()
        line.state = "cut"
        fresh = device(url)
        fresh.press("ArrowLeft 3 3 2")
        fresh.saved()
        stale.press("2 2 2")
        line.state = "up"
        stale.shows("#overtaken li", "q1, tile 2: HYB")
        eventually(lambda: labels(stale), {0: "LP", 1: "LP", 2: "HYB", 3: "HYB"})
        stale.click("#overtaken .discard")
        stale.press("z z z z")
        stale.saved()
        assert {0: "LP", 1: "LP"}.items() <= labels(stale).items()
        assert stored(project)["LP"] == 2


def test_an_open_gallery_tells_of_a_new_round(project, device):
    with serving(project, "--quick") as (url, _):
        tab = device(url)
        tab.press("1")
        (table := project.root / "doubtful.csv").write_text("item\nquake30\nquake31\n")
        add_round(project, quick=True, items=table)
        tab.wake()
        tab.click("#newer")
        tab.shows("#count", "0 of 2 labelled")
        tab.shows("nav a", "q1, 59 left", "q2")
