"""The whole event, and what must not give its label away."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from obspy import Stream
from scipy.signal import resample

from tests.seismic.signals import PAPER, START, measured, trace
from volclass.learn.boosting import fit_trees
from volclass.learn.settings import XGBoostSettings
from volclass.seismic.envelopes import measure_envelopes
from volclass.seismic.event_files import EventReader
from volclass.seismic.faults import Reason
from volclass.seismic.features import NETWORK_NAMES
from volclass.seismic.filters import running_mean
from volclass.seismic.inventory import Inventory
from volclass.seismic.model_input import SeismicPreprocessor
from volclass.seismic.recordings import Recording
from volclass.seismic.scales import SCALE_NAMES
from volclass.seismic.station_terms import fit_network, measure_by_channel

ONSET_S = 30
TIMES_S = np.arange(280 * 40) / 40 - ONSET_S


def motion(envelope, seed=0, band_hz=(1, 18)):
    """280 s at 40 Hz: noise, and an event in one band whose amplitude is a function of time."""
    noise, event = np.random.default_rng(seed).normal(size=(2, len(TIMES_S)))
    hz = np.fft.rfftfreq(len(event), 1 / 40)
    event = np.fft.irfft(np.fft.rfft(event) * (hz > band_hz[0]) * (hz < band_hz[1]))
    return noise + event / event.std() * envelope(TIMES_S.clip(0)) * (TIMES_S > 0)


def recorded(samples, from_s=-10, to_s=150, rate_hz=100, channel="XX.AAA..HHZ"):
    resampled = resample(samples, 280 * rate_hz)
    part = resampled[(ONSET_S + from_s) * rate_hz : (ONSET_S + to_s) * rate_hz]
    return trace(part, rate_hz, channel, START + from_s)


def quake(after_s):
    return 60 * np.exp(-after_s / 1.5)


def rockfall(after_s):
    return 30 * np.sin(np.pi * (after_s / 110).clip(0, 1)) ** 2


@pytest.mark.parametrize("count", [1, 2, 3, 7, 8, 50, 60])
def test_a_running_mean_keeps_to_its_row_and_is_exact_after_a_loud_peak(count):
    rows = np.random.default_rng(0).random((3, 60))
    rows[:, 0] = 1e20
    expected = [np.convolve(row, np.ones(count), "valid") / count for row in rows]
    assert running_mean(rows, count) == pytest.approx(np.array(expected), rel=1e-12)


@given(st.floats(0.7, 16), st.sampled_from([50, 75.19, 100]))
def test_the_bands_share_out_a_tones_mean_square(tone_hz, rate_hz):
    tone = 3 * np.sin(2 * np.pi * tone_hz * np.arange(4000) / rate_hz)
    power = measure_envelopes(Recording("", 0, rate_hz, tone), 0, 4000, PAPER).power
    assert power[:, 20:-20].sum(axis=0) == pytest.approx(4.5, rel=0.03)


@pytest.mark.parametrize("length_s", [5, 30, 110])
def test_a_steady_burst_has_the_times_of_a_boxcar(length_s):
    row = measured(recorded(motion(lambda after_s: 30 * (after_s < length_s))))
    # The outline begins with the half second that is centred half a second before the onset.
    seconds = 10 ** row[["whole_core_time_to_50", "whole_core_duration"]] - 0.5 - [0.75, 0]
    assert list(seconds) == pytest.approx([length_s / 2, 0.9 * length_s], rel=0.1, abs=0.8)


def test_a_slow_rockfall_is_picked_where_it_begins_and_is_an_event():
    (cut,) = EventReader(PAPER, refuses=[Reason.NO_EVENT]).cut(recorded(motion(rockfall), -25))
    assert 0 < cut.onset_s - START.timestamp < 12


def test_only_the_window_ends_where_an_lps_rockfall_begins():
    lp = motion(lambda after_s: 40 * np.exp(-after_s / 3), band_hz=(1, 2.5))
    fall = motion(lambda after_s: 15 * (abs(after_s - 35) < 22), 1, (4, 15))
    alone, both = measured(recorded(lp)), measured(recorded(lp + fall))
    assert both["frequency_index"] == pytest.approx(alone["frequency_index"], abs=0.25)
    assert 10 ** both["whole_core_duration"] > 40 > 12 > 10 ** alone["whole_core_duration"]
    assert both["stage_4_pitch"] > both["stage_1_pitch"] + 3


@pytest.mark.parametrize(("envelope", "shortest_s"), [(quake, 15), (rockfall, 115)])
def test_a_longer_file_or_another_rate_says_the_same(envelope, shortest_s):
    samples, names = motion(envelope), list(SCALE_NAMES)
    short = measured(recorded(samples, -12, shortest_s, 50))[names]
    for from_s, to_s, rate_hz in [(-12, 240, 50), (-30, 130, 75), (-15, shortest_s, 200)]:
        other = measured(recorded(samples, from_s, to_s, rate_hz))[names]
        assert abs(other - short).mean() < 0.02


def test_a_file_of_five_seconds_is_measured():
    assert np.isfinite(measured(recorded(motion(quake), -1, 4))).all()


def three_components(samples, gain=1, **recording):
    codes = recording.pop("channel", "XX.AAA..HHZ")[:-1]
    gains = {"Z": 1, "N": gain, "E": gain}
    return [recorded(g * samples, channel=codes + axis, **recording) for axis, g in gains.items()]


def test_horizontals_are_given_as_a_ratio_of_power():
    row = measured(Stream(three_components(motion(quake), gain=10)))
    assert list(row.filter(like="horizontal")) == pytest.approx([2] * 4, abs=0.05)


def fitted(events, labels):
    windows = {str(at): EventReader(PAPER).cut(Stream(one)) for at, one in enumerate(events)}
    labels = pd.Series(labels, list(windows))
    features, terms, usual = fit_network(measure_by_channel(windows, PAPER), labels)
    return features, SeismicPreprocessor(PAPER, Inventory(), terms, usual=usual)


def test_the_spread_of_amplitudes_leaves_out_each_stations_gain():
    def event(seed, ratio):
        there = recorded(50 * ratio * motion(quake, seed), to_s=20, channel="XX.BBB..HHZ")
        return [recorded(motion(quake, seed), to_s=20), there]

    features, trained = fitted([event(seed, 1) for seed in range(6)], ["VT"] * 6)
    assert features["station_spread_amplitude"].max() < 0.01
    new, lone = event(9, 10), event(9, 1)[:1]
    rows = trained.features_of([trained.read(Stream(one)) for one in (new, lone)])
    spread = pd.DataFrame(rows, columns=trained.feature_names)["station_spread_amplitude"]
    # Energies differ by two in log10, and the standard deviation of [0, 2] is the root of two.
    assert list(spread) == pytest.approx([2**0.5, trained.usual[spread.name]], abs=0.01)


RECORDINGS = {
    "length": lambda x, label: [recorded(x, -10 - 15 * label, 20 + 200 * label)],
    "rate": lambda x, label: [recorded(x, to_s=30, rate_hz=[50, 200][label])],
    "stations": lambda x, label: [
        one
        for station in "ABC"[: 1 + 2 * label]
        for one in three_components(x, to_s=30, channel=f"XX.{station}..HHZ")[: 1 + 2 * label]
    ],
}


@pytest.mark.parametrize("clue", RECORDINGS)
def test_how_an_event_was_recorded_does_not_give_its_label_away(clue):
    rng, labels = np.random.default_rng(0), np.arange(100) % 2
    sources = [(rng.uniform(10, 200), rng.uniform(1, 3)) for _ in labels]
    events = [
        RECORDINGS[clue](motion(lambda t, a=size, d=decay_s: a * np.exp(-t / d), seed), label)
        for seed, ((size, decay_s), label) in enumerate(zip(sources, labels, strict=True))
    ]
    features, _ = fitted(events, labels)
    assert features[list(NETWORK_NAMES)].isna().all(axis=None)
    rows, right = features.dropna(axis=1).to_numpy(), 0
    for test in (np.arange(100) < 50, np.arange(100) >= 50):
        settings = XGBoostSettings(trees=30)
        trees = fit_trees(rows[~test], np.eye(2)[labels[~test]], np.ones(50), settings, 0)
        right += sum(trees.logits(rows[test]).argmax(axis=1) == labels[test])
    # Guessing gets over 63 right once in 300 tries.
    assert right <= 63


def test_a_network_sees_the_clearest_station_whatever_its_rate_or_name():
    clear, weaker = motion(quake), motion(lambda after_s: quake(after_s) / 2, 1)
    preprocessor = SeismicPreprocessor(PAPER, Inventory())
    slow, fast = recorded(clear, rate_hz=50, channel="XX.ZZZ..BHZ"), recorded(weaker, rate_hz=200)
    both, alone = (preprocessor.read(Stream(traces)) for traces in ([fast, slow], [slow]))
    assert len(both) == 2
    np.testing.assert_array_equal(preprocessor.image(both, 64), preprocessor.image(alone, 64))
