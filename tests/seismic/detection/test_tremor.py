import numpy as np
import pandas as pd
import pytest

from tests.seismic.detection.records import START, add, banded, network, seconds, stream
from volclass.api import seismic
from volclass.seismic.activity import RSAM_BANDS_HZ

BEGINS = pd.Timestamp(START.datetime, tz="UTC")


def minutes(times):
    return ((times - BEGINS).dt.total_seconds() / 60).tolist()


def test_rsam_is_that_of_obspy_and_leaves_gaps_out():
    (samples,) = network(1200, 1, [(200, 3000, {}), (400, 2000, {"band_hz": (1, 3)})])
    whole = stream([samples])[0].detrend("demean")
    samples[60_000:78_000] = np.nan
    rsam = seismic.detect(stream([samples])).rsam
    assert minutes(rsam["time"]) == [*range(10), *range(13, 20)]
    for band, (low_hz, high_hz) in RSAM_BANDS_HZ.items():
        filtered = whole.copy().filter("bandpass", freqmin=low_hz, freqmax=high_hz)
        expected = np.abs(filtered.data).reshape(20, -1).mean(axis=1)
        assert rsam[band][1:10].tolist() == pytest.approx(expected[1:10], rel=0.06)


def tones(rng, count):
    """Harmonic tremor, which beats."""
    return banded(rng, count, (1.9, 2.1)) + 0.5 * banded(rng, count, (3.9, 4.1))


@pytest.mark.parametrize("stations", [1, 3])
@pytest.mark.parametrize("ramp_s", [0.01, 20, 120])
@pytest.mark.parametrize("waves", [lambda rng, count: banded(rng, count, (2, 5)), tones])
def test_a_sustained_rise_is_one_episode_and_no_events(waves, ramp_s, stations):
    records, times_s = network(3600, stations), np.arange(120_000) / 100
    envelope = (np.minimum(times_s, times_s[::-1]) / ramp_s).clip(max=1)
    for at, samples in enumerate(records):
        add(samples, 1200, 150 * envelope * waves(np.random.default_rng(at), len(times_s)))
    found = seismic.detect(stream(records))
    assert len(found.events) <= 1
    assert minutes(found.tremor["start"]) == pytest.approx([20], abs=1)
    assert minutes(found.tremor["end"]) == pytest.approx([40], abs=1)
    assert found.tremor[["band", "stations"]].to_numpy().tolist() == [["rsam_2_5_hz", stations]]


def test_an_earthquake_during_tremor_is_still_found():
    records = network(3600, 2, [(1900, 2000, {"band_hz": (5, 15)})])
    for at, samples in enumerate(records):
        add(samples, 1200, 150 * banded(np.random.default_rng(at), 120_000, (1, 4)))
    assert seconds(seismic.detect(stream(records))) == pytest.approx([1900], abs=0.5)


def test_neither_large_events_nor_wind_at_one_station_are_tremor():
    records = network(3600, 3, [(100 + 90 * at, 5000, {}) for at in range(30)])
    add(records[0], 1200, 400 * banded(np.random.default_rng(0), 90_000, (3, 15)))
    assert seismic.detect(stream(records)).tremor.empty
