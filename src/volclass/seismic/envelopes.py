"""The power of a whole recording by band and time, and where an event stands out of it."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from volclass.seismic.filters import fast_length, running_mean, with_padding
from volclass.seismic.recordings import FLAT, Recording, Response
from volclass.seismic.settings import WindowSettings

BANDS = 12
"""Of equal width on a log scale, from an octave below the window's core to its top."""
QUARTERS = np.repeat(np.eye(4), BANDS // 4, axis=1)
"""Sums bands by threes. The lowest quarter lies in the microseism, and the others are the core."""
FRAME_S = 0.5
_LOWEST_SHARE = 0.4
_WIDEST_FILTER_HZ = 2
_PAD_S = 4
_QUIET_S, _QUIET_SHARE = 4, 0.1
# Ratios of power. The quietest tenth of steady noise lies a third below its mean.
_EVENT, _ABOVE_NOISE, _FLOOR_OF_PEAK = 4, 2.5, 0.005
_STILL_LOW, _MATTERS = 1.5, 0.2
_SMOOTHING_S, _LULL_S = 2, 1.5
# In a file that was cut at P, an earlier rise is that event's S. A later one may be a flow's surge.
_LATER_THAN_S, _LONGEST_CODA_S = 4, 20


@dataclass(frozen=True)
class Envelopes:
    """Mean square velocity by band and frame, on the scale of the recording's counts."""

    start_s: float
    power: np.ndarray

    @cached_property
    def quiet(self) -> np.ndarray:
        """The level of each band in its quietest tenth, leaving aside zero-padding."""
        step = round(1 / FRAME_S)
        smooth = running_mean(self.power, round(_QUIET_S / FRAME_S))[:, ::step]
        top = smooth[-BANDS // 3 :].sum(axis=0)
        smooth = smooth.compress(top >= 1e-7 * top.max(), axis=1)
        smooth.sort(axis=1)
        return smooth[:, int(_QUIET_SHARE * smooth.shape[1])] + 1e-7 * self.power.max() + 1e-300

    def until(self, time_s: float) -> "Envelopes":
        """With a second to spare, and a frame at least."""
        frames = max(1, int((time_s - 1 - self.start_s) / FRAME_S))
        return Envelopes(self.start_s, self.power[:, :frames])

    def above(self, noise: np.ndarray) -> np.ndarray:
        """By frame, the power over the `noise`'s: its mean in three wide bands of the core."""
        core = QUARTERS[1:]
        return np.asarray(1 / (len(core) * (core @ noise)) @ core @ self.power)

    def rough_onset_s(self) -> float | None:
        """Back from the peak to the last lull, however slowly the event grew; None in noise."""
        count = round(_SMOOTHING_S / FRAME_S)
        ratio = running_mean(above := self.above(self.quiet), count)
        ratio /= (usual := np.partition(ratio, len(ratio) // 10)[len(ratio) // 10] + 1e-300)
        if ratio[peak := int(ratio.argmax())] < _EVENT:
            return None
        # A large microseism rings at the file's start, which would hide a lull just after it.
        if peak > count:
            above[:count] = above[:count].clip(max=above[count])
            ratio[:count] = running_mean(above[: 2 * count - 1], count) / usual
        is_low = ratio[:peak] < max(_ABOVE_NOISE, _FLOOR_OF_PEAK * ratio[peak])
        # A slow rise wavers about the threshold, so a lull must last. The file's start is one.
        lull = is_low.tobytes().rfind(b"\1" * min(round(_LULL_S / FRAME_S), peak)) if peak else -1
        begins_loud = ratio[0] > _EVENT and (lull < 0 or not is_low.any())
        if begins_loud and (dip := _dip_in_coda(ratio)):
            return self.start_s + FRAME_S * (dip + count // 2)
        return self.start_s + FRAME_S * (lull + count if lull >= 0 else 0)


def _dip_in_coda(ratio: np.ndarray) -> int:
    """The frame before an event rises out of the coda in which a file begins, or 0."""
    lowest = np.minimum.accumulate(ratio)
    rises = np.where(ratio >= _MATTERS * ratio.max(), ratio / lowest, 0)
    if rises[peak := int(rises.argmax())] < _EVENT:
        return 0
    dip = int(np.flatnonzero(ratio[:peak] < _STILL_LOW * lowest[peak])[-1])
    has_decayed = ratio[:dip].max(initial=0) > _STILL_LOW * lowest[peak]
    return dip if has_decayed and _LATER_THAN_S <= dip * FRAME_S <= _LONGEST_CODA_S else 0


def measure_envelopes(
    recording: Recording, first: int, last: int, window: WindowSettings
) -> Envelopes:
    """Of samples `first` to `last`, which hold no gap.

    One transform serves every band: each is cut from it and turned back at a low rate.
    """
    rate_hz, pad = recording.rate_hz, round(_PAD_S * recording.rate_hz)
    padded = with_padding(recording, first, last, pad, window)
    padded = padded - padded.sum() / len(padded)
    padded[:pad] *= _fade(pad)
    padded[-pad:] *= _fade(pad)[::-1]
    spectrum = np.fft.rfft(padded, count := fast_length(len(padded)))
    bins, gains, shares = _filters(count, rate_hz, recording.response, window)
    steps = fast_length(max(bins.shape[1], round(count / rate_hz / FRAME_S)))
    waves = np.fft.ifft(spectrum.take(bins) * gains, steps)
    power = shares @ (waves.real**2 + waves.imag**2) * (2 * (steps / count) ** 2)
    times_s = pad / rate_hz + FRAME_S * np.arange(max(1, int((last - first) / rate_hz / FRAME_S)))
    at = (places := times_s * (steps * rate_hz / count)).astype(int)
    earlier = power.take(at, axis=1)
    power = earlier + (places - at) * (power.take(at + 1, axis=1) - earlier)
    return Envelopes(recording.start_s + first / rate_hz, power)


@lru_cache(16)
def _fade(count: int) -> np.ndarray:
    return np.sin(np.linspace(0, np.pi / 2, count)) ** 2


@lru_cache(256)
def _filters(
    count: int, rate_hz: float, response: Response, window: WindowSettings
) -> tuple[np.ndarray, ...]:
    """Overlapping filters' bins and gains, and each one's share in each band.

    A wide band is the sum of several narrow filters, so that all are turned back at one rate.
    """
    edges_hz = np.geomspace(window.core_hz * _LOWEST_SHARE, window.top_hz, BANDS + 2)
    knots_hz = [edges_hz[0]]
    while knots_hz[-1] < window.top_hz * 0.999:
        step_hz = min(knots_hz[-1] * (edges_hz[1] / edges_hz[0] - 1), _WIDEST_FILTER_HZ / 2)
        knots_hz.append(min(knots_hz[-1] + step_hz, window.top_hz))
    knots = np.array(knots_hz) * count / rate_hz
    width = int((knots[2:] - knots[:-2]).max()) + 2
    bins = np.minimum(knots[:-2, None].astype(int) + np.arange(width), count // 2)
    places = np.interp(bins, knots, np.arange(len(knots))) - np.arange(1, len(knots) - 1)[:, None]
    gains = np.cos(np.pi / 2 * places.clip(-1, 1))
    if response != FLAT:
        band_hz = window.band_hz[0], window.top_hz
        undone = response.to_velocity(np.fft.rfftfreq(count, 1 / rate_hz), band_hz)
        gains = gains * undone[bins]
    in_band = np.interp(np.log(knots_hz[1:-1]), np.log(edges_hz[1:-1]), np.arange(BANDS))
    shares = (1 - np.abs(in_band - np.arange(BANDS)[:, None])).clip(0)
    return bins, gains.astype(complex), shares
