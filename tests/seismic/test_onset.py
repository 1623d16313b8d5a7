import numpy as np
import pytest
from obspy.signal.trigger import aic_simple

from tests.seismic.detection.records import add, noise, quake, stream
from tests.seismic.signals import PAPER, START, event_trace
from volclass.seismic import onset
from volclass.seismic.event_files import EventReader


@pytest.mark.parametrize("seed", range(5))
def test_on_noise_the_change_point_is_obspys(seed):
    samples = np.random.default_rng(seed).normal(size=125) * np.where(np.arange(125) < 70, 1, 30)
    assert onset._change_point(samples, 0) == aic_simple(samples).argmin() + 1


def test_on_a_clean_trace_the_floor_keeps_the_pick_off_the_filters_precursor(monkeypatch):
    def error_s():
        cuts = [EventReader(PAPER).cut(event_trace(noise=0, seed=seed))[0] for seed in range(5)]
        return np.mean([abs(cut.onset_s - START.timestamp - 5) for cut in cuts])

    assert error_s() < 0.15
    monkeypatch.setattr(onset, "_change_point", lambda trace, _: aic_simple(trace).argmin() + 1)
    assert error_s() > 0.25


@pytest.mark.parametrize("coda", [600, 2000])
@pytest.mark.parametrize("seed", range(3))
def test_the_coda_in_which_a_file_begins_is_not_its_event(coda, seed):
    samples = noise(40, seed)
    add(samples, 0, coda * quake(seed + 10, decay_s=7)[300:])
    add(samples, 10, 1200 * quake(seed + 20))
    (cut,) = EventReader(PAPER).cut(stream([samples], start=START))
    assert cut.onset_s - START.timestamp == pytest.approx(10, abs=0.5)
