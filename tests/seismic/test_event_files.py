import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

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
    trace,
)
from volclass.core.errors import InputError
from volclass.seismic.event_files import MAX_EVENT_BYTES, EventReader, suggest_window
from volclass.seismic.faults import Reason
from volclass.seismic.features import FEATURE_NAMES, WINDOW_NAMES
from volclass.seismic.settings import WindowSettings


def features(*traces, onset_s=None, window=PAPER):
    return measured(encoded(*traces), window, onset_s=onset_s)


@pytest.mark.parametrize("centre_hz", [VT, HYBRID, LP])
def test_one_signal_gets_one_index_at_any_rate_and_gain(centre_hz):
    recordings = [(50, 3e3), (100, 1e4), (200, 1e6), (250, 4e7), (99.99999, 1e4), (75.19, 1e4)]
    rows = pd.DataFrame(
        [features(event_trace(rate, gain=gain, centre_hz=centre_hz)) for rate, gain in recordings]
    )
    assert np.ptp(rows["frequency_index"]) < 0.02
    assert np.ptp(rows["centroid_hz"]) < 0.02 * centre_hz
    assert np.ptp(rows["duration_s"]) < 0.2


@given(st.integers(0, 1000), st.sampled_from([VT, HYBRID, LP]), st.floats(1, 8))
def test_thirty_seconds_of_noise_before_it_change_nothing(seed, centre_hz, onset_s):
    event = {"seed": seed, "centre_hz": centre_hz}
    short = features(event_trace(onset_s=onset_s, **event))
    long = features(event_trace(onset_s=onset_s + 30, length_s=70, **event))
    assert long["frequency_index"] == pytest.approx(short["frequency_index"], abs=0.02)
    assert long["duration_s"] == pytest.approx(short["duration_s"], abs=0.3)


@given(st.floats(-12, 9))
def test_no_feature_depends_on_the_gain(exponent):
    motion = ground(np.arange(3000) / 100, 4)
    scaled = features(trace(motion * 10**exponent))
    np.testing.assert_allclose(scaled, features(trace(motion)), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(("centre_hz", "tolerance_s"), [(VT, 0.1), (LP, 0.25)])
@pytest.mark.parametrize("onset_s", [0.7, 12.3, 31])
def test_the_onset_is_picked(centre_hz, tolerance_s, onset_s):
    (cut,) = EventReader(PAPER).cut(encoded(event_trace(100, onset_s, 60, centre_hz=centre_hz)))
    assert cut.onset_s - START.timestamp == pytest.approx(onset_s, abs=tolerance_s)
    assert cut.onset_s - cut.start_s == pytest.approx(0.5, abs=0.01)


def test_white_noise_has_an_index_of_nearly_zero():
    # The filter takes a few per cent off each band, at its outer edge.
    noises = np.random.default_rng(0).normal(size=(30, 3000))
    indices = [features(trace(noise), onset_s=5)["frequency_index"] for noise in noises]
    assert np.mean(indices) == pytest.approx(0, abs=0.03)


def test_a_pure_tone_is_measured_and_not_taken_for_clipping():
    tone = np.round(1000 * np.sin(2 * np.pi * 10 * np.arange(2000) / 100)).astype(np.int32)
    row = features(trace(tone))
    assert row["peak_hz"] == pytest.approx(10, abs=0.15)
    assert row["frequency_index"] > 1
    assert np.isfinite(row).all()


def test_a_signal_without_noise_is_not_taken_for_a_gap():
    after_s = (np.arange(4000) / 100 - 5).clip(0)
    ringing = np.round(500 * np.exp(-after_s) * np.sin(2 * np.pi * 2 * after_s)).astype(np.int32)
    row = features(trace(ringing))
    assert row["peak_hz"] == pytest.approx(2, abs=0.15)
    assert np.isfinite(row).all()


def test_a_short_file_is_measured_at_its_own_length():
    (cut,) = EventReader(PAPER).cut(encoded(event_trace(onset_s=1, length_s=15)))
    assert len(cut.samples) == 15 * 50


def test_the_vertical_is_chosen_and_stations_are_averaged_less_their_terms():
    east = event_trace(channel="XX.AAA..HHE", centre_hz=LP)
    here, there = event_trace(), event_trace(channel="XX.BBB.11.EHZ", centre_hz=HYBRID)
    terms = pd.DataFrame(0.3, ["XX.BBB.11.EHZ"], FEATURE_NAMES)
    both = measured(encoded(east, here, there), terms=terms)
    alone = (features(here) + features(there) - 0.3) / 2
    np.testing.assert_allclose(both[alone.index], alone, atol=1e-9)


def test_sac_gives_what_miniseed_gives():
    from_sac = measured(encoded(event_trace(), format="SAC"), PAPER)
    np.testing.assert_allclose(from_sac, features(event_trace()), rtol=1e-3, atol=1e-3)


def test_a_low_band_has_every_feature_but_the_index():
    window = WindowSettings(before_s=3, length_s=120, band_hz=(0.0625, 8), rate_hz=20)
    row = features(event_trace(20, 20, 120, centre_hz=LP), window=window)
    assert list(row.index[row.isna()]) == ["frequency_index"]


def changed(change):
    spoilt = event_trace()
    change(spoilt.data)
    return [spoilt]


@pytest.mark.parametrize(
    ("traces", "message"),
    [
        ([event_trace(40)], "rate too low: .* 40 Hz, so it records only up to 16 Hz"),
        ([event_trace().slice(endtime=START + 12), event_trace().slice(START + 13)], "gap"),
        ([event_trace().slice(endtime=START + 5.2), event_trace().slice(START + 6)], "gap"),
        (changed(lambda data: data[1200:1400].fill(0)), "gap"),
        (changed(lambda data: data.clip(-4000, 5000, out=data)), "clipped"),
        (changed(lambda data: data.fill(7)), "flat"),
        (changed(lambda data: data[900:901].fill(2**28)), "spike"),
        ([event_trace(onset_s=1, length_s=3)], "too short"),
        ([event_trace(channel="XX.AAA..HNZ")], "no vertical velocity channel"),
        ([event_trace(), event_trace(start=START + 86400)], "Continuous data needs a catalogue"),
    ],
)
def test_unusable_recordings_are_refused_with_the_reason(traces, message):
    with pytest.raises(InputError, match=message):
        features(*traces)


def test_a_gap_away_from_the_event_does_no_harm():
    whole = event_trace(onset_s=25, length_s=60)
    broken = features(whole.slice(endtime=START + 4), whole.slice(START + 9))
    in_window = list(WINDOW_NAMES)
    np.testing.assert_allclose(broken[in_window], features(whole)[in_window], rtol=0.01, atol=0.01)
    np.testing.assert_allclose(broken, features(whole), rtol=0.01, atol=0.1)


@pytest.mark.parametrize(
    "content", [b"", b"event,time\n" * 99, bytes(MAX_EVENT_BYTES + 1)], ids=len
)
def test_other_bytes_are_refused(content):
    with pytest.raises(InputError):
        measured(content, PAPER)


@given(st.integers(0, 3000), st.binary(min_size=1, max_size=8))
def test_a_damaged_file_gives_features_or_a_message(at, junk):
    content = bytearray(encoded(event_trace()))
    content[at : at + len(junk)] = junk
    try:
        assert np.isfinite(measured(bytes(content))).all()
    except InputError as error:
        assert str(error)


def written(folder, traces):
    for number, one in enumerate(traces):
        (folder / f"{number}.mseed").write_bytes(encoded(one))
    (folder / "broken.mseed").write_bytes(b"not a waveform")
    return sorted(folder.iterdir())


def spindle(rate_hz, channel):
    times_s = np.arange(120 * rate_hz) / rate_hz
    envelope = 0.02 + np.exp(-(((times_s - 50) / 20) ** 2))
    return trace(envelope * np.random.default_rng(0).normal(size=len(times_s)), rate_hz, channel)


def test_ordinary_events_get_the_papers_window(tmp_path):
    files = written(tmp_path, [event_trace(rate, 30, 120) for rate in (50, 100, 200)])
    assert suggest_window(files) == WindowSettings()


def test_the_slowest_channel_sets_the_band_for_all(tmp_path):
    window = suggest_window(written(tmp_path, [event_trace(40), event_trace(100)]))
    assert (window.band_hz, window.rate_hz, window.length_s) == ((1, 16), 40, 20)


def test_long_events_get_the_same_window(tmp_path):
    files = written(tmp_path, [spindle(50, "X.A..BHZ"), spindle(100, "X.B..HHZ")])
    assert suggest_window(files) == WindowSettings()


def test_short_files_get_a_window_that_they_can_fill(tmp_path):
    files = written(tmp_path, [event_trace(onset_s=1, length_s=6)] * 2)
    assert np.isfinite(measured(files[0], suggest_window(files))).all()


@given(
    st.floats(4.1, 45),
    st.floats(-3, 45),
    st.sampled_from([50, 75.19, 100]),
    st.sampled_from([0.01, 0.3, 5]),
)
def test_a_whole_file_of_any_length_is_measured_wherever_its_event_lies(
    length_s, onset_s, rate_hz, noise
):
    assert np.isfinite(measured(event_trace(rate_hz, onset_s, length_s, noise=noise))).all()


def test_of_chillans_six_files_only_the_noise_is_no_event(real_data):
    reader, refused = EventReader(PAPER, refuses=[Reason.NO_EVENT]), []
    for file in (real_data / "seismic/chillan").glob("*.mseed"):
        try:
            reader.cut(file)
        except InputError:
            refused.append(file.stem)
    assert refused == ["NO"]
