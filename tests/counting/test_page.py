"""`volclass ash count` as a process, in Chromium."""

import signal
from contextlib import contextmanager
from subprocess import PIPE

import httpx
import pandas as pd
from playwright.sync_api import expect

from tests.counting.slides import write_scan
from tests.end_to_end.processes import free_port, running


@contextmanager
def counting(folder, port, *arguments):
    command = "volclass", "ash", "count", *arguments, "-o", "out", "--port", port, "--no-browser"
    # With no weights to be had, it learns from the features.
    no_weights = {"HF_HUB_CACHE": str(folder / "none"), "XDG_CACHE_HOME": str(folder / "none")}
    with running(folder, *command, env=no_weights, stdout=PIPE, text=True) as server:
        yield server, server.stdout.readline().split()[-1]


def draw(page, key, *points):
    """Choose a tool, and drag through points that are given in the scan's pixels."""
    page.keyboard.press(key)
    box = page.locator("image").bounding_box()
    for number, (x, y) in enumerate(points):
        page.mouse.move(box["x"] + x * box["width"] / 620, box["y"] + y * box["width"] / 620)
        if not number:
            page.mouse.down()
    page.mouse.up()


def label_group(page):
    pale = page.locator('section.pale .tile[tabindex="0"]').count()
    page.keyboard.press("g")
    page.keyboard.press("2" if pale else "1")


def test_a_scan_is_mended_and_counted_across_a_restart_and_gives_the_page(tmp_path, browser):
    write_scan(tmp_path / "slide.png", dark=10, pale=30)
    port, page, errors = free_port(), browser.new_page(), []
    page.on("pageerror", errors.append)
    page.on("console", lambda said: "Security Policy" in said.text and errors.append(said.text))
    unlabelled = page.locator('.tile[data-label=""]')
    with counting(tmp_path, port, "slide.png") as (_, url):
        assert httpx.get(f"http://127.0.0.1:{port}/count?picture=1").status_code == 404
        page.goto(url)
        strokes = {
            "s": ([(35, 10), (35, 55)], 41),
            "j": ([(25, 35), (45, 35)], 40),
            "r": ([(95, 35)], 39),
            "a": ([(80, 20), (109, 20), (109, 49), (80, 49)], 40),
        }
        for key, (points, grains) in strokes.items():
            draw(page, key, *points)
            expect(page.locator("#total")).to_have_text(f"{grains} grains on slide")
        page.get_by_label("Date").press_sequentially("03012027")
        page.keyboard.press("n")
        expect(unlabelled).to_have_count(25)
        page.wait_for_load_state()
        page.keyboard.press("b")
        expect(page.locator(".tile img").first).to_have_css("background-color", "rgb(0, 0, 0)")
        label_group(page)
        expect(page.locator("#shares h2")).to_contain_text(f"{25 - unlabelled.count()} of 40")
    # The server was killed, and the page keeps what is labelled meanwhile.
    while unlabelled.count():
        label_group(page)
    expect(page.locator("#status")).to_contain_text("Not saved yet")
    with counting(tmp_path, port) as (server, again):
        assert again == url
        expect(page.locator("#advice")).to_contain_text("will take another scan", timeout=60_000)
        expect(page.locator("#looking")).to_have_count(0, timeout=120_000)
        page.keyboard.press("n")
        expect(unlabelled).to_have_count(15)
        page.wait_for_load_state()
        while unlabelled.count():
            label_group(page)
        page.keyboard.press("n")
        verdict = "slide (2027-03-01): the juvenile share is 25% (14% to 40%)."
        expect(page.locator(".notice")).to_have_text(verdict, timeout=60_000)
        page.wait_for_function("[...document.images].every(image => image.naturalWidth > 0)")
        server.send_signal(signal.SIGINT)
        assert verdict in server.communicate()[0] and server.returncode == 0
    page.close()
    assert not errors and verdict in (tmp_path / "out/componentry.html").read_text()
    labels = pd.read_csv(tmp_path / "out/labels.csv")["label"]
    assert labels.value_counts().to_dict() == {"lithic": 30, "juvenile": 10}
