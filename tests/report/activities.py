"""Made-up activity, in the shape that `seismic detect` gives."""

import numpy as np
import pandas as pd

from volclass.seismic.activity import (
    EVENT_COLUMNS,
    RSAM_BANDS_HZ,
    SPAN_COLUMNS,
    TREMOR_COLUMNS,
    typed,
)
from volclass.seismic.recordings import Recording

START = pd.Timestamp("2024-03-01", tz="UTC")
CHANNEL = "XX.S00..HHZ"


def at(hours):
    return START + pd.to_timedelta(np.round(np.asarray(hours) * 3.6e9), "us")


def events(hours, **columns):
    rng, count = np.random.default_rng(0), len(hours)
    usual = {
        "event": [f"e{number}" for number in range(count)],
        "time": at(hours),
        "duration_s": rng.lognormal(2.3, 0.3, count),
        "stations": 3,
        "amplitude": rng.lognormal(0, 0.6, count),
        "amplitude_unit": "µm/s",
        "frequency_index": rng.normal(0.1, 0.1, count),
        "frequency_type": "high",
        "family": "",
        "amplitude_channel": CHANNEL,
        "found_by": "trigger",
        "clipped": False,
    }
    table = pd.DataFrame(usual | columns).astype(EVENT_COLUMNS)
    return table.sort_values("time", ignore_index=True)


def steady(start_h, end_h, an_hour):
    """Evenly spaced, so that the counts are known."""
    return np.arange(start_h + 0.5 / an_hour, end_h, 1 / an_hour)


def spans(**stations):
    rows = [
        (f"XX.{name}..HHZ", at(start_h), at(end_h))
        for name, stretches in stations.items()
        for start_h, end_h in stretches
    ]
    return typed(SPAN_COLUMNS, rows)


def tremor(*stretches):
    rows = [(at(start_h), at(end_h), "rsam_2_5_hz", 3, 4.2) for start_h, end_h in stretches]
    return typed(TREMOR_COLUMNS, rows)


def rsam(recorded, level=lambda hours: 1):
    parts, rng = [], np.random.default_rng(0)
    for span in recorded.itertuples():
        times = pd.date_range(span.start, span.end, freq="min", inclusive="left")
        levels = level((times - START).total_seconds().to_numpy() / 3600)
        bands = {
            b: levels * rng.lognormal(-n, 0.1, len(times)) for n, b in enumerate(RSAM_BANDS_HZ)
        }
        parts.append(
            pd.DataFrame({"time": times, "channel": span.channel, **bands, "unit": "µm/s"})
        )
    return pd.concat(parts, ignore_index=True)


def noise(channel, start_s, end_s, rate_hz=20):
    samples = np.random.default_rng(0).normal(500, 20, round((end_s - start_s) * rate_hz))
    return Recording(channel, start_s, rate_hz, samples)
