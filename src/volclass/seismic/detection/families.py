"""Repeating events, by the correlation of their waveforms.

Events are taken in turn, and each joins the family in which it matches the most earlier events. So
an event never changes its family, and families never merge.
"""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from volclass.core.progress import progress
from volclass.seismic.detection.bands import RATE_HZ

BEFORE_S, LENGTH_S, MAX_LAG_S = 1.0, 8.0, 1.5
PADDED = 10 * RATE_HZ
_HZ = fft.rfftfreq(PADDED, 1 / RATE_HZ)
BINS = np.flatnonzero((_HZ > 0.75) & (_HZ < 10.75))
SHAPE_TERMS = 2 * len(BINS)
SHAPE_STATIONS = 2
"""How many of an event's clearest stations it is compared at."""
HORIZON = 5000
"""An event is compared with this many before it, and with the first and last of every family."""
NO_FAMILY = -1
_BATCH, _ROWS_AT_ONCE = 256, 8


def shapes_at(trace: np.ndarray, onsets: np.ndarray, room_s: np.ndarray) -> np.ndarray:
    """Each event's spectrum from 1 to 10 Hz, of unit length, as real and imaginary parts in turn.

    A fifth of the numbers that its samples would take give the same correlations.
    """
    windows = sliding_window_view(trace, round(LENGTH_S * RATE_HZ))
    pieces = windows[(onsets - round(BEFORE_S * RATE_HZ)).clip(0, len(windows) - 1)]
    times_s = np.arange(pieces.shape[1], dtype=np.float32) / RATE_HZ
    ends_s = np.minimum(room_s + BEFORE_S, LENGTH_S).astype(np.float32)[:, None]
    taper = (2 * np.minimum(times_s, ends_s - times_s)).clip(0, 1)
    edges = np.minimum(_HZ[BINS] - 0.75, 10.75 - _HZ[BINS]) / 0.5
    spectra = fft.rfft(pieces * taper, PADDED)[:, BINS] * edges.clip(max=1)
    spectra /= np.linalg.norm(spectra, axis=1, keepdims=True) + 1e-30
    return np.ascontiguousarray(spectra, np.complex64).view(np.float32)


def correlations(shapes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The highest correlation within `MAX_LAG_S`, of each of `shapes` with each of the `others`."""
    spectra, others = shapes.astype(np.float32).view(np.complex64), others.astype(np.float32)
    best = np.empty((len(shapes), len(others)), np.float32)
    for at in range(0, len(shapes), _ROWS_AT_ONCE):
        shifted = (spectra[at : at + _ROWS_AT_ONCE, None] * _shifts()).view(np.float32)
        products = shifted.reshape(-1, SHAPE_TERMS) @ others.T
        best[at : at + _ROWS_AT_ONCE] = products.reshape(*shifted.shape[:2], -1).max(axis=1)
    return best


def find_families(
    channels: np.ndarray, shapes: np.ndarray, least: float, settled: np.ndarray | None = None
) -> np.ndarray:
    """A number for each event's family, or `NO_FAMILY`. A new family takes its first event's.

    `channels` and `shapes` have a row for each event, and a column for each station. The first
    events may be `settled` by an earlier run; those without a family can still gain one.
    """
    families = np.full(len(shapes), NO_FAMILY)
    done = 0 if settled is None else len(settled)
    families[:done] = settled if done else ()
    names, codes = np.unique(channels, return_inverse=True)
    codes = np.where(names[codes] == b"", -1, codes).reshape(channels.shape)
    for start in progress(range(done, len(shapes), _BATCH), "Finding families"):
        new = np.arange(start, min(start + _BATCH, len(shapes)))
        earlier = np.union1d(np.arange(max(start - HORIZON, 0), new[-1]), _ends(families[:start]))
        alike = _mean_correlations(new, earlier, codes, shapes) >= least
        for event, row in zip(new.tolist(), alike, strict=True):
            if len(matches := earlier[row & (earlier < event)]):
                join(families, event, matches)
    return families


def join(families: np.ndarray, event: int, matches: np.ndarray) -> None:
    """Put an event, and those of its `matches` that were alone, in a family."""
    theirs = families[matches]
    known, counts = np.unique(theirs[theirs != NO_FAMILY], return_counts=True)
    family = known[counts.argmax()] if len(known) else matches[0]
    families[[event, *matches[theirs == NO_FAMILY]]] = family


def _ends(families: np.ndarray) -> np.ndarray:
    members = np.flatnonzero(families != NO_FAMILY)
    orders = members, members[::-1]
    return np.concatenate([of[np.unique(families[of], return_index=True)[1]] for of in orders])


def _mean_correlations(
    new: np.ndarray, earlier: np.ndarray, codes: np.ndarray, shapes: np.ndarray
) -> np.ndarray:
    """Over the stations that each pair shares; 0 if it shares none."""
    total, shared = np.zeros((2, len(new), len(earlier)), np.float32)
    for code in np.setdiff1d(codes[new], [-1]):
        (rows, own), (columns, other) = (np.nonzero(codes[of] == code) for of in (new, earlier))
        if len(columns):
            pairs = np.ix_(rows, columns)
            total[pairs] += correlations(shapes[new[rows], own], shapes[earlier[columns], other])
            shared[pairs] += 1
    return total / shared.clip(1)


@cache
def _shifts() -> np.ndarray:
    reach = round(MAX_LAG_S * RATE_HZ)
    lags_s = np.arange(-reach, reach + 1) / RATE_HZ
    return np.exp(2j * np.pi * lags_s[:, None] * _HZ[BINS]).astype(np.complex64)
