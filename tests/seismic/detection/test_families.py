import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from obspy.signal.cross_correlation import correlate, correlate_template

from tests.seismic.detection.records import START, network, quake, seconds, stream, write_sds
from volclass.api import seismic
from volclass.seismic.archive import Archive
from volclass.seismic.detection import detector, families
from volclass.seismic.detection.network import Network
from volclass.seismic.detection.settings import DetectionSettings
from volclass.seismic.detection.templates import Correlator
from volclass.seismic.inventory import Inventory

A, B = ({"seed": seed, "band_hz": (2, 9)} for seed in (1001, 1002))


def shapes_of(sources, seed=0):
    """Each source's waveform, with noise and an error in its onset."""
    rng, trace = np.random.default_rng(seed), np.zeros((len(sources), 1500))
    for row, source in zip(trace, sources, strict=True):
        row[100:1450] = quake(source, (2, 9), rate_hz=50)[:1350]
    onsets = 1500 * np.arange(len(sources)) + 100 + rng.integers(-20, 20, len(sources))
    noisy = trace.ravel() + 0.03 * rng.normal(size=trace.size)
    return families.shapes_at(noisy, onsets, np.full(len(sources), 30.0))


def test_correlations_are_obspys():
    shapes = shapes_of([0, 1, 0, 2, 1])
    spectra = np.zeros((5, families.PADDED // 2 + 1), complex)
    spectra[:, families.BINS] = shapes.view(np.complex64)
    waves = np.fft.irfft(spectra)
    expected = [[correlate(one, other, 75).max() for other in waves] for one in waves]
    found = [families.correlations(shape, shapes) for shape in shapes]
    assert np.array(found) == pytest.approx(np.array(expected), abs=0.01)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.integers(1, 100), st.integers(1, 300))
def test_no_correlation_exceeds_its_bound(seed, lines, count):
    """Spectra from one line to all, and noisy copies of them at any lag."""
    rng, hz = np.random.default_rng(seed), families.BINS / 10
    sources = rng.normal(size=(5, 200)).view(complex) * (rng.permutation(100) < lines)
    copies = sources[rng.integers(5, size=count)] * np.exp(
        2j * np.pi * hz * rng.uniform(-1.5, 1.5, (count, 1))
    )
    copies += rng.uniform(0, 1, (count, 1)) ** 3 * rng.normal(size=(count, 200)).view(complex)
    shapes, others = (
        (of / np.linalg.norm(of, axis=1, keepdims=True)).astype("c8").view("f4")
        for of in (sources, copies)
    )
    exact = [families.correlations(shape, others) for shape in shapes]
    assert (families.bounds(shapes, others) >= exact).all()


def test_the_bound_rules_out_most_unlike_events():
    shapes = shapes_of(range(60))
    assert (families.bounds(shapes[:30], shapes[30:]) < 0.7).mean() > 0.9


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 7), min_size=1, max_size=30), st.integers(0, 30))
def test_families_are_the_sources_however_the_events_arrive(sources, first):
    shapes, channels = shapes_of(sources)[:, None], np.full((len(sources), 1), b"A")
    early = families.find_families(channels[:first], shapes[:first], 0.7)
    found = families.find_families(channels, shapes, 0.7, early)
    expected = [sources.index(one) if sources.count(one) > 1 else -1 for one in sources]
    assert found.tolist() == expected


def test_a_family_is_known_again_after_many_other_events(monkeypatch):
    monkeypatch.setattr(families, "HORIZON", 4)
    monkeypatch.setattr(families, "_BATCH", 2)
    shapes = shapes_of([0, 0, *range(1, 12), 0])[:, None]
    assert families.find_families(np.full((14, 1), b"A"), shapes, 0.7)[-1] == 0


def test_a_family_outlasts_the_loss_of_a_station():
    shapes = [A, B, {}, A, B, A, {}, B]
    records = network(1500, 3, [(150 + 150 * at, 2000, one) for at, one in enumerate(shapes)])
    records[0][80_000:] = np.nan
    events = seismic.detect(stream(records)).events
    first, second = "F" + events["event"][:2]
    assert events["family"].tolist() == [first, second, "", first, second, first, "", second]


def test_stations_with_a_dot_in_their_codes_are_not_taken_for_one():
    """Hi-net's. Two events are alike only across stations, each at one that the other missed."""
    record = stream(network(400, 1, [(200, 2000, A)]))
    later = stream(network(400, 1, [(200, 2000, A)], seed=1), start=START + 7200)
    record[0].stats.station, later[0].stats.station = "N.AAAH", "N.BBBH"
    assert seismic.detect(record + later).events["family"].tolist() == ["", ""]


def test_a_template_correlates_as_in_obspy():
    trace = np.random.default_rng(0).normal(size=10_000).astype("f4")
    correlator = Correlator(trace, np.zeros(400, bool))
    white = np.concatenate([correlator.whitened(trace[at:][:4096])[1000:3000] for at in (0, 2000)])
    template = correlator.whitened(trace[2925:3375])[75:-75]
    expected = correlate_template(white, template, demean=False)
    assert correlator(trace[2925:3375])[1000:][: len(expected)] == pytest.approx(expected, abs=0.01)
    assert expected.argmax() == 2000


def test_templates_find_the_members_that_the_trigger_missed():
    peaks = [3000, 20, 2000, 20, 2500, 20, 20, 1500]
    events = [(200 + 200 * at, peak, A) for at, peak in enumerate(peaks)] + [(1900, 20, B)]
    record = stream(network(2200, 3, events))
    assert len(seismic.detect(record).events) == 4
    found = seismic.detect(record, templates=True)
    assert seconds(found) == pytest.approx([time_s for time_s, *_ in events[:-1]], abs=0.3)
    assert found.events["found_by"].eq("template").tolist() == [peak == 20 for peak in peaks]
    assert found.events["family"].nunique() == 1


def test_a_growing_archive_is_analysed_where_it_changed_and_keeps_its_families(
    tmp_path, monkeypatch
):
    times_s = [600, 3000, 6000, 9500, 13_000, 13_900]
    shapes = [A, B, A, B, A, B]
    events = [(time_s, 2000, one) for time_s, one in zip(times_s, shapes, strict=True)]
    record, analysed = stream(network(14_400, 2, events, rate_hz=50), 50), []
    analyse = detector.analyse_hour
    monkeypatch.setattr(
        detector, "analyse_hour", lambda hour, *rest: analysed.append(hour) or analyse(hour, *rest)
    )

    def arrive(first_s, last_s):
        write_sds(tmp_path / "sds", record.slice(START + first_s, START + last_s - 0.02))
        analysed.clear()
        source = Network(Archive(tmp_path / "sds"), Inventory())
        return detector.detect(source, DetectionSettings(), tmp_path / "cache.sqlite")

    early = arrive(2400, 13_500).events
    assert early["family"].ne("").all()
    assert len(arrive(13_500, 14_400).events) == 5
    assert len(analysed) == 1
    backfilled = arrive(0, 2400)
    assert backfilled.events["family"][1:5].tolist() == early["family"].tolist()
    assert backfilled.events["family"][0] == early["family"][1]
    whole = seismic.detect(record)
    pd.testing.assert_frame_equal(*(a.events.drop(columns="family") for a in (backfilled, whole)))
    pd.testing.assert_frame_equal(backfilled.rsam, whole.rsam)
    pd.testing.assert_frame_equal(backfilled.spans, whole.spans)
