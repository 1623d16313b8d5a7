"""SEISAN's and SeisBench's layouts. SeisBench itself writes the files of its format."""

import numpy as np
import pytest
from obspy import Stream

from tests.seismic.catalogues.observatory import analysed, write_s_files
from tests.seismic.signals import LP, START, VT, event_trace, ground
from volclass.api import seismic
from volclass.core.errors import InputError
from volclass.seismic.databases import open_database

CENTRES_HZ = {"LP": LP, "VT": VT}


def index_of(events):
    return seismic.features(events)["frequency_index"].to_numpy()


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


@pytest.mark.parametrize("part", ["", "REA", "REA/VOLC_/2024"])
def test_a_seisan_database_gives_the_events_of_its_s_files(tmp_path, part, capsys):
    traces = write_seisan(tmp_path, ["LP", "VT", "LP"])
    next(tmp_path.rglob("trigger-2*")).unlink()
    assert list(open_database(tmp_path / part).events["label"]) == ["LP", "VT", "LP"]
    table = seismic.features(tmp_path / part)
    assert list(table["event"]) == ["20240301120000", "20240301120140"]
    assert list(table["frequency_index"]) == pytest.approx(index_of(traces[:2]))
    assert "20240301120320: the waveform file that its S-file names" in capsys.readouterr().err


def test_events_that_share_a_file_are_each_cut_from_it(tmp_path):
    times_s = np.arange(-2000, 20000) / 100
    trace = event_trace(start=START - 20)
    motion = ground(times_s, 1.5, LP) + 5 * ground(times_s, 101.5, VT, seed=1, noise=0)
    trace.data = (1e4 * motion).astype(np.int32)
    trace.write(str(tmp_path / "both"), "MSEED")
    write_s_files(analysed(["LP", "VT"]), tmp_path, ["both", "both"])
    onsets = seismic.windows(tmp_path)["onset"].map(lambda time: time.timestamp() - START.timestamp)
    assert list(onsets) == pytest.approx([1.5, 101.5], abs=0.3)


def test_an_event_that_two_analysts_registered_counts_once(tmp_path):
    (tmp_path / "a").touch()
    write_s_files(analysed(["LP", "VT"], step_s=2), tmp_path, ["a", "a"])
    assert list(open_database(tmp_path).events["label"]) == [""]


def test_s_files_without_their_waveforms_are_refused(tmp_path):
    write_s_files(analysed(), tmp_path)
    with pytest.raises(InputError, match="use the S-files as --catalogue"):
        open_database(tmp_path)


@pytest.fixture(scope="session")
def write_seisbench(tmp_path_factory):
    """Each event has two stations, and a larger earthquake 25 s before its P pick."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SEISBENCH_CACHE_ROOT", str(tmp_path_factory.mktemp("seisbench")))
        from seisbench.data import WaveformDataWriter

    def write(folder, types, chunk="", order="CW", seed=0):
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

    return write


@pytest.mark.parametrize("order", ["CW", "WC"])
def test_a_seisbench_data_set_gives_each_source_at_its_pick(tmp_path, write_seisbench, order):
    streams = write_seisbench(tmp_path, ["lp", "earthquake", "lp"], order=order)
    assert open_database(tmp_path).events["label"].to_dict() == {
        "av0": "lp",
        "av1": "earthquake",
        "av2": "lp",
    }
    table = seismic.features(tmp_path)
    assert set(table["station"]) == {"AAA+BBB"}
    assert list(table["frequency_index"]) == pytest.approx(index_of(streams))
    assert seismic.windows(tmp_path)["channel"][0] == "XX.AAA.00.HHZ"


def test_the_chunks_of_vcseis_give_one_name_to_each_class(tmp_path, write_seisbench):
    chunks = {"_ak_lp": "lp", "_ak_rg": "earthquake", "_ncedc_vt": "vt", "_aknoise": "noise"}
    for chunk, kind in chunks.items():
        write_seisbench(tmp_path, [kind], chunk)
    assert open_database(tmp_path).events["label"].to_dict() == {
        "ak_lp/av0": "LP",
        "ak_rg/av0": "VT",
        "aknoise/av0": "noise",
        "ncedc_vt/av0": "VT",
    }


def test_a_damaged_seisbench_data_set_says_what_is_wrong(tmp_path, write_seisbench, capsys):
    write_seisbench(tmp_path, ["lp", "vt"])
    listing = tmp_path / "metadata.csv"
    listing.write_text(listing.read_text().replace("$0,", "$99,"))
    assert list(seismic.features(tmp_path)["event"]) == ["av1"]
    assert "Event av0: bucket0$99" in capsys.readouterr().err
    (tmp_path / "waveforms.hdf5").write_bytes(b"cut short")
    with pytest.raises(InputError, match=r"waveforms\.hdf5 cannot be read"):
        seismic.features(tmp_path)
