"""Families of synthetic events, beside ObsPy's `correlate` of every pair."""

import numpy as np
from obspy.signal.cross_correlation import correlate

from benchmarks.speed.measure import Row, timed
from tests.seismic.detection.records import quake
from volclass.seismic.detection import families

COMPARED = 500


def shapes_of(count):
    """Half are of 40 families, with noise that puts many pairs near the threshold."""
    rng, shapes = np.random.default_rng(0), []
    sources = [quake(seed, (2, 9), rate_hz=50)[:500] for seed in range(40)]
    for _ in range(count // 1000):
        trace = rng.uniform(0.05, 0.25, (1000, 1)) * rng.normal(size=(1000, 600))
        trace[::2, 100:] += [sources[at] for at in rng.integers(40, size=500)]
        onsets = 600 * np.arange(1000) + 100 + rng.integers(-20, 20, 1000)
        shapes.append(families.shapes_at(trace.ravel(), onsets, np.full(1000, 30.0)).astype("f2"))
    return np.concatenate(shapes)[:, None]


def pairwise(shapes):
    spectra = np.zeros((len(shapes), families.PADDED // 2 + 1), complex)
    spectra[:, families.BINS] = shapes[:, 0].astype("f4").view(np.complex64)
    waves, found = np.fft.irfft(spectra), np.full(len(shapes), families.NO_FAMILY)
    for event, wave in enumerate(waves):
        alike = [correlate(wave, other, 75).max() >= 0.7 for other in waves[:event]]
        if any(alike):
            families.join(found, event, np.flatnonzero(alike))
    return found


def rows(_):
    def ours(shapes):
        return families.find_families(np.full((len(shapes), 1), b"A"), shapes, 0.7)

    shapes = shapes_of(5000)
    expected, theirs = timed(lambda: pairwise(shapes[:COMPARED]))
    same = np.mean(ours(shapes[:COMPARED]) == expected)
    baseline = f"ObsPy's `correlate`, scaled from {COMPARED} events, where {same:.1%} agree"
    theirs = theirs.scaled(5000 * 4999 / (COMPARED * (COMPARED - 1)))
    yield Row("Families", "5,000 events", timed(lambda: ours(shapes))[1], baseline, theirs, 50)
    shapes = shapes_of(100_000)
    yield Row("Families", "100,000 events", timed(lambda: ours(shapes))[1])
