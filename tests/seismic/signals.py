"""Signals that are functions of time, so that any rate records the very same ground motion."""

import io

import numpy as np
import pandas as pd
from obspy import Stream, Trace, UTCDateTime

from volclass.seismic.event_files import EventReader
from volclass.seismic.features import FEATURE_NAMES, NETWORK_NAMES
from volclass.seismic.settings import WindowSettings
from volclass.seismic.station_terms import measure_event

PAPER = WindowSettings()
START = UTCDateTime("2024-03-01T12:00:00")
VT, HYBRID, LP = 9.0, 4.5, 2.0


def ground(times_s, onset_s, centre_hz=VT, seed=0, noise=0.01):
    """An event on steady noise and a microseism, all below 19 Hz, with a peak of a few units."""
    rng = np.random.default_rng(seed)
    elapsed_s = times_s - onset_s

    def hum(frequencies_hz):
        phases = rng.uniform(0, 2 * np.pi, len(frequencies_hz))
        waves = np.sin(2 * np.pi * np.outer(elapsed_s, frequencies_hz) + phases)
        return waves.sum(axis=1) / np.sqrt(len(frequencies_hz) / 2)

    after_s = elapsed_s.clip(0)
    envelope = -np.expm1(-after_s * centre_hz) * np.exp(-after_s / 3)
    event = envelope * hum(rng.lognormal(np.log(centre_hz), 0.35, 40).clip(0.8, 18))
    return event + noise * hum(rng.uniform(0.5, 19, 60)) + 0.2 * np.sin(elapsed_s)


def trace(data, rate_hz=100, channel="XX.AAA..HHZ", start=START):
    codes = dict(
        zip(["network", "station", "location", "channel"], channel.split("."), strict=True)
    )
    return Trace(np.asarray(data), {**codes, "sampling_rate": rate_hz, "starttime": start})


def event_trace(rate_hz=100, onset_s=5, length_s=40, gain=1e4, channel="XX.AAA..HHZ", **event):
    start = event.pop("start", START)
    motion = ground(np.arange(round(length_s * rate_hz)) / rate_hz, onset_s, **event)
    return trace(np.round(gain * motion + 500).astype(np.int32), rate_hz, channel, start)


def encoded(*traces, format="MSEED"):
    buffer = io.BytesIO()
    for one in traces:
        Stream([one]).write(buffer, format, **({"reclen": 512} if format == "MSEED" else {}))
    return buffer.getvalue()


def measured(content, window=PAPER, terms=None, **fields):
    """The features of an event file by name, less those that need other channels."""
    reader = EventReader(window, **fields)
    row = pd.Series(measure_event(reader.cut(content), window, reader.steps, terms), FEATURE_NAMES)
    return row.drop([name for name in NETWORK_NAMES if np.isnan(row[name])])


def noise_trace(rate_hz=100, length_s=40, channel="XX.AAA..HHZ", seed=0, slope=0, start=START):
    """Steady noise whose amplitude goes as frequency to the power `slope`."""
    count = round(length_s * rate_hz)
    shape = np.fft.rfftfreq(count, 1 / rate_hz).clip(0.1) ** slope
    noise = np.fft.irfft(np.fft.rfft(np.random.default_rng(seed).normal(size=count)) * shape, count)
    return trace(np.round(100 * noise / noise.std()).astype(np.int32), rate_hz, channel, start)
