"""Nothing that a rater gives is lost or made up: the real command, in Chromium and in Firefox."""

import time
from itertools import pairwise

import httpx

from tests.end_to_end.processes import free_port
from tests.survey.network import Line, nginx
from tests.survey.support import CLASSES, edit, exported, serving
from tests.survey.tabs import eventually
from volclass.api import survey

NONE = "not rated"
RETRYING = "Not saved yet. Trying again…"


def begin(tab):
    tab.click("main button")
    tab.at("About you")
    tab.click("main button")
    tab.at("Event 1 of 3")
    return tab


def link_of(tab):
    return tab.all("#personal", "e.href")[0]


def rate(tab, name, key="+"):
    tab.run(f"document.querySelector('[data-class={name}]').focus()")
    tab.press(key)


def stored(project, *columns):
    rows = exported(project)[list(columns or CLASSES)]
    return rows.astype(object).fillna("-").to_numpy().tolist()


def scrolls(tab, act):
    """How far `act` scrolls the page."""
    before = tab.run("scrollY")
    act()
    eventually(lambda: tab.run("scrollY") != before, True)
    return tab.run("scrollY") - before


def test_keys_and_the_wheel_scroll_and_give_no_score(project, device):
    with serving(project) as (url, _):
        tab = begin(device(url))
        for key in ["ArrowDown", "ArrowUp", "PageDown", "PageUp", "End", "Home"]:
            downwards = scrolls(tab, lambda key=key: tab.press(key)) > 0
            assert downwards == (key in ("ArrowDown", "PageDown", "End"))
        assert scrolls(tab, lambda: tab.wheel("#class1", 60))
        tab.shows("output", *[NONE] * 4)
        assert survey.export(project=project.root)["answers"].sum() == 0
        tab.shows(":focus", "class1", what="e.id")
        tab.press("ArrowRight PageDown ArrowDown")
        tab.saved()
        tab.go(f"{url}usefulness")
        tab.click("[name='usefulness/trace'][value='7']")
        tab.press("ArrowDown PageDown")
        tab.saved()
    assert stored(project, "VT", "HYB", "usefulness_trace") == [[0.05, "-", 7]]


def test_next_names_the_unrated_and_a_half_rated_item_is_resumed(project, device):
    with serving(project) as (url, _):
        tab = begin(device(url))
        tab.shows("#next", "Next\nleaving all unrated")
        tab.press("+")
        tab.shows("#next", "Next\nleaving HYB, LP, OT unrated")
        tab.saved()
        tab.go(url)
        tab.at("Event 1 of 3")
        tab.shows("output", "+1.00", NONE, NONE, NONE)
        # One slider is a whole answer to whoever says so by going on: no question, now or later.
        tab.click("#next")
        tab.at("Event 2 of 3")
        tab.go(url)
        tab.at("Event 2 of 3")
        tab.press("+")
        tab.click("#reject-rest")
        tab.shows("#next", "Next")


def test_a_phone_that_was_offline_does_not_overwrite_the_laptop(project, device):
    with serving(project) as (url, _), Line(url) as line:
        phone = begin(device(line.url))
        laptop = device(link_of(phone).replace(line.url, url))
        line.state = "cut"
        rate(phone, "VT")
        phone.type("[name=comment]", "early")
        phone.type("[name=other_description]", "rockfall")
        phone.shows("#status", RETRYING)
        rate(laptop, "LP")
        laptop.type("[name=comment]", "later")
        laptop.saved()
        line.state = "up"
        phone.shows("#overtaken li", "Event 1, comment: early", "Event 1, VT +1.00")
        phone.shows("output", NONE, NONE, "+1.00", NONE)
        phone.shows("#status", "Not saved")
        texts = ("comment", "other_description")
        eventually(lambda: stored(project, "VT", "LP", *texts), [["-", 1, "later", "rockfall"]])
        # What the phone gave is not lost either, even over a reload.
        phone.go(line.url)
        phone.click("#overtaken .insist")
        phone.saved()
        assert stored(project, "VT", "LP", *texts) == [[1, "-", "early", "rockfall"]]
        laptop.wake()
        laptop.shows("[name=comment]", "early", what="e.value")


def test_a_stale_tab_overwrites_neither_scores_nor_background(project, device):
    with serving(project) as (url, _), Line(url) as line:
        phone = begin(device(line.url))
        rate(phone, "VT")
        phone.saved()
        about = phone.another()
        about.go(f"{line.url}background")
        line.state = "cut"
        laptop = device(link_of(phone).replace(line.url, url))
        rate(laptop, "LP")
        laptop.saved()
        laptop.go(f"{url}background")
        laptop.click("[value=Antarctica]")
        laptop.saved()
        phone.click("#reject-rest")
        about.click("[value='South America']")
        line.state = "up"
        about.shows("#overtaken li", 1, 1, what="1")
        about.shows(":checked", "Antarctica", what="e.value")
        about.click("#overtaken .discard")
        about.saved()
    assert stored(project, *CLASSES, "regions") == [[1, "-", 1, "-", "Antarctica"]]


def test_lost_replies_and_a_second_tab_are_no_conflict(project, device):
    with serving(project) as (url, _), Line(url) as line:
        tab = begin(device(line.url))
        second = tab.another()
        second.go(line.url)
        line.state = "deaf"
        rate(tab, "VT")
        eventually(lambda: survey.export(project=project.root)["answers"].sum(), 1)
        rate(tab, "LP")
        second.shows("output", "+1.00", NONE, "+1.00", NONE)
        rate(second, "OT", "-")
        line.state = "up"
        for word in ["slowly ", "typed ", "words"]:
            tab.type("[name=comment]", word)
            second.wake()
            time.sleep(0.2)
        tab.saved()
        second.saved()
        tab.shows("output", "+1.00", NONE, "+1.00", "−1.00")
    assert stored(project, *CLASSES, "comment") == [[1, "-", 1, -1, "slowly typed words"]]


def test_a_refused_answer_is_never_called_saved(project, device):
    port = free_port()
    with serving(project, port=port) as (url, _):
        tab = begin(device(url))
    edit(project, "  OT:", "  TR:")
    with serving(project, port=port):
        rate(tab, "OT")
        tab.shows("#status", "Not saved")
        tab.type("[name=comment]", "kept")
        eventually(lambda: "kept" in tab.run("fetch('').then((page) => page.text())"), True)
        tab.shows("#status", "Not saved")
        tab.go(url)
        tab.shows("#refused li", True, what="e.innerText.includes('OT is no longer offered')")
        rate(tab, "TR")
        tab.saved()
        tab.go(f"{url}background")
        tab.type("[name=years_experience]", "100")
        tab.shows("#status", "Not saved")
        tab.press("Backspace , 5")
        tab.saved()
    assert stored(project, "TR", "comment", "years_experience") == [[1, "kept", 10.5]]


def test_what_was_given_offline_outlives_the_tab_and_the_server(project, device):
    port = free_port()
    with Line(f"http://127.0.0.1:{port}/") as line:
        with serving(project, port=port):
            tab = begin(device(line.url))
            about = tab.another()
            about.go(f"{line.url}background")
            line.state = "cut"
            rate(tab, "HYB")
            tab.type("[name=comment]", "é, offline")
            about.type("[name=role]", "Student")
            about.shows("#status", RETRYING)
            later = tab.another()
            tab.close()
            about.close()
        with serving(project, port=port):
            line.state = "up"
            later.go(line.url)
            later.shows("output", NONE, "+1.00", NONE, NONE)
            later.saved()
    assert stored(project, "HYB", "comment", "role") == [[1, "é, offline", "Student"]]


def test_a_rater_is_dropped_only_once_they_have_seen_their_link(project, device):
    with serving(project) as (url, _):
        tab, other = begin(device(url)), begin(device(url))
        own, others = link_of(tab), link_of(other)
        left_open = tab.another()
        left_open.go(f"{url}background")
        tab.go(others)
        tab.at("Switch to another rater?")
        tab.shows("#personal", own)
        tab.click("main .button")
        tab.at("Event 1 of 3")
        assert link_of(tab) == own
        tab.go(others)
        tab.click("main button")
        tab.at("Event 1 of 3")
        assert link_of(tab) == others
        left_open.type("[name=role]", "Student")
        left_open.shows("#status", "Not saved")
        left_open.close()
        rate(tab, "LP")
        tab.click("footer summary")
        tab.click("footer button")
        tab.at("Forget you in this browser?")
        tab.shows("#personal", others)
        tab.click("main button")
        tab.at("What kind of earthquake is this?")
        assert "personal link" in tab.all("main")[0]
        tab.go(own)
        rate(tab, "VT")
        tab.saved()
    assert stored(project, "rater", "VT", "role") == [["r1", 1, "Student"], ["r2", "-", "-"]]


def test_behind_nginx_with_tls_in_a_folder(project, device, tmp_path):
    port = free_port()
    with nginx(tmp_path, port) as url:
        with serving(project, port=port):
            tab = begin(device(url.rstrip("/")))
            tab.shows(".evidence a img", 120, what="e.naturalWidth")
            link = link_of(tab)
            assert link.startswith(f"{url}resume?code=")
            consent = httpx.post(f"{url}consent", verify=False, trust_env=False)
            (cookie,) = consent.cookies.jar
            assert (cookie.path, cookie.secure) == ("/study", True)
        rate(tab, "VT")
        tab.type("[name=comment]", "through a 502")
        tab.click("#next")
        tab.shows("#status", RETRYING)
        with serving(project, port=port):
            tab.at("Event 2 of 3")
            laptop = device(link)
            for here, there in pairwise(
                ["Event 2 of 3", "Event 3 of 3", "How useful was each view?"]
            ):
                laptop.at(here)
                laptop.press("- Enter")
                laptop.at(there)
            laptop.click("#next")
            laptop.at("Thank you")
    rows = sorted(stored(project, "VT", "comment", "finished"))
    assert rows == [[-1, "-", 1], [-1, "-", 1], [1, "through a 502", 1]]
    assert "code=" not in (tmp_path / "access.log").read_text()
