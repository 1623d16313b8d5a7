"""Ten new minutes to the briefing, with a year at 20 stations behind them.

Two synthetic days are analysed. The year before is their results again at earlier dates, with
files that hold one record each: a following run opens no more of an old file than that.
"""

import sqlite3
from contextlib import closing

import numpy as np

from benchmarks.speed.detection import DAY, day_of
from benchmarks.speed.measure import Row, command
from tests.seismic.detection.records import write_sds
from volclass.api import arrivals, project
from volclass.seismic.archive import Archive
from volclass.seismic.detection.hours import EVENT, MINUTES, SPAN
from volclass.seismic.detection.network import Network
from volclass.seismic.detection.store import Store
from volclass.seismic.inventory import Inventory

STATIONS, DAYS, EVENTS_A_DAY = 20, 365, 275
UPDATE = "from volclass.api import arrivals; arrivals.update_briefings()"


def add_history(cache, archive, first_day):
    stubs = first_day.slice(endtime=DAY + 1)
    for _ in range(DAYS):
        for trace in stubs:
            trace.stats.starttime -= 86_400
        write_sds(archive, stubs)
    stamps, first = Network(Archive(archive), Inventory()).stamps(), int(DAY.timestamp) // 3600
    with closing(sqlite3.connect(cache)) as database, database:
        day = database.execute(
            "SELECT * FROM hours WHERE hour BETWEEN ? AND ?", [first, first + 23]
        )
        day = day.fetchall()
        store = Store(database, day[0][1])
        for hour, recipe, _, content, *blobs, _ in day:
            tables = [
                np.frombuffer(*of).copy() for of in zip(blobs, (EVENT, MINUTES, SPAN), strict=True)
            ]
            events, minutes, spans = tables
            families = store.families(events)
            for earlier in range(hour - 24, hour - 24 * DAYS - 1, -24):
                minutes["hour"] -= 24
                for times in (
                    events["time_s"],
                    events["onsets_s"],
                    spans["start_s"],
                    spans["end_s"],
                ):
                    times -= 86_400
                row = earlier, recipe, stamps[earlier], content, *(t.tobytes() for t in tables)
                database.execute("REPLACE INTO hours VALUES (?, ?, ?, ?, ?, ?, ?, NULL)", row)
                store.keep_families(events, families)
        database.executemany(
            "UPDATE hours SET stamp = ? WHERE hour = ?", [(s, h) for h, s in stamps.items()]
        )


def rows(inputs):
    archive, folder = inputs.scratch / "year", inputs.scratch / "followed"
    days = [day_of(number, STATIONS, events_a_day=EVENTS_A_DAY) for number in (0, 1)]
    now = DAY + 86_400 + 20 * 3600
    write_sds(archive, days[0] + days[1].slice(endtime=now))
    project.init(folder, waveforms=archive)
    arrivals.update_briefings(folder)
    add_history(next(folder.glob(".volclass/cache/detections-*.sqlite")), archive, days[0])
    write_sds(archive, days[1].slice(now + 0.01, now + 600))
    del days
    ours = command("python", "-c", UPDATE, folder=folder)
    count = len(next(folder.glob("results/*/events.csv")).read_text().splitlines()) - 1
    size = f"A year at {STATIONS} stations, {round(count, -3):,} events"
    yield Row("Ten new minutes to the briefing, from cold", size, ours, limit_s=30)
