"""The counting page in Chromium: how soon it opens, and how soon a key shows in the shares."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import numpy as np
import psutil
from playwright.sync_api import sync_playwright

from benchmarks.speed.measure import BIN, Row, Timing
from tests.ash.scans import compose_scan
from volclass.ash.pictures import encode_picture, resized
from volclass.demo.particles import draw_particle

KINDS = ["juvenile", "lithic", "altered", "free_crystal"]
# From the key's event until the server has saved it, and the new shares are in the page.
TIME_KEY = """(key) => new Promise((done) => {
  const started = performance.now();
  const shares = document.getElementById("shares");
  const report = () => done((performance.now() - started) / 1000);
  new MutationObserver(report).observe(shares, { childList: true });
  document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
})"""


def rows(inputs):
    small = inputs.scan or synthetic_scan(inputs.scratch, 64)
    with ExitStack() as stack:
        # Playwright's driver crashes if it is held to AVX2, so only volclass is.
        with patch.dict(os.environ, LD_PRELOAD=""):
            playwright = stack.enter_context(sync_playwright())
        quiet = ["--disable-background-networking", "--disable-component-update"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        page = page.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(0)
        with counting(page, small, inputs.scratch / "small") as (opened, _):
            yield Row("`ash count`, until the grains show", small.name, opened, limit_s=5)
        large = synthetic_scan(inputs.scratch, 2000)
        with counting(page, large, inputs.scratch / "large") as (opened, server):
            yield Row("`ash count`, until the grains show", "2,000 grains", opened)
            work = "`ash count`, a key until the shares show, 95th percentile"
            early = Timing(np.quantile(keys(page, 2), 0.95), memory_mb(server))
            yield Row(work, "2,000 grains, while they are embedded", early, limit_s=0.1)
            page.wait_for_selector("#looking", state="detached")
            late = Timing(np.quantile(keys(page, 14), 0.95), memory_mb(server))
            yield Row(work, "2,000 grains, labels 51 to 400", late, limit_s=0.1)


def synthetic_scan(folder, count):
    rng = np.random.default_rng(count)
    drawn = [draw_particle(rng, kind) for kind in KINDS * 25]
    grains = [resized(drawn[at], 90 / max(drawn[at].shape)) for at in rng.integers(100, size=count)]
    path = folder / f"synthetic-{count}.tif"
    path.write_bytes(encode_picture(compose_scan(grains, "white", count)[0], ".tif"))
    return path


@contextmanager
def counting(page, scan, folder):
    """From the command, past the scan with its outlines, until the first round's pictures show."""
    command = [BIN / "volclass", "ash", "count", scan, "-o", folder, "--port", "0", "--no-browser"]
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            page.goto(server.stdout.readline().split()[-1])
            next_round(page)
            yield Timing(time.perf_counter() - started, memory_mb(server)), server
        finally:
            server.send_signal(signal.SIGINT)
            server.communicate()


def next_round(page):
    with page.expect_navigation():
        page.click('.panel .button[href^="count"]')


def keys(page, rounds):
    rng, times = np.random.default_rng(0), []
    for _ in range(rounds):
        times += [page.evaluate(TIME_KEY, str(key)) for key in rng.integers(1, 5, 25)]
        next_round(page)
    return times


def memory_mb(server):
    return psutil.Process(server.pid).memory_info().rss / 1e6
