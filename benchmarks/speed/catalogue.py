"""`volclass seismic catalogue` on a large synthetic CSV, beside a pandas script."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.speed.measure import Row, command

PLAIN = """
import sys, pandas as pd
from obspy.geodetics import degrees2kilometers, locations2degrees
events = pd.read_csv(sys.argv[1], dtype={"id": str}, parse_dates=["time"])
km = degrees2kilometers(locations2degrees(events.latitude, events.longitude, -39.28, 175.56))
events[(km <= 9.5) & (events.depth < 20)].to_csv(sys.argv[2])
"""


def write_catalogue(path: Path, rows: int) -> None:
    rng = np.random.default_rng(0)
    times = np.datetime64("2010-01-01", "ms") + np.sort(rng.integers(0, 4e11, rows))
    columns = {
        "id": np.char.add("p", np.arange(rows).astype(str)),
        "time": np.datetime_as_string(times, timezone="UTC"),
        "latitude": rng.normal(-39.28, 0.5, rows).round(4),
        "longitude": rng.normal(175.56, 0.5, rows).round(4),
        "depth": rng.exponential(15, rows).round(2),
        "mag": rng.exponential(0.5, rows).round(2),
        "magType": "ml",
        "type": "earthquake",
    }
    pd.DataFrame(columns).to_csv(path, index=False)


def rows(inputs):
    source, our_file, their_file = (inputs.scratch / f"{name}.csv" for name in ("all", "a", "b"))
    for count, limit_s in [(100_000, None), (1_000_000, 5)]:
        write_catalogue(source, count)
        arguments = ["seismic", "catalogue", source, "--centre", "-39.28,175.56", "-o", our_file]
        ours = command("volclass", *arguments, repeats=2)
        theirs = command("python", "-c", PLAIN, source, their_file, repeats=2)
        assert set(pd.read_csv(our_file)["event"]) == set(pd.read_csv(their_file)["id"])
        baseline = "pandas, with no checks"
        yield Row("`seismic catalogue`", f"{count:,} rows", ours, baseline, theirs, limit_s=limit_s)
