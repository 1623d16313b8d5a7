"""`seismic detect --rsam` on one core, and the template search, beside ObsPy, on synthetic days."""

import numpy as np
import psutil
from obspy import UTCDateTime
from obspy.signal.cross_correlation import correlate_template

from benchmarks.speed.measure import Row, command, timed
from tests.seismic.detection.records import network, stream, write_sds
from volclass.seismic.detection.templates import Correlator

DAY = UTCDateTime(2024, 1, 1)
STATIONS, EVENTS_A_DAY = 3, 200
PLAIN = """
import sys, pathlib, numpy as np, obspy, pandas as pd
from obspy.signal.trigger import coincidence_trigger
files, events, rsam = sorted(pathlib.Path(sys.argv[1]).rglob("*.D.*")), [], []
for day in sorted({file.suffix for file in files}):
    raw = sum((obspy.read(file) for file in files if file.suffix == day), obspy.Stream())
    raw.detrend("demean")
    passed = raw.copy().filter("bandpass", freqmin=1, freqmax=15)
    events += coincidence_trigger("recstalta", 4, 1.5, passed, 2, sta=1, lta=20)
    for low, high in [(0.5, 2), (2, 5), (5, 15)]:
        for trace in raw.copy().filter("bandpass", freqmin=low, freqmax=high):
            rsam.append(np.abs(trace.data).reshape(-1, 6000).mean(axis=1))
pd.DataFrame(events).to_csv(sys.argv[2])
pd.DataFrame(np.reshape(rsam, (-1, 3))).to_csv(sys.argv[3])
"""


def day_of(number, stations, rate_hz=100, events_a_day=EVENTS_A_DAY):
    """A third of its events are of five families."""
    rng = np.random.default_rng(number)
    events = [
        (
            time_s,
            200 * rng.pareto(1.5) + 150,
            {"seed": at % 5 if at % 3 == 0 else rng.integers(1e9)},
        )
        for at, time_s in enumerate(rng.uniform(0, 86_000, events_a_day))
    ]
    records = network(86_400, stations, events, number, rate_hz)
    return stream(records, rate_hz, DAY + 86_400 * number)


def rows(inputs):
    psutil.Process().cpu_affinity(psutil.Process().cpu_affinity()[:1])
    archive, written = inputs.scratch / "sds", 0
    tables = [inputs.scratch / f"{name}.csv" for name in ("events", "rsam", "a", "b")]
    for days, repeats in [(3, 3), (30, 1)]:
        for number in range(written, written := days):
            write_sds(archive, day_of(number, STATIONS))
        arguments = ["seismic", "detect", archive, "-o", tables[0], "--rsam", tables[1]]
        ours = command("volclass", *arguments, repeats=repeats)
        theirs = command("python", "-c", PLAIN, archive, *tables[2:], repeats=repeats)
        size, baseline = f"{days * STATIONS} station-days", "ObsPy's trigger and three RSAM bands"
        yield Row("`seismic detect --rsam`, one core", size, ours, baseline, theirs, 2)
    rng = np.random.default_rng(0)
    hours, templates = rng.normal(size=(24, 204_000)).astype("f4"), rng.normal(size=(20, 450))

    def search():
        for hour in hours:
            correlator = Correlator(hour, np.zeros(8160, bool))
            for template in templates.astype("f4"):
                correlator(template)

    def search_with_obspy():
        for hour in hours:
            for template in templates:
                correlate_template(hour, template[75:-75])

    ours, theirs = timed(search)[1], timed(search_with_obspy)[1]
    size, baseline = "20 templates, a station-day", "ObsPy's `correlate_template`"
    yield Row("Template correlation, one core", size, ours, baseline, theirs, 2)
