"""Synthetic events in SEISAN's layout, and in SeisBench's as SeisBench itself writes it."""

import os
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
from obspy import Stream

from tests.seismic.catalogues.observatory import analysed, write_s_files
from tests.seismic.signals import LP, START, VT, event_trace

CENTRES_HZ = {"LP": LP, "VT": VT}


def write_seisan(folder, labels):
    """A triggered file for each event. Returns their traces."""
    (wav := folder / "WAV/VOLC_/2024/03").mkdir(parents=True)
    names, traces = [f"trigger-{number}.VOLC__001" for number in range(len(labels))], []
    for number, label in enumerate(labels):
        start = START + 100 * number - 8
        traces.append(
            event_trace(onset_s=9.5, start=start, centre_hz=CENTRES_HZ[label], seed=number)
        )
        traces[-1].write(str(wav / names[number]), "MSEED")
    write_s_files(analysed(labels), folder, names)
    return traces


def write_seisbench(folder, types, chunk="", order="CW", seed=0):
    """Each event has two stations, and a larger earthquake 25 s before its P pick."""
    # On import, SeisBench writes its settings to this folder.
    with TemporaryDirectory() as cache, patch.dict(os.environ, SEISBENCH_CACHE_ROOT=cache):
        from seisbench.data import WaveformDataWriter

    streams = []
    with WaveformDataWriter(
        folder / f"metadata{chunk}.csv", folder / f"waveforms{chunk}.hdf5"
    ) as writer:
        writer.data_format = {"dimension_order": order, "component_order": "ENZ"}
        for number, kind in enumerate(types, seed):
            streams.append(Stream())
            for station in ("AAA", "BBB"):
                shape = {"centre_hz": LP if kind == "lp" else VT, "seed": number}
                trace = event_trace(100, 30, 70 + number, channel=f"XX.{station}..HHZ", **shape)
                streams[-1] += trace.slice(START + 20)
                data = np.zeros((3, len(trace)))
                data[2] = trace.data
                data[2, :1500] += event_trace(100, 5, 15, 1e5, noise=0).data
                described = {
                    "source_id": f"av{number}",
                    "source_type": kind,
                    "station_network_code": "XX",
                    "station_code": station,
                    "station_location_code": "00",
                    "trace_channel": "HH",
                    "trace_start_time": str(START + 1000 * number),
                    "trace_sampling_rate_hz": 100,
                    "trace_p_arrival_sample": 3000,
                }
                writer.add_trace(described, data if order == "CW" else data.T)
    return streams
