"""How long saving an answer takes when 200 raters are at work, over HTTP on loopback.

Beside it is the same server with one commit for each answer. Clients and server share the machine.
"""

import argparse
import asyncio
import gc
import multiprocessing
import random
import re
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import aiohttp
import numpy as np
import pandas as pd

from volclass.core.items import ItemViews
from volclass.survey.answers import questionnaire_ratings
from volclass.survey.database import FrozenItem, freeze, open_store
from volclass.survey.public_app import public_app
from volclass.survey.questionnaire import read_questionnaire, write_questionnaire
from volclass.survey.web import GroupCommit, run_server

CLASSES = ["VT", "HYB", "LP", "OT"]
PICTURE_BYTES = 100_000
EVENTS_RATED = 5


async def commit_each(commits: GroupCommit, change):
    with commits._store:
        return change()


def serve(folder: Path, grouped: bool, links: multiprocessing.Queue) -> None:
    store = open_store(folder / "answers.sqlite")
    item = FrozenItem("", "", None, ItemViews({"main": random.randbytes(PICTURE_BYTES)}))
    freeze(store, [[item] * 10] * 8, "audit")
    write_questionnaire(folder / "texts.yaml", "seismic", CLASSES)
    app = public_app(store, read_questionnaire(folder / "texts.yaml", []), synthetic=True)
    with nullcontext() if grouped else patch.object(GroupCommit, "write", commit_each):
        run_server(app, "127.0.0.1", 0, links.put)


async def rate(url: str, pause_s: float, all_here: asyncio.Barrier) -> list[float]:
    """One rater's waits. One who pauses also loads each page and picture, as a browser does."""
    waits_s = []
    jar = aiohttp.CookieJar(unsafe=True)
    async with aiohttp.ClientSession(url, cookie_jar=jar, raise_for_status=True) as session:
        await (await session.post("consent")).read()
        page = await (await session.post("batch")).text()
        await all_here.wait()
        for item in list(dict.fromkeys(re.findall(r'href="(item-\w+)"', page)))[:EVENTS_RATED]:
            for path in (item, f"{item}/main.png") if pause_s else ():
                await asyncio.sleep(random.uniform(0, pause_s))
                await (await session.get(path)).read()
            for count in range(1, len(CLASSES) + 1):
                scores = dict.fromkeys(CLASSES) | dict.fromkeys(CLASSES[:count], 0.5)
                edits = {f"{item}/scores": {"revision": f"page.{count}", "seen": [""]}}
                await asyncio.sleep(random.uniform(0, 2 * pause_s))
                start_s = time.perf_counter()
                await (await session.patch(item, json={"scores": scores, "edits": edits})).read()
                waits_s.append(time.perf_counter() - start_s)
    return waits_s


async def crowd(url: str, raters: int, pause_s: float) -> np.ndarray:
    all_here = asyncio.Barrier(raters)
    return np.ravel(await asyncio.gather(*(rate(url, pause_s, all_here) for _ in range(raters))))


def measure(raters: int, pause_s: float, grouped: bool) -> np.ndarray:
    """The median and 95th percentile, in ms."""
    with tempfile.TemporaryDirectory() as folder:
        links = multiprocessing.Queue()
        server = multiprocessing.Process(target=serve, args=(Path(folder), grouped, links))
        server.start()
        gc.freeze()  # The clients' own pauses are not the server's.
        try:
            waits_s = asyncio.run(crowd(links.get(timeout=60), raters, pause_s))
        finally:
            server.kill()
            server.join()
        stored = questionnaire_ratings(open_store(Path(folder, "answers.sqlite")), CLASSES)
    assert stored[CLASSES].count().sum() == len(waits_s)
    return np.percentile(waits_s, [50, 95]) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--raters", type=int, default=200)
    raters = parser.parse_args().raters
    rows = [
        (pace, server, *measure(raters, pause_s, grouped))
        for pace, pause_s in [("a slider every 0.5 s", 0.5), ("no pause at all", 0)]
        for server, grouped in [("volclass", True), ("a commit for each", False)]
    ]
    print(f"Saving an answer with {raters} raters at once; all were there after kill -9")
    table = pd.DataFrame(rows, columns=["pace", "server", "p50_ms", "p95_ms"])
    print(table.to_string(index=False, float_format="%.1f"))


if __name__ == "__main__":
    main()
