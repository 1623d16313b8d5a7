"""Each stage on 2,880 synthetic events a day at 20 stations, and again after one more day."""

import numpy as np
import obspy
import pandas as pd

from benchmarks.speed.measure import Row, Timing, command, cpu_time
from volclass.api.project import init
from volclass.demo.volcano import LEAD_S, SITES, draw_source, seismogram
from volclass.pipeline.editing import set_params

START = pd.Timestamp("2024-01-01", tz="UTC")
STATIONS, SPACING_S = 20, 30
A_DAY, LABELLED = 86400 // SPACING_S, 500
STAGES = [
    *("check", "catalogue v", "windows v", "features v", "batches v", "split v"),
    *("train v xgboost", "train v linear", "figures v", "publish", "classify v", "report"),
]


def write_days(folder, days):
    """Each station repeats four hours of events, from a different one on each day."""
    rng = np.random.default_rng(0)
    characters = rng.random(A_DAY // 6)
    sources = [draw_source(character, 0, 30, rng) for character in characters]
    cycle = np.array([seismogram(one, SITES[0], 0, rng, SPACING_S) for one in sources])
    (folder / "sds").mkdir(parents=True, exist_ok=True)
    codes, bearings = [f"S{at:02}" for at in range(STATIONS)], np.arange(STATIONS) / STATIONS
    places = 0.03 * np.exp(2j * np.pi * bearings)
    stations = pd.DataFrame({"station": codes, "latitude": places.imag, "longitude": places.real})
    stations.to_csv(folder / "stations.csv", index=False)
    for day in days:
        start = obspy.UTCDateTime(START) + 86400 * day
        for at, code in enumerate(codes):
            header = {"network": "XX", "station": code, "channel": "HHZ", "sampling_rate": 100}
            counts = np.tile(np.roll(cycle, -day, axis=0).ravel(), 6) * (1 + at % 2)
            trace = obspy.Trace(counts, header | {"starttime": start})
            trace.write(folder / f"sds/{trace.id}.D.2024.{day + 1:03}", "MSEED")
    numbers = np.arange((days[-1] + 1) * A_DAY)
    is_lp = characters[(numbers + numbers // A_DAY) % len(characters)] > 0.5
    near = places[numbers * 7 % STATIONS]
    events = {
        "event": np.char.add("e", numbers.astype(str)),
        "time": START + pd.to_timedelta(numbers * SPACING_S + LEAD_S - 0.2, "s"),
        "latitude": near.imag,
        "longitude": near.real,
        "depth_km": 0.5,
        "magnitude": rng.exponential(0.4, len(numbers)).round(1),
        "class": np.where(numbers < LABELLED, np.where(is_lp, "LP", "VT"), ""),
    }
    pd.DataFrame(events).to_csv(folder / "v.csv", index=False)


def new_project(folder):
    paths = {"catalogue": "v.csv", "stations": "stations.csv", "waveforms": "sds"}
    inputs = {key: folder / name for key, name in paths.items()}
    root = init(folder / "project", centre=(0, 0), detect=False, **inputs).root
    set_params(root, {("catalogues", "v", "columns"): {"label": "class"}})
    return root


def rows(inputs):
    write_days(folder := inputs.scratch / "large", range(inputs.days))
    root, size = new_project(folder), f"{inputs.days * A_DAY:,} events, {STATIONS} stations"

    def stage(words):
        return command("volclass", "stage", *words.split(), folder=root, clock=cpu_time)

    timings = {words: stage(words) for words in STAGES}
    largest = max(timings, key=lambda words: timings[words].peak_mb)
    for words in dict.fromkeys(["windows v", "features v", "classify v", largest]):
        yield Row(f"The stage `{words.split()[0]}`, CPU time", size, timings[words])
    write_days(folder, [inputs.days])
    stage("catalogue v")
    for name in ("windows", "features"):
        work, whole = f"`{name}` after one more day, CPU time", timings[f"{name} v"]
        yield Row(
            work, size, stage(f"{name} v"), "A day of the first run", whole.scaled(1 / inputs.days)
        )
    # DVC must first have seen every stage, or it would run them all.
    command("dvc", "repro", folder=root)
    write_days(folder, [inputs.days + 1])
    ours = command("dvc", "repro", folder=root, clock=cpu_time)
    whole = Timing(sum(timing.seconds for timing in timings.values()), 0)
    yield Row(
        "`dvc repro` after one more day, CPU time", size, ours, "Every stage, at first", whole
    )
