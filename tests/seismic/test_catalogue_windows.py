"""What real archives do, each as a case."""

import numpy as np
import pandas as pd
import pytest
from obspy import UTCDateTime
from obspy.core import inventory as obspy_inventory
from obspy.core.inventory import Channel, Network, Station

from tests.seismic.sensors import as_motion
from tests.seismic.signals import START, encoded, event_trace
from volclass.seismic import archive as archive_module
from volclass.seismic.archive import Archive
from volclass.seismic.catalogue_windows import cut_events
from volclass.seismic.catalogues.reading import read_catalogue
from volclass.seismic.inventory import Inventory
from volclass.seismic.recordings import Recording, join_segments
from volclass.seismic.settings import StationSettings, WindowSettings
from volclass.seismic.stations import read_stations

NEAR, FAR = "XX.NEAR.10.HHZ", "XX.FAR..EHZ"
STATIONS = "station,lat,lon\nNEAR,0.01,0\nFAR,0.03,0\nBEYOND,0.2,0"
ONSET = START + 30
NEAREST = StationSettings(count=1)


def recording(channel=NEAR, rate_hz=100, start=START):
    return event_trace(rate_hz, 30, 70, channel=channel, start=start)


@pytest.fixture
def cut(tmp_path):
    def cut(*traces, stations=STATIONS, catalogue=f"time,lat,lon\n{ONSET - 0.8},0,0"):
        (folder := tmp_path / "waveforms").mkdir(exist_ok=True)
        for number, one in enumerate(traces):
            (folder / f"[{number}]").write_bytes(encoded(one))
        (tmp_path / "events.csv").write_text(catalogue)
        (tmp_path / "stations").write_text(stations)
        events, epochs = (
            read_catalogue(tmp_path / "events.csv"),
            read_stations(tmp_path / "stations"),
        )
        cuts = list(
            cut_events(
                events, Inventory(epochs), Archive(folder), (0, 0), NEAREST, WindowSettings()
            )
        )
        return cuts[0] if len(cuts) == 1 else cuts

    return cut


def inventory(tmp_path, *networks):
    obspy_inventory.Inventory(list(networks)).write(tmp_path / "inventory.xml", "STATIONXML")
    return (tmp_path / "inventory.xml").read_text()


def network(*epochs):
    channels = [
        Channel("HHZ", location, 0.01, 0, 0, 0, start_date=start, end_date=end)
        for location, start, end in epochs
    ]
    return Network(
        "XX", [Station("NEAR", 0.01, 0, 0, channels, start_date=UTCDateTime(2000, 1, 1))]
    )


def test_the_nearest_station_is_picked_near_the_estimate(cut):
    (window,) = cut(recording(), recording(FAR), recording("XX.NEAR.30.HDF")).windows
    assert window.channel == NEAR
    assert window.onset_s == pytest.approx(ONSET.timestamp, abs=0.1)


def test_the_catalogues_pick_is_used_as_it_is(cut):
    (window,) = cut(recording(), catalogue=f"time,p_picks\n{ONSET},NEAR={ONSET + 1.25}").windows
    assert window.start_s == pytest.approx(ONSET.timestamp + 0.75, abs=0.001)


def test_a_late_trigger_is_moved_to_the_onset(cut):
    (window,) = cut(recording(), catalogue=f"time\n{ONSET + 2}").windows
    assert window.onset_s == pytest.approx(ONSET.timestamp, abs=0.1)


def test_a_gap_moves_on_to_the_next_station(cut):
    cuts = cut(
        recording().slice(endtime=ONSET + 9), recording().slice(ONSET + 9.05), recording(FAR)
    )
    assert [window.channel for window in cuts.windows] == [FAR]


def test_segments_that_differ_in_rate_and_type_or_overlap_are_joined(cut, tmp_path):
    (whole,) = cut(recording()).windows
    later = recording().slice(ONSET + 4)
    later.data, later.stats.sampling_rate = later.data.astype(np.float32), 99.99999
    (joined,) = cut(recording().slice(endtime=ONSET + 6), later).windows
    np.testing.assert_allclose(joined.samples, whole.samples, atol=1)


@pytest.mark.parametrize(
    ("fill", "count"), [(-(2**31), 1), (-(2**31), 300), (999999, 300), (0, 100), (1e20, 20)]
)
def test_fill_values_are_gaps(cut, fill, count):
    filled = recording()
    filled.data = filled.data.astype(np.float32)
    filled.data[3400 : 3400 + count] = fill
    cuts = cut(filled)
    assert not cuts.windows
    assert cuts.why_left_out(NEAREST)[0] == "gap"


def test_a_masked_array_is_a_gap():
    masked = np.ma.masked_array(np.arange(100), np.arange(100) == 50)
    joined = join_segments([Recording(NEAR, 0, 10, masked)], 0, 10)
    assert list(np.flatnonzero(np.isnan(joined.samples))) == [50]


@pytest.mark.parametrize(
    ("traces", "reason"),
    [
        ([recording("XX.BEYOND..HHZ")], "no station"),
        ([recording("XX.NEAR..HNZ")], "no station"),
        ([recording(start=START + 3600)], "no data"),
        ([recording(start=START + 3600), recording(FAR, 40)], "rate too low"),
        ([recording().slice(endtime=ONSET + 15)], "gap"),
    ],
)
def test_each_event_left_out_has_its_reason(cut, traces, reason):
    assert cut(*traces).why_left_out(NEAREST)[0] == reason


def test_channel_epochs_choose_between_locations(cut, tmp_path):
    both = recording(), recording("XX.NEAR.11.HHZ")
    moved = network(("10", START - 1e6, START - 10), ("11", START - 1e3, UTCDateTime(2599, 12, 31)))
    (window,) = cut(*both, stations=inventory(tmp_path, moved)).windows
    assert window.channel == "XX.NEAR.11.HHZ"


def test_a_repeated_network_with_overlapping_epochs_gives_one_window(cut, tmp_path):
    overlapping = network(("10", START - 1e6, None), ("11", START - 1e3, None))
    stations = inventory(tmp_path, overlapping, network(("10", START - 1e5, None)))
    cuts = cut(recording(), recording("XX.NEAR.11.HHZ"), stations=stations)
    assert len(cuts.attempts) == len(cuts.windows) == 1


def test_an_inventory_without_channels_serves_any(cut, tmp_path):
    assert cut(recording("XX.NEAR.11.EHZ"), stations=inventory(tmp_path, network())).windows


def test_an_sds_archive_is_read_across_midnight_and_each_file_once(cut, tmp_path, monkeypatch):
    midnight = UTCDateTime(2024, 3, 2)
    whole = recording(start=midnight - 35)
    (folder := tmp_path / "waveforms/2024/XX/NEAR/HHZ.D").mkdir(parents=True)
    (folder / f"{NEAR}.D.2024.061").write_bytes(encoded(whole.slice(endtime=midnight + 2)))
    (folder / f"{NEAR}.D.2024.062").write_bytes(encoded(whole.slice(midnight + 2.01)))
    (folder / f"{NEAR}.D.2024.200").write_bytes(b"never decoded")
    opened, read_file = [], archive_module.read_file
    monkeypatch.setattr(archive_module, "read_file", lambda f: opened.append(f) or read_file(f))
    cuts = cut(catalogue=f"time\n{midnight - 5}\n{midnight + 1}")
    assert all(event.windows for event in cuts)
    assert [file.suffix for file in opened] == [".061", ".062"]


def test_any_format_is_read_and_other_files_are_passed_over(tmp_path):
    recording().write(str(tmp_path / "event.gse"), "GSE2")
    (tmp_path / "notes.txt").write_text("Swapped the battery.")
    archive = Archive(tmp_path)
    read = archive.read(next(iter(archive.channels)), START.timestamp, START.timestamp + 70)
    np.testing.assert_array_equal(read.samples, recording().data)
    assert list(archive.problems) == [tmp_path / "notes.txt"]


def test_fdsn_text_gives_channel_epochs(tmp_path):
    (tmp_path / "stations.txt").write_text(
        "#Network | Station|Location|Channel|Latitude|Longitude|Elevation|StartTime|EndTime\n"
        "NA|007||HHZ|-39.2|175.5|2043|2008-01-01T00:00:00|\n"
    )
    (row,) = read_stations(tmp_path / "stations.txt").itertuples(index=False)
    assert row[:8] == ("NA", "007", "", "HHZ", -39.2, 175.5, 2043, pd.Timestamp("2008", tz="UTC"))


def sds(tmp_path, content, name=NEAR):
    (tmp_path / "waveforms").mkdir(exist_ok=True)
    (tmp_path / "waveforms" / f"{name}.D.2024.061").write_bytes(content)


@pytest.mark.parametrize("header", ["XX.NEAR..HHZ", "YY.NEAR.10.EHZ", "...HHZ", FAR])
def test_an_sds_file_whose_header_differs_from_its_name_is_still_used(cut, tmp_path, header):
    sds(tmp_path, encoded(recording(header)))
    stations = "net,sta,loc,cha,lat,lon\nXX,NEAR,10,HHZ,0.01,0\nXX,FAR,,EHZ,0.03,0"
    (window,) = cut(stations=stations).windows
    assert window.channel == (FAR if header == FAR else NEAR)


@pytest.mark.parametrize(
    ("content", "reason", "detail"),
    [
        (encoded(recording("XX.NEAR.10.HHE")), "misnamed", "header says XX.NEAR.10.HHE"),
        (encoded(recording("XX.NEAR.10.HNZ")), "misnamed", "header says XX.NEAR.10.HNZ"),
        (encoded(recording("XX.NEAR.10.HJZ")), "misnamed", "header says XX.NEAR.10.HJZ"),
        (encoded(recording(start=START + 5 * 86400)), "misnamed", "on 2024-03-06"),
        (encoded(recording())[:1300], "truncated", "2024.061"),
        (b"not a waveform", "unreadable", "not in a waveform format"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_sds_file_is_not_no_data(cut, tmp_path, content, reason, detail):
    sds(tmp_path, content)
    found, why = cut().why_left_out(NEAREST)
    assert found == reason and detail in why


@pytest.mark.parametrize("hours", [-240, -24, 11.995, 120])
def test_any_sds_file_that_is_named_for_another_day_is_found_by_its_header(cut, tmp_path, hours):
    late = recording(start=START + 3600 * hours + 900)
    sds(tmp_path, encoded(recording(start=START + 3600 * hours), late))
    new_year = recording(start=UTCDateTime(2024, 1, 1))
    (tmp_path / f"waveforms/{NEAR}.D.2024.001").write_bytes(encoded(new_year))
    assert cut(catalogue=f"time\n{late.stats.starttime + 30}").windows


def test_a_truncated_day_file_is_read_as_far_as_it_goes(cut, tmp_path):
    sds(tmp_path, encoded(recording())[:-100])
    assert cut().windows


def test_sac_files_give_their_own_dip_and_units(cut, tmp_path):
    (right,) = cut(recording()).windows
    (upright := as_motion(recording("XX.NEAR..HH1"), 1)).stats.sac = {"cmpinc": 0, "idep": 8}
    (tmp_path / "waveforms/[0]").write_bytes(encoded(upright, format="SAC"))
    (window,) = cut().windows
    assert np.corrcoef(window.samples, right.samples)[0, 1] > 0.99
