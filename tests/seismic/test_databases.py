"""SEISAN's and SeisBench's layouts."""

import numpy as np
import pytest

from tests.seismic.catalogues.observatory import analysed, write_s_files
from tests.seismic.databases import write_seisan, write_seisbench
from tests.seismic.signals import LP, START, VT, event_trace, ground
from volclass.api import seismic
from volclass.core.errors import InputError
from volclass.seismic.databases import open_database


def index_of(events):
    return seismic.features(events)["frequency_index"].to_numpy()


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


def test_s_files_with_no_class_leave_a_folder_of_event_files_as_it_is(tmp_path):
    (s_file,) = write_s_files(analysed([""]), tmp_path / "seismo", ["quake"])
    (folder := tmp_path / "files/VT").mkdir(parents=True)
    s_file.rename(folder / s_file.name)
    event_trace().write(str(folder / "quake"), "MSEED")
    assert list(seismic.features(folder.parent)["event"]) == ["quake"]


def test_s_files_without_their_waveforms_are_refused(tmp_path):
    write_s_files(analysed(), tmp_path)
    with pytest.raises(InputError, match="use the S-files as --catalogue"):
        open_database(tmp_path)


@pytest.mark.parametrize("order", ["CW", "WC"])
def test_a_seisbench_data_set_gives_each_source_at_its_pick(tmp_path, order):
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


def test_the_chunks_of_vcseis_give_one_name_to_each_class(tmp_path):
    chunks = {"_ak_lp": "lp", "_ak_rg": "earthquake", "_ncedc_vt": "vt", "_aknoise": "noise"}
    for chunk, kind in chunks.items():
        write_seisbench(tmp_path, [kind], chunk)
    assert open_database(tmp_path).events["label"].to_dict() == {
        "ak_lp/av0": "LP",
        "ak_rg/av0": "VT",
        "aknoise/av0": "noise",
        "ncedc_vt/av0": "VT",
    }


def test_a_damaged_seisbench_data_set_says_what_is_wrong(tmp_path, capsys):
    write_seisbench(tmp_path, ["lp", "vt"])
    listing = tmp_path / "metadata.csv"
    listing.write_text(listing.read_text().replace("$0,", "$99,"))
    assert list(seismic.features(tmp_path)["event"]) == ["av1"]
    assert "Event av0: bucket0$99" in capsys.readouterr().err
    (tmp_path / "waveforms.hdf5").write_bytes(b"cut short")
    with pytest.raises(InputError, match=r"waveforms\.hdf5 cannot be read"):
        seismic.features(tmp_path)
