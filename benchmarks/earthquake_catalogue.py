"""`volclass seismic catalogue` on a large synthetic CSV, beside a pandas script, start to exit.

Run: python benchmarks/earthquake_catalogue.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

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


def measured(*arguments: object) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak MB of a Python process."""
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


if __name__ == "__main__":
    table = {}
    with tempfile.TemporaryDirectory() as folder:
        source, ours, plain = (Path(folder, f"{name}.csv") for name in ("all", "ours", "plain"))
        for rows in (100_000, 1_000_000):
            write_catalogue(source, rows)
            command = ["seismic", "catalogue", source, "--centre", "-39.28,175.56", "-o", ours]
            table[rows, "volclass"] = measured("-m", "volclass", *command)
            table[rows, "pandas"] = measured("-c", PLAIN, source, plain)
            assert set(pd.read_csv(ours)["event"]) == set(pd.read_csv(plain)["id"])
    print(pd.DataFrame(table, ["wall (s)", "CPU (s)", "peak (MB)"]).T.round(1).to_string())
