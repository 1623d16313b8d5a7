"""One channel's hour as a filtered trace, the power in octave bands, and RSAM.

The hour is read with a margin on each side, and filtered in pieces that are fixed to the clock. So
nothing depends on where files begin, on the recording rate, or on data more than minutes away.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from volclass.seismic.activity import RSAM_BANDS_HZ
from volclass.seismic.detection.artefacts import clean, runs
from volclass.seismic.filters import one_way_high_pass
from volclass.seismic.recordings import Recording, Response
from volclass.seismic.settings import USABLE_SHARE_OF_RATE

HOUR_S, MARGIN_S = 3600, 240
RATE_HZ, FRAME_S, TOP_HZ = 50, 0.5, 20.0
FRAMES = round((HOUR_S + 2 * MARGIN_S) / FRAME_S)
EDGES_HZ = np.array([0.625, 1.25, 2.5, 5, 10, TOP_HZ])
MIN_RATE_HZ = 10
# Each piece is this long, less what the filters need at its ends.
_PIECE_S, _LEAD_S, _TAIL_S = 256, 12, 4
_KEPT_S = _PIECE_S - _LEAD_S - _TAIL_S
_ENVELOPE_HZ = 8
_ENVELOPE_BINS = _PIECE_S * _ENVELOPE_HZ
_BANDS_HZ = [*pairwise(EDGES_HZ), *RSAM_BANDS_HZ.values()]
_TRACE_HZ = (0.7, TOP_HZ)
# Filters ring after a gap or a fault.
_BLIND_FRAMES = (1, 8)
# Off every round number, so that no sample lies halfway between two places on the clock.
_NUDGE_S = 3e-5


@dataclass(frozen=True)
class Bands:
    """All but `rsam` and `spans_s` run from `MARGIN_S` before the hour to `MARGIN_S` after it."""

    recording: Recording
    calibrated: bool
    """Whether amplitudes are in µm/s, and not in counts."""
    top_hz: float
    trace: np.ndarray
    """At `RATE_HZ`, through a one-way high-pass, which puts nothing ahead of an onset."""
    power: np.ndarray
    """By band and frame. Bands that the channel does not record are left off."""
    blind: np.ndarray
    """The frames of gaps and faults."""
    rsam: np.ndarray
    """The mean and the median of each minute, by band. NaN where half is missing."""
    spans_s: np.ndarray
    """The start and end of each recorded stretch, from the start of the hour."""

    @property
    def channel(self) -> str:
        return self.recording.channel

    def raw(self, start_s: float, end_s: float) -> np.ndarray:
        """The recorded samples between two times, from the start of the margin."""
        first, last = (round((at + _LEAD_S) * self.recording.rate_hz) for at in (start_s, end_s))
        return self.recording.samples[max(first, 0) : last].astype(float)


def needed_span_s(hour: int) -> tuple[float, float]:
    """What is read for an hour, which is counted from 1970."""
    start_s = hour * HOUR_S - MARGIN_S - _LEAD_S - _NUDGE_S
    return start_s, start_s + HOUR_S + 2 * MARGIN_S + _LEAD_S + _TAIL_S


def split_bands(recording: Recording, gain: float | None) -> Bands:
    """`recording` covers the `needed_span_s`. With its sensor's `gain`, amplitudes are in µm/s."""
    rate_hz = recording.rate_hz
    cleaned, count = clean(recording.samples, rate_hz), round(_PIECE_S * rate_hz)
    starts = np.round(np.arange(0, FRAMES * FRAME_S, _KEPT_S) * rate_hz).astype(int)
    pieces = sliding_window_view(cleaned.jumps, count)[starts.clip(max=len(cleaned.jumps) - count)]
    spectra = fft.rfft(pieces, overwrite_x=True)
    to_trace, to_bands = _filters(count, recording.response, gain)
    trace = fft.irfft(spectra[:, : len(to_trace)] * to_trace, _PIECE_S * RATE_HZ)
    envelopes = _envelopes(spectra, to_bands)
    gaps_s, faults_s = (of / rate_hz - _LEAD_S for of in (cleaned.gaps, cleaned.faults))
    blind, top_hz = np.zeros(FRAMES, bool), min(TOP_HZ, USABLE_SHARE_OF_RATE * rate_hz)
    for first, last in (np.concatenate([gaps_s, faults_s]) / FRAME_S).astype(int):
        blind[max(first - _BLIND_FRAMES[0], 0) : max(last + _BLIND_FRAMES[1], 0)] = True
    squares = np.square(envelopes[: np.count_nonzero(EDGES_HZ[:-1] * 1.5 <= top_hz)])
    per_frame = round(_ENVELOPE_HZ * FRAME_S)
    power = squares.reshape(-1, per_frame) @ np.full(per_frame, 0.5 / per_frame, np.float32)
    rsam = _rsam(envelopes[len(EDGES_HZ) - 1 :], blind)
    rsam[:, [high > top_hz for _, high in RSAM_BANDS_HZ.values()]] = np.nan
    return Bands(
        recording,
        gain is not None,
        top_hz,
        _kept(trace, RATE_HZ).ravel(),
        power.reshape(-1, FRAMES),
        blind,
        rsam,
        _recorded(gaps_s - MARGIN_S),
    )


def _kept(pieces: np.ndarray, rate_hz: int) -> np.ndarray:
    return pieces[..., _LEAD_S * rate_hz : -_TAIL_S * rate_hz]


def _envelopes(spectra: np.ndarray, to_bands: list[np.ndarray]) -> np.ndarray:
    """Folding a spectrum gives every nth sample of its analytic signal, at an nth of the cost."""
    folded = np.zeros((len(to_bands), len(spectra), _ENVELOPE_BINS), np.complex64)
    for band, gains in zip(folded, to_bands, strict=True):
        for at in range(0, len(gains), _ENVELOPE_BINS):
            some = gains[at : at + _ENVELOPE_BINS]
            band[:, : len(some)] += spectra[:, at : at + len(some)] * some
    analytic = _kept(fft.ifft(folded, overwrite_x=True), _ENVELOPE_HZ)
    return np.abs(analytic).reshape(len(to_bands), -1)


def _rsam(envelopes: np.ndarray, blind: np.ndarray) -> np.ndarray:
    """A wave's mean absolute value is 2/π of its envelope."""
    margin, per_frame = round(MARGIN_S / FRAME_S), round(_ENVELOPE_HZ * FRAME_S)
    frames = envelopes.reshape(-1, per_frame) @ np.full(per_frame, 2 / np.pi / per_frame, "f4")
    minutes = frames.reshape(len(envelopes), -1)[:, margin:-margin].reshape(len(envelopes), 60, -1)
    seen = ~blind[margin:-margin].reshape(60, -1)
    counts = seen.sum(axis=1)
    means = (minutes * seen).sum(axis=2) / counts.clip(1)
    medians = np.sort(np.where(seen, minutes, np.inf))[:, np.arange(60), counts // 2]
    return np.where(2 * counts >= seen.shape[1], [means, medians], np.nan).astype(np.float32)


def _recorded(gaps_s: np.ndarray) -> np.ndarray:
    """To the second."""
    recorded = np.ones(HOUR_S, bool)
    for first, last in gaps_s.round().clip(0).astype(int):
        recorded[first:last] = False
    return runs(recorded)


@lru_cache(64)
def _filters(
    count: int, response: Response, gain: float | None
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Gains from the spectrum of the jumps to the trace's, and to each band's."""
    bins = np.arange(min(count, _PIECE_S * RATE_HZ) // 2 + 1).clip(1e-6)
    hz = bins / _PIECE_S
    common = response.to_velocity(hz, _TRACE_HZ) / (1 - np.exp(-2j * np.pi * bins / count)) / count
    if gain is not None:
        common *= 1e6 / (gain * response.peak(_TRACE_HZ))
    common *= np.sin(np.pi / 2 * ((1 - hz / hz[-1]) / 0.2).clip(0, 1)) ** 2
    to_bands = []
    for low_hz, high_hz in _BANDS_HZ:
        shape = _band_pass(hz, low_hz, high_hz)
        last = np.flatnonzero(np.abs(shape) > 3e-3)[-1] + 1
        # Cut off short, a band would ring ahead of a large event.
        fading = np.sin(np.pi / 2 * ((last - np.arange(last)) / (0.3 * last)).clip(0, 1)) ** 2
        gains = 2 * _ENVELOPE_BINS * (common * shape)[:last] * fading
        to_bands.append(gains.astype(np.complex64))
    to_trace = _PIECE_S * RATE_HZ * common * one_way_high_pass(hz, _TRACE_HZ[0])
    return to_trace.astype(np.complex64), to_bands


def _band_pass(hz: np.ndarray, low_hz: float, high_hz: float) -> np.ndarray:
    """A one-way Butterworth filter with four corners, as ObsPy's is by default."""
    detuning = (hz**2 - low_hz * high_hz) / (hz * (high_hz - low_hz))
    return one_way_high_pass(-1 / (detuning + 1e-12), 1)
