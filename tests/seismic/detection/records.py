"""Synthetic continuous records, in which the time and size of every event is known."""

import numpy as np
from obspy import Stream, UTCDateTime
from scipy import signal

from tests.seismic.signals import trace
from volclass.seismic.inventory import epoch_seconds

START = UTCDateTime("2024-03-01T23:30:00")
"""Half an hour before a new day."""


def banded(rng, count, band_hz, rate_hz=100):
    shape = signal.butter(4, band_hz, "bandpass", fs=rate_hz, output="sos")
    waves = signal.sosfilt(shape, rng.normal(size=count + 10 * round(rate_hz)))[-count:]
    return waves / waves.std()


def noise(seconds, seed=0, rate_hz=100):
    """Of about 20 counts above 1 Hz, under a larger microseism and an offset."""
    rng, count = np.random.default_rng(seed), round(seconds * rate_hz)
    microseism = 300 * banded(rng, count, (0.12, 0.3), rate_hz)
    return 20 * rng.normal(size=count) + microseism + 1500


def quake(seed, band_hz=(4, 14), rise_s=0.1, decay_s=3.0, rate_hz=100):
    """With a peak of 1."""
    times_s = np.arange(round((4 * rise_s + 9 * decay_s) * rate_hz)) / rate_hz
    envelope = -np.expm1(-((times_s / rise_s) ** 1.5)) * np.exp(-times_s / decay_s)
    waves = envelope * banded(np.random.default_rng(seed), len(times_s), band_hz, rate_hz)
    return waves / np.abs(waves).max()


def add(samples, time_s, waves, rate_hz=100):
    part = samples[round(time_s * rate_hz) :][: len(waves)]
    part += waves[: len(part)]


def network(seconds, stations, events=(), seed=0, rate_hz=100):
    """Samples by station. An event is a time, a peak and `quake`'s arguments.

    It reaches each station 0.3 s after the one before, a tenth weaker, by a path of its own.
    """
    records = [noise(seconds, seed + 100 * at, rate_hz) for at in range(stations)]
    for number, (time_s, peak, shape) in enumerate(events):
        for at, samples in enumerate(records):
            shape = {"seed": number} | shape
            waves = quake(**shape | {"seed": [shape["seed"], at], "rate_hz": rate_hz})
            add(samples, time_s + 0.3 * at, peak * 0.9**at * waves, rate_hz)
    return records


def stream(records, rate_hz=100, start=START):
    """NaN becomes a gap."""
    traces = []
    for at, samples in enumerate(records):
        counts = np.ma.masked_array(np.nan_to_num(samples).round().astype("i4"), np.isnan(samples))
        whole = trace(counts.data, rate_hz, f"XX.S{at:02}..HHZ", start)
        whole.data = counts
        traces += whole.split()
    return Stream(traces)


def write_sds(folder, traces):
    """A file for each channel and day, to which later traces are appended."""
    for one in traces:
        day = UTCDateTime(one.stats.starttime.date)
        while day <= one.stats.endtime:
            stats = one.stats
            place = folder / f"{day.year}/{stats.network}/{stats.station}/{stats.channel}.D"
            place.mkdir(parents=True, exist_ok=True)
            with (place / f"{one.id}.D.{day.year}.{day.julday:03}").open("ab") as file:
                part = one.slice(day, day + 86400 - 1e-4, nearest_sample=False)
                part.write(file, "MSEED", reclen=512)
            day += 86400
    return folder


def seconds(activity, start=START):
    return epoch_seconds(activity.events["time"]) - start.timestamp
