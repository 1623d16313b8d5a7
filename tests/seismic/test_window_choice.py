import numpy as np

from tests.seismic.signals import encoded, event_trace, measured, trace
from volclass.seismic.event_files import suggest_window
from volclass.seismic.settings import WindowSettings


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


def test_long_events_get_a_long_window_and_long_periods_only_from_broadband_sensors(tmp_path):
    broadband = suggest_window(
        written(tmp_path, [spindle(20, "X.A..BHZ"), spindle(100, "X.B..HHZ")])
    )
    mixed = suggest_window(written(tmp_path, [spindle(20, "X.A..BHZ"), spindle(100, "X.B..EHZ")]))
    assert 60 <= broadband.length_s <= 120
    assert broadband.band_hz[0] < 0.15
    assert mixed.band_hz == (1, 8)


def test_short_files_get_a_window_that_they_can_fill(tmp_path):
    files = written(tmp_path, [event_trace(onset_s=1, length_s=6)] * 2)
    assert np.isfinite(measured(files[0], suggest_window(files))).all()
