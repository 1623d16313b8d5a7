"""The time and size of a briefing page with a synthetic day, month and year behind it.

python -m benchmarks.briefing_speed
"""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from tests.report.activities import events, noise, rsam, spans
from volclass.report.briefing import write_briefing
from volclass.seismic.activity import Activity

STATIONS = 20
EVENTS_A_YEAR = 100_000

if __name__ == "__main__":
    rng = np.random.default_rng(0)
    for days in (1, 30, 365):
        hours = rng.uniform(0, 24 * days, EVENTS_A_YEAR * days // 365)
        family = np.where(rng.random(len(hours)) < 0.4, (hours // 100).astype(str), "")
        recorded = spans(**{f"S{number:02}": [(0, 24 * days)] for number in range(STATIONS)})
        read = partial(noise, rate_hz=100)
        activity = Activity(events(hours, family=family), rsam(recorded), spans=recorded, read=read)
        with tempfile.TemporaryDirectory() as folder:
            start = time.process_time()
            write_briefing(activity, page := Path(folder, "briefing.html"))
            took_s, size_mb = time.process_time() - start, page.stat().st_size / 1e6
        print(f"{days} days, {len(hours):,} events: {took_s:.1f} CPU seconds, {size_mb:.1f} MB")
