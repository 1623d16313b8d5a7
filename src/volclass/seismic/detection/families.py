"""Repeating events, by the correlation of their waveforms.

Events are taken in turn, and each joins the family in which it matches the most earlier events. So
an event never changes its family, and families never merge.
"""

from collections.abc import Iterator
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
_BATCH = 256
_BANDS, _BOUND_LAGS, _ROUNDING = 10, 7, 1e-5
# The products of this many pairs stay in the processor's cache.
_BLOCK = (4, 256)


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


def correlations(shape: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The highest correlation within `MAX_LAG_S` of one shape with each of the `others`."""
    shifted = (shape.view(np.complex64) * _shifts()).view(np.float32)
    best: np.ndarray = (shifted @ others.T).max(axis=0)
    return best


def bounds(shapes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """What each pair's correlation cannot exceed, at a sixth of the cost of finding it.

    A correlation is at most the sum of its envelopes in narrow bands. Those change slowly with the
    lag, so a few lags will do, with an allowance for their curvature in between.
    """
    spectra = [of.reshape(len(of), _BANDS, -1) for of in (shapes, others)]
    sizes = [np.sqrt(np.einsum("ebk,ebk->eb", of, of)) + np.float32(1e-12) for of in spectra]
    lags_s, step_s = np.linspace(-MAX_LAG_S, MAX_LAG_S, _BOUND_LAGS, retstep=True)
    band = 2 * np.pi * _HZ[BINS[: len(BINS) // _BANDS]]
    curvature = np.tile(((band - band.mean()) * step_s) ** 2 / 8, _BANDS).astype(np.float32)
    own, other = (np.abs(of.view(np.complex64)) for of in (shapes, others))
    allowance: np.ndarray = (own * curvature) @ other.T
    # So weighted, the Cauchy-Schwarz inequality bounds the sum with one root, and loses little.
    own, other = (of / np.sqrt(size)[..., None] for of, size in zip(spectra, sizes, strict=True))
    turns = np.multiply.outer([1, 1j], np.exp(1j * lags_s[:, None, None] * band)).astype("c8")
    shifted = (own.view(np.complex64).swapaxes(0, 1)[:, None, None] * turns).view(np.float32)
    squares, (height, width) = np.empty_like(allowance), _BLOCK
    rows = {
        at: shifted[..., at : at + height, :].reshape(_BANDS, -1, shifted.shape[-1])
        for at in range(0, len(shapes), height)
    }
    for first in range(0, len(others), width):
        columns = other[first : first + width].transpose(1, 2, 0).copy()
        for at, some in rows.items():
            parts = (some @ columns).reshape(2 * _BANDS, _BOUND_LAGS, -1, columns.shape[2])
            sums = np.einsum("blij,blij->lij", parts, parts)
            sums.max(axis=0, out=squares[at : at + height, first : first + width])
    squares *= sizes[0] @ sizes[1].T
    allowance += np.sqrt(squares, out=squares)
    return allowance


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
        earlier = np.union1d(
            np.arange(max(start - HORIZON, 0), new[-1] + 1), _ends(families[:start])
        )
        for event, matches in _matches(new, earlier, codes, shapes, least):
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


def _matches(
    new: np.ndarray, earlier: np.ndarray, codes: np.ndarray, shapes: np.ndarray, least: float
) -> Iterator[tuple[int, np.ndarray]]:
    """Each `new` event's `earlier` ones whose mean over the shared stations reaches `least`."""
    # The excesses over `least` are summed, from just under 0 for pairs that share no station.
    excess, stations = np.full((len(new), len(earlier)), -_ROUNDING, np.float32), []
    for code in np.setdiff1d(codes[new], [-1]):
        (rows, own), (columns, other) = (np.nonzero(codes[of] == code) for of in (new, earlier))
        own, other = (
            shapes[new[rows], own].astype("f4"),
            shapes[earlier[columns], other].astype("f4"),
        )
        stations.append((rows, own, columns, other))
        for row, highest in zip(rows, bounds(own, other), strict=True):
            excess[row][columns] += highest + (3 * _ROUNDING - least)
    possible = (excess >= 0) & (earlier < new[:, None])
    excess[:] = 0
    for rows, own, columns, other in stations:
        for row, shape in zip(rows, own, strict=True):
            if len(some := np.flatnonzero(possible[row][columns])):
                excess[row, columns[some]] += correlations(shape, other[some]) - least
    for event, alike in zip(new.tolist(), possible & (excess >= 0), strict=True):
        if alike.any():
            yield event, earlier[alike]


@cache
def _shifts() -> np.ndarray:
    reach = round(MAX_LAG_S * RATE_HZ)
    lags_s = np.arange(-reach, reach + 1) / RATE_HZ
    return np.exp(2j * np.pi * lags_s[:, None] * _HZ[BINS]).astype(np.complex64)
