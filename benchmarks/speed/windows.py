"""Cut, filter, resample and FI from synthetic day files, beside ObsPy trace by trace."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import obspy
import pandas as pd

from benchmarks.speed.measure import Row, Timing, timed
from volclass.demo.volcano import LEAD_S, SITES, draw_source, seismogram
from volclass.seismic.archive import Archive
from volclass.seismic.catalogue_windows import cut_events
from volclass.seismic.catalogues.reading import read_catalogue
from volclass.seismic.features import frequency_index
from volclass.seismic.inventory import Inventory
from volclass.seismic.settings import CURRENT, StationSettings, WindowSettings
from volclass.seismic.stations import read_stations
from volclass.seismic.windows import TAPERED_SHARE

START = obspy.UTCDateTime(2024, 1, 1)
EVENTS_A_DAY = 1000
TIMED_EVENTS = 200
WINDOW = WindowSettings()


def day_file(folder: Path, onset: obspy.UTCDateTime) -> Path:
    return folder / f"waveforms/XX.AAA..HHZ.D.{onset.year}.{onset.julday:03}"


def write_archive(folder: Path, days: int) -> list[obspy.UTCDateTime]:
    """A synthetic event in every minute; the onsets of a thousand a day."""
    rng = np.random.default_rng(0)
    sources = [draw_source(rng.random(), 0, 30, rng) for _ in range(144)]
    minutes = [seismogram(source, SITES[0], 0, rng) for source in sources]
    (folder / "waveforms").mkdir()
    onsets = []
    for start in (START + 86400 * day for day in range(days)):
        header = {"network": "XX", "station": "AAA", "channel": "HHZ", "sampling_rate": 100}
        trace = obspy.Trace(np.concatenate(minutes * 10), {**header, "starttime": start})
        trace.write(day_file(folder, start), "MSEED")
        chosen = np.sort(rng.choice(np.arange(1, 1439), EVENTS_A_DAY, replace=False))
        onsets += [start + 60 * minute + LEAD_S for minute in chosen]
    (folder / "stations.csv").write_text("station,lat,lon\nAAA,0,0")
    triggers = pd.DataFrame({"time": map(str, onsets)})
    triggers.to_csv(folder / "triggers.csv", index=False)
    triggers.assign(p_picks="AAA=" + triggers["time"]).to_csv(folder / "picks.csv", index=False)
    return onsets


def ours(folder: Path, catalogue: str) -> tuple[np.ndarray, np.ndarray]:
    events, stations = read_catalogue(folder / catalogue), read_stations(folder / "stations.csv")
    archive = Archive(folder / "waveforms")
    # ObsPy's chain neither outlines the event nor looks for the next.
    steps = replace(CURRENT, long_scales=False, separates_events=False)
    cuts = cut_events(
        events, Inventory(stations), archive, (0, 0), StationSettings(), WINDOW, steps
    )
    samples = np.array([cut.windows[0].samples for cut in cuts])
    return samples, frequency_index(samples, WINDOW)


def plain_chain(trace: obspy.Trace, onset: obspy.UTCDateTime) -> tuple[np.ndarray, float]:
    trace = trace.slice(onset - 10.5, onset + 29.49).copy().detrend().taper(0.05)
    trace.filter("bandpass", freqmin=1, freqmax=25, zerophase=True).resample(50, window=None)
    trace.trim(onset - 0.5, onset + 19.48).taper(TAPERED_SHARE)
    amplitudes = np.abs(np.fft.rfft(trace.data))
    return trace.data, np.log10(amplitudes[100:401].mean() / amplitudes[20:100].mean())


def compare(folder: Path, days: int):
    onsets = write_archive(folder, days)
    (day,), reading = timed(lambda: obspy.read(day_file(folder, START)), 2)
    plain, chain = timed(lambda: [plain_chain(day, onset) for onset in onsets[:TIMED_EVENTS]], 2)
    (samples, indices), timing = timed(lambda: ours(folder, "picks.csv"), 2)
    errors = [np.std(samples[n] - data) / np.std(data) for n, (data, _) in enumerate(plain)]
    assert max(errors) < 0.01
    np.testing.assert_allclose(indices[:TIMED_EVENTS], [index for _, index in plain], atol=0.005)
    theirs = Timing(chain.seconds * len(onsets) / TIMED_EVENTS + reading.seconds * days, 0)
    size, baseline = f"{len(onsets):,} events", "ObsPy, each day read once (scaled)"
    return Row("Cut, filter, resample and FI", size, timing, baseline, theirs, 10)


def rows(_):
    for days in (10, 100):
        with tempfile.TemporaryDirectory() as folder:
            yield compare(Path(folder), days)
