"""What a notebook holds gives what its file gives, and is left as it was."""

import copy
import io

import matplotlib as mpl
import numpy as np
import obspy
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from obspy import Catalog, Stream
from pandas.testing import assert_frame_equal
from PIL import Image

from tests.seismic.fdsn_server import SUMMIT, THEN, quake
from tests.seismic.sensors import response, through, write_stations
from tests.seismic.signals import LP, PAPER, START, encoded, event_trace, noise_trace, trace
from volclass.api import seismic
from volclass.api.models import open_classifier
from volclass.core.errors import InputError
from volclass.seismic.event_files import EventReader
from volclass.seismic.panels import EventPainter
from volclass.seismic.stations import read_stations

GEOPHONE = response("M/S", 4.5)


def saved(folder, *traces, name="0"):
    (file := folder / f"{name}.mseed").write_bytes(encoded(*traces))
    return file


def two_stations():
    return Stream([event_trace(), event_trace(50, channel="XX.BBB..BHZ", centre_hz=LP, seed=1)])


def assert_untouched(stream, before):
    for now, then in zip(stream, before, strict=True):
        assert now.stats == then.stats and now.data.dtype == then.data.dtype
        np.testing.assert_array_equal(np.ma.getdata(now.data), np.ma.getdata(then.data))
        np.testing.assert_array_equal(np.ma.getmask(now.data), np.ma.getmask(then.data))


def outcome(event):
    try:
        return seismic.features(event).drop(columns="event").fillna(0).to_numpy().tolist()
    except InputError as error:
        return str(error).partition(": ")[2]


def test_every_way_to_give_an_event_gives_its_features(tmp_path):
    before = (stream := two_stations()).copy()
    expected = seismic.features([file := saved(tmp_path, *stream)])
    assert list(expected["station"]) == ["AAA+BBB"]
    for event in (file, str(file), tmp_path, tmp_path.glob("*"), stream, (stream,), {0: stream}):
        assert_frame_equal(seismic.features(event), expected, check_exact=True)
    assert outcome(stream[1]) == outcome(saved(tmp_path, stream[1]))
    assert_untouched(stream, before)


@given(gap_s=st.integers(1, 55), lead_s=st.integers(0, 9), kind=st.sampled_from(["i4", "f4", "f8"]))
def test_gappy_and_masked_streams_give_what_their_file_gives(tmp_path_factory, gap_s, lead_s, kind):
    whole = event_trace(onset_s=15, length_s=60)
    whole.data = whole.data.astype(kind)
    gappy = Stream([whole.slice(endtime=START + gap_s), whole.slice(START + gap_s + 2)])
    masked = gappy.copy().merge().trim(START - lead_s, START + 70, pad=True)
    expected = outcome(saved(tmp_path_factory.mktemp("gap"), *gappy))
    for stream in (gappy, masked):
        before = copy.deepcopy(stream)
        assert outcome(stream) == expected
        assert_untouched(stream, before)


def test_objects_are_named_by_position_and_the_unusable_are_warned_of(tmp_path, caplog):
    events = [event_trace(40), saved(tmp_path, event_trace(), name="a"), event_trace(), 7]
    assert list(seismic.features(events)["event"]) == ["a", "2"]
    (warning,) = (record.message for record in caplog.records if record.levelname == "WARNING")
    assert "Event 0: rate too low" in warning and "Event 3: it is of type int" in warning
    assert list(seismic.features({"b": events[1], "c": events[2]})["event"]) == ["b", "c"]


@pytest.mark.parametrize(
    ("events", "message"),
    [([], "no waveform files"), (Stream(), "no samples"), ("absent.sac", "absent.sac does not")],
)
def test_nothing_to_measure_is_said_plainly(events, message):
    with pytest.raises(InputError, match=message):
        seismic.features(events)


def test_stations_may_be_an_inventory_or_a_table(tmp_path):
    recorded = through(event_trace(channel="XX.AAA..EH1"), GEOPHONE)
    file = write_stations(tmp_path / "s.xml", (recorded.id, {"response": GEOPHONE, "dip": -90}))
    expected = seismic.features(recorded, stations=file)
    for stations in (str(file), obspy.read_inventory(file), read_stations(file)):
        before = copy.deepcopy(stations)
        assert_frame_equal(seismic.features(recorded, stations=stations), expected)
        assert stations.equals(before) if isinstance(before, pd.DataFrame) else stations == before
    uncorrected = seismic.features(recorded, channels="EH1")
    assert uncorrected["frequency_index"][0] > expected["frequency_index"][0] + 0.1
    with pytest.raises(InputError, match=r"The Catalog is not .* an ObsPy Inventory"):
        seismic.features(recorded, stations=Catalog())


@pytest.mark.parametrize("output", ["VEL", "DISP", "ACC"])
def test_a_response_that_obspy_has_removed_is_not_removed_again(tmp_path, output):
    ground = event_trace(200, onset_s=10, centre_hz=4.5)
    file = write_stations(tmp_path / "s.xml", (ground.id, {"response": GEOPHONE}))
    corrected = through(ground, GEOPHONE).remove_response(
        obspy.read_inventory(file), output, water_level=None, pre_filt=(0.2, 0.5, 40, 50)
    )
    traces = [ground, corrected, *[corrected.copy().differentiate()] * (output != "ACC")]
    expected = seismic.features(ground)["frequency_index"][0]
    found = seismic.features(traces[1:], stations=file)["frequency_index"]
    assert list(found) == pytest.approx([expected] * len(found), abs=0.03)


def test_a_catalog_and_a_dataframe_give_what_their_files_give(tmp_path):
    events = Catalog([quake(2, THEN + 0.123456), quake(1, THEN - 99), quake(3, THEN, (0, 0))])
    events.write(tmp_path / "events.xml", "QUAKEML")
    expected, before = seismic.catalogue(str(tmp_path / "events.xml"), SUMMIT), events.copy()
    assert list(expected["event"]) == ["2015p001", "2015p002"]
    table = expected.copy()
    local = table.assign(time=table["time"].dt.tz_convert("Pacific/Auckland")).set_index("event")
    for source in (events, table, local, [events[:1], table[:1]]):
        assert_frame_equal(seismic.catalogue(source, SUMMIT), expected, check_exact=True)
    assert events == before and table.equals(expected)


def test_several_catalogues_may_overlap_but_not_reuse_an_id():
    first, revised, other = (Catalog([quake(1, THEN + lag_s)]) for lag_s in (0, 1, 999))
    (time,) = seismic.catalogue([first, revised], SUMMIT, unique=True)["time"]
    assert time.timestamp() == (THEN + 1).timestamp
    with pytest.raises(InputError, match="2015p001 for different events"):
        seismic.catalogue([first, other], SUMMIT)
    with pytest.raises(InputError, match=r"The DataFrame, row 2: latitude is 91"):
        seismic.catalogue(pd.DataFrame({"time": [THEN], "lat": 91, "lon": 0}), SUMMIT)


def test_a_window_has_the_grounds_samples_at_its_own_times():
    tone = np.sin(2 * np.pi * 6.1 * np.arange(4000) / 100)
    ((_, row),) = seismic.windows(trace(tone), onset_s=10.03).iterrows()
    assert row["onset"] == pd.Timestamp("2024-03-01T12:00:10.03Z")
    times_s = row["start"].timestamp() - START.timestamp + np.arange(1000) / row["rate_hz"]
    expected = np.sin(2 * np.pi * 6.1 * times_s)
    np.testing.assert_allclose(row["samples"][10:-10], expected[10:-10], atol=1e-3)
    stream = two_stations() + noise_trace(channel="XX.CCC..HHZ")
    found = seismic.windows(stream)
    assert set(found["station"]) == {"AAA", "BBB"} and found["snr"].is_monotonic_decreasing


def test_a_panel_is_the_raters_picture_whatever_the_users_style():
    (cut,) = EventReader(PAPER).cut(event := event_trace())
    raters = Image.open(io.BytesIO(EventPainter(PAPER).main(cut))).convert("RGB")
    with mpl.rc_context({"font.size": 30, "axes.facecolor": "black"}):
        seismic.panel(event).savefig(file := io.BytesIO(), format="png")
        assert mpl.rcParams["font.size"] == 30
    difference = np.abs(np.array(Image.open(file).convert("RGB"), float) - np.array(raters))
    assert (difference.max(axis=2) > 40).mean() < 0.01
    with pytest.raises(InputError, match="one event"):
        seismic.panel([event, event])


def test_a_model_says_of_a_stream_what_it_says_of_its_file(tmp_path, small_demo):
    folder, before = small_demo / "models/demo-volcano/xgboost", (stream := two_stations()).copy()
    expected, model = (
        seismic.classify(saved(tmp_path, *stream), folder),
        open_classifier("seismic", folder),
    )
    for given_as in (str(folder), model):
        assert_frame_equal(seismic.classify(stream, given_as), expected, check_exact=True)
    assert list(model.predict(stream)) == list(expected["label"])
    np.testing.assert_array_equal(model.predict_proba([stream]), expected[model.classes_])
    assert list(seismic.classify([noise_trace(), stream[0]], model)["event"]) == ["1"]
    assert_untouched(stream, before)
