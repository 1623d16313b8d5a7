"""Cut, filter, resample and FI from day files, beside ObsPy trace by trace, in CPU time.

Run: python benchmarks/earthquake_windows.py
"""

import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import obspy
import pandas as pd

from volclass.demo.volcano import SITES
from volclass.demo.volcano_signals import LEAD_S, draw_source, seismogram
from volclass.seismic.archive import Archive
from volclass.seismic.catalogue import read_catalogue
from volclass.seismic.catalogue_windows import cut_events
from volclass.seismic.settings import StationSettings, WindowSettings
from volclass.seismic.spectra import frequency_index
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
    cuts = cut_events(events, stations, archive, (0, 0), StationSettings(), WINDOW)
    samples = np.array([cut.windows[0].samples for cut in cuts])
    return samples, frequency_index(samples, WINDOW)


def plain_chain(trace: obspy.Trace, onset: obspy.UTCDateTime) -> tuple[np.ndarray, float]:
    trace = trace.slice(onset - 10.5, onset + 29.49).copy().detrend().taper(0.05)
    trace.filter("bandpass", freqmin=1, freqmax=25, zerophase=True).resample(50, window=None)
    trace.trim(onset - 0.5, onset + 19.48).taper(TAPERED_SHARE)
    amplitudes = np.abs(np.fft.rfft(trace.data))
    return trace.data, np.log10(amplitudes[100:401].mean() / amplitudes[20:100].mean())


def timed(work):
    started = time.process_time()
    return work(), time.process_time() - started


def compare(folder: Path, days: int) -> dict[str, float]:
    onsets = write_archive(folder, days)
    some, scale = onsets[:TIMED_EVENTS], len(onsets) / TIMED_EVENTS
    file = day_file(folder, START)
    plain_chain(obspy.read(file)[0], some[0])
    (day,), reading_s = timed(lambda: obspy.read(file))
    plain, chain_s = timed(lambda: [plain_chain(day, onset) for onset in some])
    _, seeking_s = timed(lambda: [obspy.read(file, starttime=t - 11, endtime=t + 30) for t in some])
    (samples, indices), our_s = timed(lambda: ours(folder, "picks.csv"))
    _, picking_s = timed(lambda: ours(folder, "triggers.csv"))
    errors = [np.std(samples[n] - data) / np.std(data) for n, (data, _) in enumerate(plain)]
    assert max(errors) < 0.01
    np.testing.assert_allclose(indices[:TIMED_EVENTS], [index for _, index in plain], atol=0.005)
    tracemalloc.start()
    ours(folder, "picks.csv")
    peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    once_s = chain_s * scale + reading_s * days
    return {
        "events": len(onsets),
        "ObsPy, read per event (s)": (chain_s + seeking_s) * scale,
        "ObsPy, day read once (s)": once_s,
        "volclass (s)": our_s,
        "ratio to read once": once_s / our_s,
        "volclass, picking too (s)": picking_s,
        "worst RMS difference (%)": 100 * max(errors),
        "peak (MB)": peak_mb,
    }


if __name__ == "__main__":
    rows = []
    for days in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            rows.append(compare(Path(folder), days))
    print(f"Synthetic 100 Hz day files. ObsPy is timed on {TIMED_EVENTS} events and scaled.")
    print(pd.DataFrame(rows).set_index("events").T.round(2).to_string())
