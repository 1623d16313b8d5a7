"""When something begins: how far each channel rises above what went before, and which agree.

A rise is scored in each octave against that octave's own noise, so an event is found in whichever
bands show it. Its reference is the louder of the background and the seconds just past, so neither
a coda nor swelling noise triggers, and an event can be found in another's coda.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from math import log
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from volclass.seismic.detection.artefacts import runs
from volclass.seismic.detection.bands import EDGES_HZ, FRAME_S, FRAMES, MARGIN_S, Bands
from volclass.seismic.detection.settings import DetectionSettings

_CELL = 16
"""The frames in which the background is measured."""
_REACH = 12
"""The cells on each side from which it is taken."""
_QUIET_SHARE, _QUIET_DEVIATIONS = 0.3, 0.52
_LULL_SHARE, _LULL_DEVIATIONS, _LULL_SLACK = 0.3, 1.6, 1.5
_SWARM_RATIO, _SWARM_BANDS, _UNSTEADY_SWARM = 1.5, 3, 0.25
_ESTIMATE_SLACK, _BEATING = 1.8, 0.4
_FALL_SPREAD = 1.63
"""From the 10th to the 45th percentile of the difference of two standard normal values."""
_SHORT, _LONG = (2, 4, 8), (16, 32)
"""The frames over which a rise is averaged. The long ones find emergent events."""
_UNSTEADY_SHORT, _UNSTEADY_LONG, _UNSTEADY_CODA, _MOST_UNSTEADY = 0.06, 0.16, 0.12, 0.6
"""By what share of itself real noise's amplitude wanders, beyond what sampling explains."""
_CODA_GAIN = 1.5
_WIDTHS_HZ = np.minimum(np.diff(EDGES_HZ) * 1.15, 7).astype(np.float32)[:, None]
_EVIDENT = 0.36
"""The share of the threshold above which a channel's score is any evidence."""
_LONE_LEAD, _ALONE = 0.5, 2.3
"""How far one station's evidence may lead the next; and how many times the threshold one of only
two stations must reach without the other."""
_CHANCE_FACTOR, _MOST_CHANCE, _CHANCE_REACH = 2.2, 0.2, 200
_WEAKEST, _LEAST_SUPPORT = 0.15, 0.22
_FAR_WEIGHT = 0.6
_SHOWS = 0.55
_SAME_ONSET, _S_WAVE, _LATE_ARRIVAL, _SWELL = 7, 12, 16, 60
_LULL, _CALM = 8, 1.8
"""An event is over after this many frames at under this many times the background."""
_RINGING, _DECAYED, _LEAST_RISE, _NEW_AND_LARGER = 2.5, 0.4, 1.3, 10


class _Scale(NamedTuple):
    near: int
    far: int
    """The frames within which stations' rises coincide fully, and in part."""
    caution: float


_SHARP, _EMERGENT = _Scale(2, 6, 1), _Scale(8, 16, 1.3)


@dataclass(frozen=True)
class Scored:
    bands: Bands
    background: np.ndarray
    """The power of the noise, by band and frame."""
    level: np.ndarray
    """The mean over the bands of their power over the background's, by frame."""
    short: np.ndarray
    long: np.ndarray
    """The rise that begins at each frame, in standard deviations of the noise."""


class Peak(NamedTuple):
    frame: int
    score: float
    channel: int


@dataclass
class Trigger:
    frame: int
    peaks: list[Peak]
    """One for each channel that shows it, the highest first."""


def score(bands: Bands) -> Scored:
    background, unsteady = _noise(bands)
    power = np.where(bands.blind, 0, bands.power) if bands.blind.any() else bands.power
    ahead = behind = _mean_amplitudes(power)
    if bands.blind.any():
        # A coda that outlasts a gap is no new event.
        last_seen = np.maximum.accumulate(np.where(bands.blind, 0, np.arange(FRAMES)))
        held = ahead[4][:, (last_seen - 3).clip(0)] ** 2 * bands.blind
        behind = _mean_amplitudes(np.maximum(held, bands.power))
    noise, widths_hz = np.sqrt(background), _WIDTHS_HZ[: len(power)]

    def rises(spans: Sequence[int], wander: float) -> np.ndarray:
        best = np.zeros(FRAMES, np.float32)
        for span in spans:
            before, reference = 2 * span, noise.copy()
            np.maximum(noise[:, before:], behind[before][:, :-before], out=reference[:, before:])
            steady = 1 / (4 * (widths_hz * span * FRAME_S + 0.5)) + wander**2
            rise = np.maximum(ahead[span], reference) - reference
            # In a coda the reference is itself a short, uncertain average.
            variance = np.minimum(_CODA_GAIN * (reference - noise), reference)
            variance *= steady + _UNSTEADY_CODA**2
            variance += (steady + unsteady) * reference
            variance *= reference
            np.maximum(best, np.einsum("bf,bf->f", rise, rise / variance), out=best)
        best[bands.blind] = 0
        return np.sqrt(best)

    level = (power / background).mean(axis=0)
    return Scored(
        bands, background, level, rises(_SHORT, _UNSTEADY_SHORT), rises(_LONG, _UNSTEADY_LONG)
    )


def find_triggers(channels: Sequence[Scored], settings: DetectionSettings) -> list[Trigger]:
    """In order of time. Each of the `channels` is at another station."""
    recording = np.sum([~one.bands.blind for one in channels], axis=0)
    sharp = _coincidences(np.array([one.short for one in channels]), _SHARP, recording, settings)
    slow = _coincidences(np.array([one.long for one in channels]), _EMERGENT, recording, settings)
    frames = [trigger.frame for trigger in sharp]
    # A long average rises as soon as it reaches any event, whatever that event's length.
    slow = [
        trigger
        for trigger in slow
        if bisect_left(frames, trigger.frame - _LONG[0])
        == bisect_right(frames, trigger.frame + _LONG[-1] + _LONG[0])
    ]
    triggers: list[Trigger] = []
    for trigger in sorted(sharp + slow, key=lambda one: one.frame):
        if triggers and _continues(trigger, triggers[-1], channels):
            known = {peak.channel for peak in triggers[-1].peaks}
            triggers[-1].peaks += [peak for peak in trigger.peaks if peak.channel not in known]
        else:
            triggers.append(trigger)
    return triggers


def lone_rises(
    channels: Sequence[Scored], triggers: Sequence[Trigger], settings: DetectionSettings
) -> list[int]:
    """How often in the hour each channel rose clearly where there is no trigger."""
    free, margin = np.zeros(FRAMES, bool), round(MARGIN_S / FRAME_S)
    free[margin:-margin] = True
    for trigger in triggers:
        free[max(trigger.frame - _LATE_ARRIVAL, 0) : trigger.frame + _SWELL] = False
    return [len(runs(free & (one.short > _ALONE * settings.threshold))) for one in channels]


def _noise(bands: Bands) -> tuple[np.ndarray, np.ndarray]:
    """The background's power, and the variance of its amplitude beyond that of white noise.

    Tremor of a few tones beats, and so varies far more than its band's width would suggest.
    """
    count, widths_hz = len(bands.power), _WIDTHS_HZ[: len(bands.power)]
    quarter = np.full(4, 0.25, np.float32)
    powers = (bands.power.reshape(-1, 4) @ quarter).reshape(count, -1)
    # Read as one number, four flags say whether any is set.
    blind = bands.blind.view(np.uint32) > 0
    broken = blind.view(np.uint32) > 0
    cells = (powers.reshape(-1, 4) @ quarter).reshape(count, -1)
    lulls = np.minimum.reduce([powers[:, at::4] for at in range(4)])
    cells[:, broken] = lulls[:, broken] = np.inf
    (quiet,) = _running_quantiles(cells, _REACH, 1, [_QUIET_SHARE])
    mean = quiet / (1 - _QUIET_DEVIATIONS / np.sqrt(widths_hz * _CELL * FRAME_S + 0.5))
    # Events seconds apart fill every cell, but not the lulls between them.
    (lull,) = _running_quantiles(lulls, _REACH, 2, [_LULL_SHARE])
    lull *= _LULL_SLACK * np.exp(_LULL_DEVIATIONS / np.sqrt(widths_hz * 4 * FRAME_S + 0.5))
    in_swarm = np.count_nonzero(mean[:, ::2] > _SWARM_RATIO * lull, axis=0) >= _SWARM_BANDS
    mean = np.minimum(mean, lull.repeat(2, axis=1))
    # Bands far below the loudest hold only what leaks from it, and rounding.
    mean = np.maximum(mean, 1e-9 * mean.max(axis=0) + 1e-35).clip(max=1e35)
    # Only the falls are looked at: a swarm's rises are events, and its codas all fall alike.
    logs = np.log(powers + np.float32(1e-35)) / 2
    changes = np.roll(logs, -2, axis=1) - logs
    changes[:, blind | np.roll(blind, -2)] = np.inf
    steep, usual = _running_quantiles(changes, 4 * _REACH, 8, [0.1, 0.45]).clip(max=1e3)
    sampling = 1 / (4 * (widths_hz * 4 * FRAME_S + 0.5))
    variance = ((usual - steep) / _FALL_SPREAD) ** 2 - _ESTIMATE_SLACK * sampling
    unsteady = variance.clip(0, _MOST_UNSTEADY**2)
    # Where tremor begins or ends, half of what is in reach is quiet.
    unsteady = np.maximum(unsteady, _widened(unsteady * (unsteady > _BEATING**2), 3))
    # Tones beat in their own bands. Where most bands rise and fall, that is the events.
    unsteady[:, in_swarm] = unsteady[:, in_swarm].clip(max=_UNSTEADY_SWARM**2)
    return np.repeat(mean, _CELL, axis=1), np.repeat(unsteady, 2 * _CELL, axis=1)


def _running_quantiles(
    values: np.ndarray, reach: int, stride: int, shares: Sequence[float]
) -> np.ndarray:
    """By share, band and place, of the finite values within `reach`."""
    beyond = np.full((len(values), reach), np.inf, values.dtype)
    padded = np.hstack([beyond, values, beyond])
    ranked = sliding_window_view(padded, 2 * reach + 1, axis=1)[:, stride // 2 :: stride].copy()
    ranked.sort()
    seen = _sums(np.isfinite(values[0]), reach)[stride // 2 :: stride]
    places = np.multiply.outer(shares, seen).astype(int) + (2 * reach + 1) * np.arange(len(seen))
    return ranked.reshape(len(values), -1).take(places, axis=1).swapaxes(0, 1)


def _mean_amplitudes(power: np.ndarray) -> dict[int, np.ndarray]:
    """The root mean square from each frame on, over 2, 4, 8... frames."""
    means, span = {}, 1
    while span < 2 * _LONG[-1]:
        doubled = power * np.float32(0.5)
        doubled[:, :-span] += doubled[:, span:]
        power, span = doubled, 2 * span
        means[span] = np.sqrt(power)
    return means


def _coincidences(
    scores: np.ndarray, scale: _Scale, recording: np.ndarray, settings: DetectionSettings
) -> list[Trigger]:
    """Where the stations' evidence adds up to more than their noise gives by chance.

    Real noise comes in bursts, so a score is evidence only as its logarithm: several stations that
    show a little outweigh one that shows a lot.
    """
    threshold = settings.threshold * scale.caution
    own = np.log(np.maximum(scores / np.float32(_EVIDENT * threshold), 1))
    # The edge of a span may lie on the way up to the next event, so only peaks count there.
    tops = scores == _widened(scores, scale.near)
    evidence = np.maximum(_widened(own, scale.near), _FAR_WEIGHT * _widened(own * tops, scale.far))
    first, second = np.zeros((2, FRAMES), np.float32)
    for one in evidence:
        first, second = np.maximum(first, one), np.maximum(second, np.minimum(first, one))
    total, least = evidence.sum(axis=0), -log(_EVIDENT)
    alone = (recording < 2) | (settings.min_stations == 1)
    together = np.where(alone, total, total - (first - second - _LONE_LEAD).clip(0))
    most = _MOST_CHANCE * recording
    usual = ~_widened(together > least + _CHANCE_FACTOR * most, _LATE_ARRIVAL) & (recording > 0)
    chance = _sums(together * usual, _CHANCE_REACH) / _sums(usual, _CHANCE_REACH).clip(1)
    chance = _CHANCE_FACTOR * np.minimum(chance, most)
    passes = (together > least + chance) & (first > least - _WEAKEST)
    # The louder it is at one station, the more the others should show of it.
    passes &= alone | (total - first > _LEAST_SUPPORT * first + 0.7 * chance)
    if not settings.min_stations:
        passes |= (recording == 2) & (first > least + log(_ALONE))
    timing = (own + _widened(own, scale.near // 2)).sum(axis=0)
    peaks = (timing == _widened(timing, 2 * scale.near)) & (timing > np.roll(timing, 1))
    frames = np.flatnonzero(passes & peaks)
    spans = (frames[:, None] + np.arange(-scale.far, scale.far + 1)).clip(0, FRAMES - 1)
    nearby = scores[:, spans] * np.where(tops[:, spans], 1, 1e-3)
    places = nearby.argmax(axis=2).T
    heights = scores[np.arange(len(scores)), np.take_along_axis(spans, places, axis=1)]
    triggers = []
    for frame, span, height, place in zip(frames.tolist(), spans, heights, places, strict=True):
        order = np.argsort(-height)
        order = order[height[order] >= min(_SHOWS * threshold, height[order[0]])]
        if len(order) >= min(settings.min_stations or 1, recording[frame]):
            found = span[place[order]].tolist(), height[order].tolist(), order.tolist()
            triggers.append(Trigger(frame, list(map(Peak, *found))))
    return triggers


def _widened(values: np.ndarray, reach: int) -> np.ndarray:
    """The greatest within `reach` frames."""
    done = 0
    while done < reach:
        step, wider = min(done + 1, reach - done), values.copy()
        np.maximum(wider[..., step:], values[..., :-step], out=wider[..., step:])
        np.maximum(wider[..., :-step], values[..., step:], out=wider[..., :-step])
        values, done = wider, done + step
    return values


def _sums(values: np.ndarray, reach: int) -> np.ndarray:
    totals = np.concatenate([np.zeros(reach + 1), values, np.zeros(reach)]).cumsum()
    return totals[2 * reach + 1 :] - totals[: len(values)]


def _continues(trigger: Trigger, earlier: Trigger, channels: Sequence[Scored]) -> bool:
    """Whether it is the earlier event's arrival at far stations, its S wave, or a further swell."""
    frame, _, best = trigger.peaks[0]
    after = min(frame, trigger.frame) - earlier.frame
    if after < _SAME_ONSET:
        return True
    before = {peak.channel: peak.score for peak in earlier.peaks}
    if after <= _LATE_ARRIVAL and best not in before:
        # Unless the stations that showed the earlier one show this far more.
        again = [
            peak for peak in trigger.peaks if peak.score > 2 * before.get(peak.channel, np.inf)
        ]
        if not again:
            return True
        frame, _, best = again[0]
        if frame - earlier.frame < _SAME_ONSET:
            return True
    channel, at = channels[best], frame - earlier.frame
    power = channel.bands.power[:, earlier.frame : frame + 8]
    ratios = power / channel.background[:, earlier.frame, None]
    ratios = (ratios[:, :-2] + ratios[:, 1:-1] + ratios[:, 2:]) / 3
    level = ratios.mean(axis=0)
    # A slow rise is loud by the time it triggers, so the last seconds alone cannot show an end.
    totals = level[_LATE_ARRIVAL:at].cumsum()
    if (totals[_LULL:] - totals[:-_LULL] < _LULL * _CALM).any():
        return False
    dip, peak = level[max(at - 6, 0) : at - 1].min(), level[: at - 2].max()
    if level[at : at + 4].sum() < _LEAST_RISE * level[at - 6 : at - 2].sum():
        return True
    if dip < _RINGING and (at > _SWELL or peak > 2 * dip):
        return False
    if at > _S_WAVE and dip < _DECAYED * peak:
        return False
    # An S wave is lower in frequency than its P, and a new event is not.
    shown = ratios[:, : at - 2].max(axis=1)
    top = ratios[np.flatnonzero(shown >= min(shown.max() / 10, 30))[-1]]
    rise = top[at - 1 :].max(initial=0) / top[max(at - 6, 0) : at - 2].mean()
    return bool(rise < _NEW_AND_LARGER)
