import gzip
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from obspy import Stream
from scipy import signal

from tests.seismic.detection.records import (
    START,
    add,
    banded,
    network,
    noise,
    quake,
    seconds,
    stream,
    write_sds,
)
from tests.seismic.sensors import response, through, write_stations
from volclass.api import seismic
from volclass.core.errors import InputError
from volclass.core.files import find_files
from volclass.seismic.archive import Archive
from volclass.seismic.detection.bands import MARGIN_S
from volclass.seismic.detection.hours import describe_events
from volclass.seismic.detection.network import Network
from volclass.seismic.detection.trigger import score
from volclass.seismic.inventory import Inventory, epoch_seconds

VT = {"band_hz": (5, 15)}
HYBRID = {"band_hz": (2, 7)}
LP = {"band_hz": (1, 3), "rise_s": 1.0, "decay_s": 5}
ROCKFALL = {"band_hz": (3, 10), "rise_s": 20, "decay_s": 15}


@pytest.mark.parametrize("stations", [1, 2, 3, 20])
def test_impulsive_and_emergent_events_are_each_found_once(stations):
    events = [(200, 600, VT), (400, 600, HYBRID), (600, 600, LP), (900, 500, ROCKFALL)]
    found = seismic.detect(stream(network(1300, stations, events)))
    errors_s = seconds(found) - [200, 400, 600, 900]
    assert (np.abs(errors_s) < [0.2, 0.3, 1, 7]).all()
    assert found.events["frequency_type"].tolist()[:3] == ["high", "middle", "low"]
    # A VT falls from 600 to the noise in 3 ln(200 / 8) = 10 s, and the rockfall in about a minute.
    assert 7 < found.events["duration_s"][0] < 15 < 40 < found.events["duration_s"][3] < 90
    assert found.events["stations"].min() >= min(stations, 10)
    assert set(found.events["amplitude_unit"]) == {"counts"}


@pytest.mark.parametrize("rate_hz", [20, 40, 50, 75.19, 200])
def test_any_rate_gives_the_onset_and_amplitude(rate_hz):
    event = (300, 5000, {"band_hz": (2, 6)})
    found = seismic.detect(stream(network(600, 1, [event], rate_hz=rate_hz), rate_hz))
    assert seconds(found) == pytest.approx([300], abs=0.3)
    assert found.events["amplitude"][0] == pytest.approx(5000, rel=0.2)


@pytest.mark.parametrize("stations", [1, 4])
def test_events_that_overlap_in_a_swarm_are_told_apart(stations):
    rng = np.random.default_rng(1)
    times_s = 100 + rng.uniform(8, 16, 60).cumsum()
    events = [(time_s, 3000 * rng.uniform(0.5, 2), VT) for time_s in times_s]
    found_s = seconds(seismic.detect(stream(network(1000, stations, events))))
    misses_s = np.abs(found_s[:, None] - times_s)
    assert (misses_s.min(axis=0) < 0.7).sum() >= (45 if stations == 1 else 56)
    assert (misses_s.min(axis=1) >= 0.7).sum() <= 2


@pytest.mark.parametrize("stations", [1, 3])
@pytest.mark.parametrize("every_s", [8, 12])
def test_drumbeats_that_leave_no_quiet_seconds_are_each_found(stations, every_s):
    times_s = np.arange(100, 1000, every_s)
    shape = {"seed": 1, "band_hz": (2, 9), "rise_s": 1, "decay_s": 1.7}
    found_s = seconds(
        seismic.detect(stream(network(1100, stations, [(t, 3000, shape) for t in times_s])))
    )
    misses_s = np.abs(found_s[:, None] - times_s)
    assert (misses_s.min(axis=0) < 1.5).mean() > 0.95 and len(found_s) <= len(times_s)


def test_a_blip_at_one_station_does_not_take_the_onset_of_an_event_after_it():
    records = network(500, 2, [(206, 6000, VT)])
    add(records[1], 200, 600 * quake(9, decay_s=0.3))
    assert seconds(seismic.detect(stream(records)))[-1] == pytest.approx(206, abs=0.3)


def test_a_flicker_of_noise_ahead_of_an_event_is_no_event():
    times_s = 100 + 100.1 * np.arange(16)
    records = network(1750, 3, [(time_s, 900, VT) for time_s in times_s])
    for at, time_s in enumerate(times_s):
        add(records[0], time_s - 6.5, 55 * quake(at, decay_s=0.7))
    assert seconds(seismic.detect(stream(records))) == pytest.approx(times_s, abs=0.3)


def test_of_two_triggers_at_one_onset_that_of_more_stations_is_kept():
    record = Network(Archive([stream(network(600, 3, [(200, 900, VT)]))]), Inventory())
    hour = int(START.timestamp // 3600)
    onsets_s = (
        MARGIN_S + 2000 + np.array([[0, np.nan, np.nan], [0, 0.3, 0.6], [np.nan, 0.3, np.nan]])
    )
    channels = list(map(score, record.bands(hour)))
    assert describe_events(hour, channels, onsets_s, 0 * onsets_s)["stations"].tolist() == [3]


@pytest.mark.parametrize("width_s", [3, 5])
@pytest.mark.parametrize("after_s", [60, 600])
def test_a_spindle_is_no_part_of_a_small_event_that_has_ended(width_s, after_s):
    records = network(1000, 2, [(200, 150, VT | {"decay_s": 1})])
    envelope = 200 * np.exp(-np.abs(np.arange(-30, 30, 0.01)) / width_s)
    for at, samples in enumerate(records):
        add(samples, 170 + after_s, envelope * banded(np.random.default_rng(at), 6000, (1.5, 5)))
    first_s, second_s = seconds(seismic.detect(stream(records)))
    assert first_s == pytest.approx(200, abs=0.5) and -20 < second_s - (200 + after_s) < 0


@pytest.mark.parametrize("s_minus_p", [1.5, 3, 5])
def test_an_s_wave_is_no_second_event(s_minus_p):
    records = network(500, 3, [(200, 1500, VT | {"decay_s": 6})])
    for at, samples in enumerate(records):
        add(samples, 200 + s_minus_p + 0.5 * at, 4000 * quake(at, (2, 9), decay_s=5))
    assert seconds(seismic.detect(stream(records))) == pytest.approx([200], abs=0.3)


@pytest.mark.parametrize(("lead_peak", "onset_s"), [(150, 200), (8000, 197.5)])
def test_one_station_leads_the_rest_only_with_the_event_itself(lead_peak, onset_s):
    records = network(500, 6)
    for at, samples in enumerate(records):
        add(samples, 200 + 0.1 * at, 4000 * quake(at))
    add(records[0], 197.5, lead_peak * quake(9))
    assert seconds(seismic.detect(stream(records))) == pytest.approx([onset_s], abs=0.3)


@pytest.mark.parametrize("stations", [1, 2, 5])
def test_six_hours_of_swelling_noise_give_no_events(stations):
    rng, count = np.random.default_rng(2), 6 * 3600 * 50
    wander = np.interp(np.arange(count), np.arange(0, count, 50 * 180), rng.normal(size=120))
    swell = np.exp(0.5 * wander) * (1 + 4 * np.sin(np.arange(count) / count * 7) ** 2)
    records = [noise(6 * 3600, at, 50) * swell - 1500 * swell for at in range(stations)]
    assert len(seismic.detect(stream(records, 50)).events) <= 1


def geophone(force):
    return signal.lfilter(
        *signal.bilinear([1, 0], [1, 1.4 * 2 * np.pi, (2 * np.pi) ** 2], 100), force
    )


TIMES_S = np.arange(3000) / 100
FAULTS = {
    "spike": np.array([9000.0]),
    "small spike": np.array([400.0]),
    "doublet": np.array([5000.0, -5000, 2000]),
    "spike through a digitiser's filter": 8000 * np.sinc(0.8 * np.arange(-30, 30) + 0.3),
    "wide spike": 6000 * np.hanning(12),
    "step": np.full(10**6, 4000.0),
    "box": np.full(200, 4000.0),
    "square wave": 3000 * signal.square(2 * np.pi * TIMES_S[:1000]),
    "sine calibration": 3000 * np.sin(2 * np.pi * 5 * TIMES_S),
    "slow sine calibration": 3000 * np.sin(2 * np.pi * TIMES_S[:1000]),
    "mass lift and drop": 1e5 * geophone(TIMES_S < 10),
    "burst of static": 2000 * np.random.default_rng(0).normal(size=400),
    "second of static": 3000 * np.random.default_rng(0).uniform(-1, 1, 110),
    "weak sine calibration": 1000 * np.sin(2 * np.pi * TIMES_S[:1000]),
}


@pytest.mark.parametrize("stations", [1, 3])
@pytest.mark.parametrize("fault", FAULTS)
def test_what_the_instruments_do_all_at_once_is_no_event(fault, stations):
    records = network(700, stations, [(450, 500, VT)])
    for samples in records:
        add(samples, 200.13, FAULTS[fault])
    assert seconds(seismic.detect(stream(records))) == pytest.approx([450], abs=0.3)


@pytest.mark.parametrize("length_s", [0.05, 0.4, 3, 90])
@pytest.mark.parametrize("fill", ["gap", "zero", "held", "winston", "line"])
def test_a_dropout_at_every_station_is_no_event(fill, length_s):
    records = network(700, 3, [(450, 500, VT)])
    for samples in records:
        first, last = 20_007, 20_007 + round(100 * length_s)
        line = np.linspace(samples[first], samples[last], last - first)
        fills = {
            "gap": np.nan,
            "zero": 0,
            "held": samples[first],
            "winston": -(2**31),
            "line": line,
        }
        samples[first:last] = fills[fill]
    assert seconds(seismic.detect(stream(records))) == pytest.approx([450], abs=0.3)


def test_a_gap_in_an_event_or_at_one_station_loses_nothing():
    records = network(900, 3, [(200, 20_000, VT | {"decay_s": 8}), (600, 500, VT)])
    for samples in records:
        samples[20_600:20_900] = np.nan
    records[0][50_000:70_000] = np.nan
    found = seismic.detect(stream(records))
    assert seconds(found) == pytest.approx([200, 600.3], abs=0.3)
    assert found.events["stations"].tolist() == [3, 2]


@pytest.mark.parametrize("resumes_s", [300, 600])
@pytest.mark.parametrize("recorded_s", [3, 8])
def test_an_event_that_runs_into_a_gap_lasts_as_far_as_it_was_recorded(recorded_s, resumes_s):
    (samples,) = network(600, 1, [(200, 9000, VT)])
    samples[100 * (200 + recorded_s) : 100 * resumes_s] = np.nan
    events = seismic.detect(stream([samples])).events
    assert events["duration_s"].tolist() == pytest.approx([recorded_s], abs=0.6)
    assert events["frequency_index"].notna().tolist() == [recorded_s >= 4]


@pytest.mark.parametrize("change", [{"location": "00"}, {"channel": "EHZ"}, {"factor": 2}])
def test_a_station_that_changes_its_code_or_rate_within_the_hour_loses_nothing(change):
    events = [(time_s, 3000, HYBRID | {"seed": 1}) for time_s in (200, 500, 1100, 1400)]
    whole = stream(network(1600, 2, events))
    later = whole.slice(START + 700).copy()
    for one in later.decimate(**change) if "factor" in change else later:
        one.stats.update(change)
    found = seismic.detect(whole.slice(endtime=START + 699.99) + later)
    assert seconds(found) == pytest.approx([200, 500, 1100, 1400], abs=0.3)
    assert found.rsam.groupby("time").size().tolist() == [2] * 27
    assert found.events["family"].nunique() == 1 + ("channel" in change)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("at", [0, 20_011, 20_100])
def test_a_damaged_record_costs_only_its_own_seconds(tmp_path, caplog, at, pack):
    stream(network(900, 1, [(60, 900, VT), (800, 900, VT)])).write(
        file := tmp_path / "a", "MSEED", reclen=512
    )
    content = bytearray(file.read_bytes())
    content[at : at + 900] = np.random.default_rng(0).bytes(900)
    file.write_bytes(pack(content))
    found = seismic.detect(file)
    assert seconds(found) == pytest.approx([60, 800], abs=0.3)
    assert (found.spans["end"] - found.spans["start"]).sum().total_seconds() > 880
    assert "a: it is truncated or damaged" in caplog.text


def test_a_compressed_file_that_is_cut_short_is_read_as_far_as_it_goes(tmp_path, caplog):
    write_sds(tmp_path, stream(network(900, 1, [(60, 900, VT), (600, 900, VT), (880, 900, VT)])))
    (file,) = tmp_path.rglob("XX.*.0*")
    content = gzip.compress(file.read_bytes())
    (packed := tmp_path / f"{file.name}.gz").write_bytes(content[: len(content) * 9 // 10])
    assert seconds(seismic.detect(packed)) == pytest.approx([60, 600], abs=0.3)
    assert "gz: it is truncated or damaged" in caplog.text


@pytest.mark.parametrize("named", ["AA.S00..HHZ", "XX.S00..HHZ"])
def test_a_station_under_two_networks_codes_does_not_confirm_itself(tmp_path, named):
    """As when it is streamed twice, or when only its files were renamed."""
    records = network(900, 3, [(200, 900, VT)])
    add(records[0], 600, 900 * quake(7))
    traces = stream(records)
    write_sds(tmp_path, traces)
    traces[0].stats.network = "AA"
    traces[0].write(next(tmp_path.rglob("XX.S00..*")).with_name(f"{named}.D.2024.061"), "MSEED")
    found = seismic.detect(tmp_path)
    assert seconds(found) == pytest.approx([200], abs=0.3)
    assert found.events["stations"].tolist() == [found.rsam["channel"].nunique()] == [3]


@pytest.mark.parametrize("shape", [VT, LP])
def test_a_clipped_event_is_found_at_its_onset(shape):
    (samples,) = network(600, 1, [(200, 3e5, shape)])
    found = seismic.detect(stream([samples.clip(-3000, 6000)]))
    assert seconds(found) == pytest.approx([200], abs=0.6)
    assert found.events[["clipped", "frequency_type"]].to_numpy().tolist() == [[True, ""]]


def test_a_ringing_tone_is_an_event_and_no_calibration():
    samples = noise(600)
    add(samples, 200, 2000 * np.sin(2 * np.pi * 2 * TIMES_S) * np.exp(-TIMES_S / 2))
    assert seconds(seismic.detect(stream([samples]))) == pytest.approx([200], abs=0.3)


def test_noise_at_one_of_several_stations_is_no_event():
    records = network(1800, 5)
    for at in range(10):
        add(records[at % 5], 100 + 160 * at, 3000 * quake(at))
    assert len(seismic.detect(stream(records)).events) <= 1
    assert len(seismic.detect(stream(records), min_stations=1).events) == 10


def test_a_swarm_at_one_station_alone_is_named(caplog):
    records = network(1700, 3)
    for at in range(25):
        add(records[1], 100 + 60 * at, 3000 * quake(at))
    found = seismic.detect(stream(records))
    assert len(found.events) <= 1
    assert "S01 alone showed 25 more" in found.faults[0] and found.faults[0] in caplog.text


def test_a_small_events_index_is_not_that_of_the_noise():
    rng, events = np.random.default_rng(0), [(200, 8000, VT), (400, 250, VT | {"seed": 0})]
    (samples,) = network(600, 1, events)
    found = seismic.detect(stream([samples + 60 * banded(rng, len(samples), (1, 3))]))
    assert found.events["frequency_type"].tolist() == ["high", "high"]


def test_a_clear_events_index_is_that_of_features():
    record = stream(network(400, 1, [(200, 50_000, HYBRID)]))
    measured = seismic.features(record.slice(START + 190, START + 240), onset_s=10)
    index = seismic.detect(record).events["frequency_index"]
    assert index.tolist() == pytest.approx(measured["frequency_index"].tolist(), abs=0.1)


@pytest.mark.parametrize(
    ("units", "corner_hz", "in_si"), [("M/S", None, 1), ("M/S", 4.5, 1), ("M/S**2", None, 1)]
)
def test_amplitudes_are_in_ground_velocity_where_the_response_is_known(
    tmp_path, units, corner_hz, in_si
):
    velocity = 1e-9 * np.random.default_rng(0).normal(size=60_000)
    add(velocity, 200, 12e-6 * quake(0, (3, 6)))
    sensor = response(units, corner_hz or 1e-3, zeros=2)
    sensor.response_stages[0].stage_gain = sensor.instrument_sensitivity.value = 4e8
    ground = stream([velocity])[0]
    ground.data = velocity
    recorded = through(ground, sensor)
    sensor.recalculate_overall_sensitivity(10)
    stations = write_stations(tmp_path / "stations.xml", (recorded.id, {"response": sensor}))
    found = seismic.detect(recorded, stations=stations)
    assert found.events["amplitude"].tolist() == pytest.approx([12], rel=0.15)
    assert {*found.events["amplitude_unit"], *found.rsam["unit"]} == {"µm/s"}


@pytest.fixture(scope="module")
def across_midnight():
    times_s = [300, 900, 1799.8, 1815, 2500, 3000]
    events = [(time_s, 900, shape) for time_s, shape in zip(times_s, [VT, LP, VT] * 2, strict=True)]
    record = stream(network(3300, 3, events), start=START + 0.005)
    return record, seismic.detect(record)


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 329_000), max_size=5, unique=True), st.integers(0, 500))
def test_it_does_not_matter_how_the_data_is_cut(across_midnight, cuts, overlap):
    record, whole = across_midnight
    edges = [0, *sorted(cuts), 330_000]
    pieces = [
        record.slice(START + first / 100, START + (last + overlap) / 100, nearest_sample=False)
        for first, last in pairwise(edges)
    ]
    again = seismic.detect(pieces[::-1])
    assert len(whole.events) == 6
    pd.testing.assert_frame_equal(again.events, whole.events)
    pd.testing.assert_frame_equal(again.rsam, whole.rsam)


def test_day_files_and_a_shorter_run_give_the_same(across_midnight, tmp_path):
    record, whole = across_midnight
    pd.testing.assert_frame_equal(seismic.detect(write_sds(tmp_path, record)).events, whole.events)
    later = seismic.detect(record.slice(START + 1500))
    pd.testing.assert_frame_equal(later.events, whole.events[2:].reset_index(drop=True))


def test_compressed_day_files_give_the_same_under_their_volcanos_name(across_midnight, tmp_path):
    record, whole = across_midnight
    for file in find_files([archive := write_sds(tmp_path / "Ruapehu/SDS", record)]):
        file.write_bytes(gzip.compress(file.read_bytes(), 1))
        file.rename(f"{file}.gz")
    pd.testing.assert_frame_equal((found := seismic.detect(archive)).events, whole.events)
    assert found.name == "Ruapehu"


def test_input_with_nothing_to_use_says_why(tmp_path):
    (horizontal,) = stream([noise(60)])
    horizontal.stats.channel = "HHN"
    with pytest.raises(InputError, match=r"only XX.S00..HHN \(not vertical\)"):
        seismic.detect(horizontal)
    assert seismic.detect(horizontal, channels="HHN").events.empty
    (tmp_path / "day.mseed").write_text("not miniSEED")
    with pytest.raises(InputError, match=r"day\.mseed: it is not in a waveform format"):
        seismic.detect(tmp_path)
    with pytest.raises(InputError, match="No channel has moving ground"):
        seismic.detect(stream([np.zeros(6000)]))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(st.integers(1, 3000), st.sampled_from([0, 1, 50, 1e9]), st.floats(-1e9, 1e9)),
        min_size=1,
        max_size=8,
    ),
    st.sampled_from([10, 31.25, 100]),
)
def test_any_samples_give_finite_measurements_or_a_message(stretches, rate_hz):
    rng = np.random.default_rng(0)
    samples = np.concatenate([at + size * rng.uniform(-1, 1, n) for n, size, at in stretches])
    try:
        found = seismic.detect(Stream([*stream([samples, samples[::-1]], rate_hz)]))
    except InputError:
        return
    assert np.isfinite(found.events[["duration_s", "amplitude"]]).all(axis=None)
    assert found.events["event"].is_unique


@pytest.mark.parametrize(
    ("name", "waveforms", "centre", "covered"),
    [
        ("redoubt-2009", "waveforms", (60.4852, -152.7438), 27),
        ("st-helens-2004", "continuous.mseed", (46.2, -122.19), 13),
    ],
)
def test_every_catalogued_event_of_a_real_swarm_is_found(
    real_data, name, waveforms, centre, covered
):
    folder = real_data / "seismic" / name
    found = seismic.detect(folder / waveforms)
    times = seismic.catalogue(folder / "catalogue.csv", centre)["time"]
    times = times[times.between(found.spans["start"].min(), found.spans["end"].max())]
    apart_s = np.abs(epoch_seconds(times)[:, None] - epoch_seconds(found.events["time"]))
    assert (apart_s.min(axis=1) < 2).sum() == covered


def test_real_tremor_gives_no_train_of_events(real_data):
    files = sorted((real_data / "seismic/etna-2019").glob("*tremor.mseed"))
    assert len(files) == 2
    assert len(seismic.detect(files).events) <= 1
