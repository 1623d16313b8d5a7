"""Swarms: P is told from S, and an event from the next one."""

import numpy as np
import pandas as pd
import pytest

from tests.seismic.signals import LP, PAPER, START, VT, encoded, ground, measured, trace
from volclass.core.errors import InputError
from volclass.seismic.archive import Archive
from volclass.seismic.catalogue_windows import cut_events
from volclass.seismic.catalogues.reading import read_catalogue
from volclass.seismic.event_files import EventReader
from volclass.seismic.features import frequency_index
from volclass.seismic.inventory import Inventory
from volclass.seismic.settings import CURRENT, VERSIONS, StationSettings
from volclass.seismic.stations import read_stations

TIMES_S = np.arange(7000) / 100
ONSET_S = 20


def swarm(*arrivals, seed=0, channel="XX.AAA..HHZ", limit=np.inf):
    """Noise, and arrivals given as the delay, the amplitude and the frequency."""
    motion = np.random.default_rng(seed).normal(0, 0.02, len(TIMES_S))
    for number, (delay_s, amplitude, centre_hz) in enumerate(arrivals):
        wave = ground(TIMES_S, ONSET_S + delay_s, centre_hz, seed + number, noise=0)
        motion += amplitude * (wave - 0.2 * np.sin(TIMES_S - ONSET_S - delay_s))
    return trace(motion.clip(-limit, limit), channel=channel)


@pytest.fixture
def cut(tmp_path):
    def cut(traces, delays_s, km=None, steps=CURRENT, picks=""):
        """Triggers or, at `km` from the station, located events whose P is due at those delays."""
        (tmp_path / "waveforms").write_bytes(encoded(*traces))
        times = [str(START + ONSET_S + delay_s - (km or 0) / 4.5) for delay_s in delays_s]
        place = {"lat": km / 111.19, "lon": 0, "depth": 0} if km else {}
        pd.DataFrame({"time": times, **place, "p_picks": picks}).to_csv(tmp_path / "events.csv")
        (tmp_path / "stations.csv").write_text("station,lat,lon\nAAA,0,0")
        inventory = Inventory(None if picks else read_stations(tmp_path / "stations.csv"))
        events, archive = read_catalogue(tmp_path / "events.csv"), Archive(tmp_path / "waveforms")
        return cut_events(events, inventory, archive, (0, 0), StationSettings(), PAPER, steps)

    return cut


@pytest.mark.parametrize("catalogued", [True, False])
@pytest.mark.parametrize(("delay_s", "amplitude"), [(4.6, 30), (8, 3), (12, 1), (15, 300)])
def test_the_window_ends_at_the_next_event(cut, catalogued, delay_s, amplitude):
    alone = measured(swarm((0, 1, VT)))["frequency_index"]
    both = swarm((0, 1, VT), (delay_s, amplitude, LP), limit=100)
    (window,) = cut([both], [0, delay_s][: 1 + catalogued])[0].windows
    assert len(window.samples) / 50 == pytest.approx(delay_s, abs=0.5)
    assert frequency_index(window.samples, PAPER) == pytest.approx(alone, abs=0.2)
    assert measured(both, onset_s=ONSET_S)["frequency_index"] == pytest.approx(alone, abs=0.2)
    if amplitude < 10:
        assert measured(both)["frequency_index"] == pytest.approx(alone, abs=0.2)


@pytest.mark.parametrize(("delays_s", "amplitude"), [([0, 3], 1), ([0], 30)])
def test_with_under_four_seconds_the_event_is_left_out(cut, delays_s, amplitude):
    both = swarm((0, 1, VT), (3, amplitude, LP))
    first, *second = cut([both], delays_s)
    reason, detail = first.why_left_out(StationSettings())
    assert reason == "overlapped" and "4 s are needed" in detail
    for later in second:
        assert later.windows[0].onset_s == pytest.approx(START.timestamp + ONSET_S + 3, abs=1)


def test_a_file_is_refused_for_an_overlap_only_at_an_onset_that_was_given():
    both = swarm((0, 1, VT), (3, 12, LP))
    with pytest.raises(InputError, match="overlapped"):
        measured(both, onset_s=ONSET_S)
    assert len(EventReader(PAPER).cut(both)[0].samples) == PAPER.samples


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("p_amplitude", [0.06, 0.2])
@pytest.mark.parametrize(("km", "late_s"), [(9, 0.8), (18, 1.2), (27, -0.5)])
def test_the_onset_is_p_and_s_is_not_another_event(cut, seed, p_amplitude, km, late_s):
    event = swarm((0, p_amplitude, 12), (km / 8, 1, 6), seed=seed)
    for (window,) in (cut([event], [late_s], km)[0].windows, EventReader(PAPER).cut(event)):
        assert window.onset_s == pytest.approx(START.timestamp + ONSET_S, abs=0.3)
        assert len(window.samples) == PAPER.samples


def test_a_lone_event_keeps_its_whole_window():
    for seed, centre_hz in enumerate([VT, LP] * 10):
        (window,) = EventReader(PAPER).cut(swarm((0, 0.3 + seed, centre_hz), seed=seed))
        assert len(window.samples) == PAPER.samples


def test_a_sparse_network_is_in_reach_and_the_reason_names_the_limit(cut):
    event = [swarm((0, 1, VT))]
    assert cut(event, [0], km=25)[0].windows
    assert not cut(event, [0], km=25, steps=VERSIONS[1])[0].windows
    assert "nearest.max_distance_km" in cut(event, [0], km=40)[0].why_left_out(StationSettings())[1]


def test_without_stations_those_with_picks_come_first(cut):
    traces = [swarm((0, 1, VT), channel=f"XX.{name}..HHZ") for name in "ABCDE"]
    picks = ";".join(f"{name}={START + ONSET_S}" for name in "EC")
    assert [window.channel[3] for window in cut(traces, [0], picks=picks)[0].windows] == [*"ECA"]


def test_a_far_stations_noise_does_not_stand_in_for_a_clipped_one(cut):
    traces = [swarm((0, 1, LP), limit=0.3), swarm(channel="XX.BBB..HHZ")]
    (event,) = cut(traces, [0], picks=f"AAA={START + ONSET_S}")
    assert not event.windows and event.why_left_out(StationSettings())[0] == "clipped"
