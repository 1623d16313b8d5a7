"""Filtering, clipping, quiet stations, and files that are not one event."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import resample_poly

from tests.seismic.signals import (
    HYBRID,
    LP,
    PAPER,
    START,
    VT,
    encoded,
    event_trace,
    ground,
    measured,
    noise_trace,
    trace,
)
from volclass.api import seismic
from volclass.core.errors import InputError
from volclass.seismic.archive import Archive
from volclass.seismic.catalogue_windows import cut_events
from volclass.seismic.catalogues.reading import read_catalogue
from volclass.seismic.event_files import EventReader, UsualStations
from volclass.seismic.faults import Reason
from volclass.seismic.inventory import Inventory
from volclass.seismic.seismicity import subset_events
from volclass.seismic.settings import StationSettings, SubsetSettings, WindowSettings
from volclass.seismic.stations import read_stations
from volclass.seismic.windows import TAPERED_SHARE

STRICT = EventReader(PAPER, refuses=[Reason.NO_EVENT])
SEEDS, CENTRES = st.integers(0, 1000), st.sampled_from([VT, HYBRID, LP])
LIMITS = {
    "noise": lambda x, rng: x[::2].clip(-1, 1) + rng.normal(0, 0.01, len(x) // 2),
    "decimated": lambda x, rng: resample_poly(x.clip(-1, 1), 1, 2),
    "one side": lambda x, rng: x[::2].clip(None, 1) + rng.normal(0, 0.002, len(x) // 2),
    "gradual": lambda x, rng: np.tanh(2 * x[::2]),
}


@pytest.mark.parametrize("limit", LIMITS)
@pytest.mark.parametrize("centre_hz", [HYBRID, LP])
@pytest.mark.parametrize("seed", range(3))
def test_a_blurred_limit_is_clipping(limit, centre_hz, seed):
    motion = ground(np.arange(6000) / 200, 5, centre_hz, seed)
    limited = LIMITS[limit](4 * motion / np.abs(motion).max(), np.random.default_rng(seed))
    with pytest.raises(InputError, match="clipped"):
        measured(encoded(trace(limited)), onset_s=5)


@given(SEEDS, CENTRES, st.sampled_from([50, 100, 250]), st.floats(0, 50))
def test_a_whole_event_on_any_swell_is_neither_clipped_nor_noise(seed, centre_hz, rate_hz, swell):
    times_s = np.arange(30 * rate_hz) / rate_hz
    motion = ground(times_s, 5, centre_hz, seed) + swell * np.sin(times_s + seed)
    assert STRICT.cut(encoded(trace(motion, rate_hz)))[0].snr > 100


@given(st.floats(1, 19), st.floats(0, 6))
def test_no_tone_is_clipped(tone_hz, phase):
    tone = np.sin(2 * np.pi * round(tone_hz, 1) * np.arange(2000) / 100 + phase)
    tone += np.random.default_rng(0).normal(0, 0.003, 2000)
    assert measured(encoded(trace(tone)))["peak_hz"] == pytest.approx(tone_hz, abs=0.2)


@pytest.mark.parametrize(("harmonic", "share", "phase"), [(2, 0.3, np.pi / 2), (3, 0.15, 0)])
def test_harmonic_tremor_is_clipped_only_if_it_meets_a_limit(harmonic, share, phase):
    turns = 2 * np.pi * 1.5 * np.arange(4000) / 100
    tremor = np.sin(turns) + share * np.sin(harmonic * turns + phase)
    noise = np.random.default_rng(0).normal(0, 0.005, 4000)
    assert measured(trace(tremor + noise), onset_s=5)["peak_hz"] == pytest.approx(1.5, abs=0.1)
    with pytest.raises(InputError, match="clipped"):
        measured(trace(tremor.clip(-0.5, 0.5) + noise), onset_s=5)


@pytest.mark.parametrize("centre_hz", [HYBRID, LP])
def test_integers_that_overflow_are_clipped(centre_hz):
    event = event_trace(centre_hz=centre_hz)
    with pytest.raises(InputError, match="clipped"):
        measured(trace((event.data * 1e5 / np.abs(event.data).max()).astype(int).astype(np.int16)))


@pytest.mark.parametrize("slope", [-2, -1, 0, 1])
def test_steady_noise_of_any_colour_is_seldom_an_event(slope):
    """A threshold lets some noise through by chance, so this is a rate and no property."""
    reasons = []
    for seed in range(200):
        try:
            STRICT.cut(encoded(noise_trace(seed=seed, slope=slope)))
        except InputError as error:
            reasons.append(str(error).partition(":")[0])
    # The reddest noise is so smooth in whole counts that a few records look clipped.
    assert len(reasons) >= 0.98 * 200 and reasons.count("no event") >= 0.9 * 200


@given(SEEDS, st.floats(-1, 1))
def test_noise_is_measured_if_an_onset_is_given_or_nothing_is_refused(seed, slope):
    noise = encoded(noise_trace(seed=seed, slope=slope))
    assert np.isfinite(measured(noise, refuses=STRICT.refuses, onset_s=5)).all()
    assert np.isfinite(measured(noise)).all()


GLITCHES = {
    "spike": lambda data: np.add.at(data, 2000, 2000),
    "two spikes": lambda data: np.add.at(data, [1500, 1501, 2200], [2000, -1500, 3000]),
    "step": lambda data: np.add.at(data, slice(2000, None), 2500),
    "leading zeros": lambda data: data[:1000].fill(0),
}


@pytest.mark.parametrize("glitch", GLITCHES)
@pytest.mark.parametrize("swell", [0, 1000])
def test_a_glitch_is_no_event_and_hides_none(glitch, swell):
    passed = 0
    for seed in range(20):
        noise = noise_trace(seed=seed)
        noise.data += (swell * np.sin(noise.times())).astype(np.int32)
        event = trace(noise.data + event_trace(onset_s=15, gain=1000, seed=seed).data)
        for spoilt in (noise, event):
            GLITCHES[glitch](spoilt.data)
        with suppress(InputError):
            passed += len(STRICT.cut(noise))
        assert STRICT.cut(event)
    # Steady noise itself passes now and then.
    assert passed <= 1


@given(SEEDS, CENTRES, st.sampled_from([None, 5]))
def test_stations_that_recorded_only_noise_change_nothing(seed, centre_hz, onset_s):
    event = event_trace(channel="XX.MMM..HHZ", seed=seed, centre_hz=centre_hz, noise=0.1)
    quiet = [noise_trace(200, channel=f"XX.{name}..HHZ", seed=seed) for name in ("AAA", "ZZZ")]
    (cut,) = EventReader(PAPER, onset_s=onset_s).cut(encoded(*quiet, event))
    assert cut.channel == event.id


def test_tremor_that_fills_its_window_shows_against_the_noise_before_it():
    tremor = noise_trace(length_s=60, seed=1)
    tremor.data[1000:] *= 8
    (cut,) = STRICT.cut(encoded(tremor, noise_trace(length_s=60, channel="XX.BBB..HHZ")))
    assert cut.channel == tremor.id


def test_a_noisier_station_counts_for_less():
    clear, noisy = (
        event_trace(),
        event_trace(channel="XX.BBB..HHZ", centre_hz=LP, noise=0.25, seed=2),
    )
    first, second, both = (
        measured(encoded(*traces))["frequency_index"]
        for traces in ([clear], [noisy], [clear, noisy])
    )
    assert 0.05 < (first - both) / (first - second) < 0.45


def test_a_disturbance_at_another_time_has_no_say():
    later = event_trace(onset_s=60, length_s=90, channel="XX.BBB..HHZ", centre_hz=LP, noise=0.1)
    (cut,) = STRICT.cut(encoded(event_trace(length_s=90), later))
    assert cut.channel == "XX.AAA..HHZ"


@pytest.mark.parametrize("other_s", [6, 46])
def test_in_a_swarm_all_stations_measure_one_event(other_s, tmp_path, caplog):
    traces = [event_trace(onset_s=20, length_s=60, channel=f"XX.{c}..HHZ") for c in "ABC"]
    traces[2].data += 3 * event_trace(onset_s=other_s, length_s=60, centre_hz=LP, noise=0).data
    (file := tmp_path / "swarm.mseed").write_bytes(encoded(*traces))
    assert STRICT.cut(encoded(traces[2]))[0].onset_s - START.timestamp == pytest.approx(
        other_s, 0.1
    )
    onsets_s = [cut.onset_s - START.timestamp for cut in STRICT.cut(file)]
    assert onsets_s == pytest.approx([20, 20, 20], abs=0.5)
    seismic.features(file)
    assert "more than one event: 1" in caplog.text


def test_a_larger_event_in_a_files_last_seconds_is_passed_over():
    recording = event_trace(onset_s=10, length_s=60)
    recording.data += 5 * event_trace(onset_s=58, length_s=60, centre_hz=LP, noise=0).data
    (cut,) = STRICT.cut(encoded(recording))
    assert cut.onset_s - START.timestamp == pytest.approx(10, abs=0.5)


@pytest.mark.parametrize(
    ("loud", "quiet", "measured_at"),
    [("ABCDX", "", "AB"), ("BCDX", "A", "BC"), ("DX", "AB", "D"), ("X", "AB", "X")],
)
def test_a_file_is_measured_at_the_stations_that_a_model_knows_best(loud, quiet, measured_at):
    traces = [event_trace(channel=f"XX.{code}..HHZ") for code in loud]
    traces += [noise_trace(channel=f"XX.{code}..HHZ") for code in quiet]
    reader = replace(STRICT, stations=UsualStations(2, {"A": 90, "B": 80, "C": 20, "D": 10}))
    assert sorted(cut.channel[3] for cut in reader.cut(encoded(*traces))) == [*measured_at]


@pytest.mark.parametrize("own_s", [5, 15])
def test_a_nearer_or_farther_station_keeps_its_onset(own_s):
    onsets_s = {"XX.A..HHZ": 10, "XX.B..HHZ": 10.5, "XX.C..HHZ": own_s}
    cuts = STRICT.cut(encoded(*(event_trace(onset_s=s, channel=c) for c, s in onsets_s.items())))
    found = {cut.channel: cut.onset_s - START.timestamp for cut in cuts}
    assert found == pytest.approx(onsets_s, abs=0.2)


@pytest.mark.parametrize("onset_s", [None, 5])
def test_noise_does_not_stand_in_for_a_faulty_station(onset_s):
    (clipped := event_trace()).data.clip(-4000, 4000, out=clipped.data)
    gappy = event_trace().slice(endtime=START + 7), event_trace().slice(START + 9)
    for reason, traces in {"clipped": [clipped], "gap": gappy}.items():
        with pytest.raises(InputError, match=reason):
            measured(encoded(*traces, noise_trace(channel="XX.BBB..HHZ")), onset_s=onset_s)


@pytest.mark.parametrize("dead", ["XX.AAA.00.HHZ", "AA.AAA.10.HHZ", "XX.AAA.20.HHZ"])
def test_a_dead_sensor_does_not_hide_a_live_one_at_its_station(dead):
    live = event_trace(channel="XX.AAA.10.HHZ")
    (cut,) = STRICT.cut(encoded(noise_trace(channel=dead), live))
    assert cut.channel == live.id


@pytest.mark.parametrize("minutes", [10, 60])
def test_continuous_data_is_not_one_event(tmp_path, minutes):
    event = event_trace(length_s=60)
    (file := tmp_path / "hour").write_bytes(encoded(trace(np.tile(event.data, minutes))))
    with pytest.raises(InputError, match=f"{minutes} minutes, .* needs a catalogue"):
        seismic.features([file])
    index = seismic.features([file], onset_s=65)["frequency_index"][0]
    assert index == pytest.approx(measured(encoded(event))["frequency_index"], abs=0.01)


def test_redoubts_flat_topped_traces_are_clipped(real_data):
    folder, subset = real_data / "seismic/redoubt-2009", SubsetSettings(centre=(60.4852, -152.7438))
    events = subset_events(read_catalogue(folder / "catalogue.csv"), subset)
    stations, archive = read_stations(folder / "stations.xml"), Archive(folder / "waveforms")
    cuts = cut_events(events, Inventory(stations), archive, subset.centre, StationSettings(), PAPER)
    clipped = [
        cut.event[-2:]
        for cut in cuts
        for arrival, result in cut.attempts
        if ".REF." in arrival.channel and getattr(result, "reason", "") == "clipped"
    ]
    assert clipped == ["22", "25", "33"]
    # The catalogue has event 25 begin 2.5 s after it.
    (overlapped,) = [cut for cut in cuts if cut.event.endswith("35100524")]
    assert overlapped.why_left_out(StationSettings())[0] == "overlapped"


@pytest.mark.parametrize("rate_hz", [100, 200, 250])
@pytest.mark.parametrize("centre_hz", [VT, LP])
def test_windows_agree_with_a_plain_obspy_chain(rate_hz, centre_hz):
    recording = event_trace(rate_hz, onset_s=15.5, length_s=50, centre_hz=centre_hz)
    (cut,) = EventReader(WindowSettings(), onset_s=15.5).cut(encoded(recording))
    recording.detrend().taper(0.05).filter("bandpass", freqmin=1, freqmax=25, zerophase=True)
    recording.resample(50, window=None).trim(START + 15, START + 34.98).taper(TAPERED_SHARE)
    assert np.std(cut.samples - recording.data) < 0.01 * np.std(recording.data)
