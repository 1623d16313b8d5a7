"""When something begins: how far each channel rises above what went before, and which agree.

A rise is scored in each octave against that octave's own noise, so an event is found in whichever
bands show it. Its reference is the louder of the background and the seconds just past, so neither
a coda nor swelling noise triggers, and an event can be found in another's coda.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import log
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from volclass.seismic.detection.bands import EDGES_HZ, FRAME_S, FRAMES, Bands
from volclass.seismic.detection.settings import DetectionSettings

_CELL = 16
"""The frames in which the background is measured."""
_REACH = 12
"""The cells on each side from which it is taken."""
_QUIET_SHARE, _QUIET_DEVIATIONS = 0.3, 0.52
_SHORT, _LONG = (2, 4, 8), (16, 32)
"""The frames over which a rise is averaged. The long ones find emergent events."""
_UNSTEADY_SHORT, _UNSTEADY_LONG, _UNSTEADY_CODA, _MOST_UNSTEADY = 0.06, 0.16, 0.14, 0.35
"""By what share of itself real noise's amplitude wanders, beyond what sampling explains."""
_WIDTHS_HZ = np.minimum(np.diff(EDGES_HZ) * 1.15, 7).astype(np.float32)[:, None]
_NOISE_SCORE = 3.0
_ALONE = 2
"""How many times the threshold one of two stations must reach without the other."""
_MOVEOUT, _LATE_ARRIVAL, _LONG_MOVEOUT = 6, 16, 16
_SAME_ONSET = 6
_RINGING, _DECAYED, _DECAYED_BEFORE_S, _NEW_AND_LARGER = 2.5, 0.35, 0.12, 60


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
    peaks: list[Peak]
    """One for each channel that shows it, the highest first."""
    is_long: bool = False
    frame: int = field(init=False)

    def __post_init__(self) -> None:
        clear = min(self.peaks[0].score, 2 * _NOISE_SCORE)
        self.frame = min(peak.frame for peak in self.peaks if peak.score >= clear)


def score(bands: Bands) -> Scored:
    background, unsteady = _noise(bands)
    power = np.where(bands.blind, 0, bands.power) if bands.blind.any() else bands.power
    ahead = behind = _mean_amplitudes(power)
    if bands.blind.any():
        # A coda that outlasts a gap is no new event.
        last_seen = np.maximum.accumulate(np.where(bands.blind, 0, np.arange(FRAMES)))
        held = np.where(bands.blind, ahead[4][:, (last_seen - 3).clip(0)] ** 2, power)
        behind = _mean_amplitudes(held)
    noise, widths_hz = np.sqrt(background), _WIDTHS_HZ[: len(power)]

    def rises(spans: Sequence[int], wander: float) -> np.ndarray:
        best = np.zeros(FRAMES, np.float32)
        for span in spans:
            before, reference = 2 * span, noise.copy()
            np.maximum(noise[:, before:], behind[before][:, :-before], out=reference[:, before:])
            steady = 1 / (4 * (widths_hz * span * FRAME_S + 0.5)) + wander**2
            rise = np.maximum(ahead[span] / reference - 1, 0)
            variance = steady + unsteady + _UNSTEADY_CODA**2 * (1 - noise / reference)
            np.maximum(best, (rise**2 / variance).sum(axis=0), out=best)
        return np.where(bands.blind, 0, np.sqrt(best))

    level = (power / background).mean(axis=0)
    return Scored(
        bands, background, level, rises(_SHORT, _UNSTEADY_SHORT), rises(_LONG, _UNSTEADY_LONG)
    )


def find_triggers(channels: Sequence[Scored], settings: DetectionSettings) -> list[Trigger]:
    """In order of time. Each of the `channels` is at another station."""
    recording = np.sum([~one.bands.blind for one in channels], axis=0)
    short = _associate([one.short for one in channels], _MOVEOUT, recording, settings)
    frames = sorted(trigger.frame for trigger in short)
    # A long average rises as soon as it reaches any event, whatever that event's length.
    long = [
        Trigger(trigger.peaks, is_long=True)
        for trigger in _associate([c.long for c in channels], _LONG_MOVEOUT, recording, settings)
        if bisect_left(frames, trigger.frame - _LONG[0])
        == bisect_right(frames, trigger.frame + _LONG[-1] + _LONG[0])
    ]
    triggers: list[Trigger] = []
    for trigger in sorted(short + long, key=lambda one: one.frame):
        if triggers and _continues(trigger, triggers[-1], channels):
            known = {peak.channel for peak in triggers[-1].peaks}
            triggers[-1].peaks += [peak for peak in trigger.peaks if peak.channel not in known]
        else:
            triggers.append(trigger)
    return triggers


def _noise(bands: Bands) -> tuple[np.ndarray, np.ndarray]:
    """The background's power, and the variance of its amplitude beyond that of white noise.

    Tremor of a few tones beats, and so varies far more than its band's width would suggest.
    """
    count, widths_hz = len(bands.power), _WIDTHS_HZ[: len(bands.power)]
    powers = (bands.power.reshape(-1, 4) @ np.full(4, 0.25, np.float32)).reshape(count, -1)
    amplitudes, quarter = np.sqrt(powers) + 1e-30, np.full(4, 0.25, np.float32)
    later = np.roll(amplitudes, -1, axis=1)
    changes = np.abs(later - amplitudes) / (later + amplitudes)
    cells = (np.stack([powers, changes]).reshape(-1, 4) @ quarter).reshape(2, count, -1)
    blind = np.asarray(bands.blind.reshape(-1, _CELL).any(axis=1))
    cells[..., blind] = np.inf
    padded = np.pad(cells, [(0, 0), (0, 0), (_REACH, _REACH)], constant_values=np.inf)
    ranked = np.sort(sliding_window_view(padded, 2 * _REACH + 1, axis=2))
    seen = np.convolve(~blind, np.ones(2 * _REACH + 1), "same")
    at = np.arange(len(blind)), (_QUIET_SHARE * seen).astype(int)
    quiet, change = ranked[..., at[0], at[1]]
    mean = quiet / (1 - _QUIET_DEVIATIONS / np.sqrt(widths_hz * _CELL * FRAME_S + 0.5))
    # Bands far below the loudest hold only what leaks from it, and rounding.
    mean = np.maximum(mean, 1e-9 * mean.max(axis=0) + 1e-35).clip(max=1e35)
    variance = (2 * change.clip(max=1)) ** 2 - 1 / (4 * (widths_hz * 4 * FRAME_S + 0.5))
    unsteady = variance.clip(0, _MOST_UNSTEADY**2)
    return np.repeat(mean, _CELL, axis=1), np.repeat(unsteady, _CELL, axis=1)


def _mean_amplitudes(power: np.ndarray) -> dict[int, np.ndarray]:
    """The root mean square from each frame on, over 2, 4, 8... frames."""
    means, span = {}, 1
    while span < 2 * _LONG[-1]:
        doubled = power.copy()
        doubled[:, :-span] += power[:, span:]
        power, span = doubled, 2 * span
        means[span] = np.sqrt(power / np.float32(span))
    return means


def _peaks(scores: np.ndarray, channel: int, reach: int) -> list[Peak]:
    frames = np.flatnonzero(scores > _NOISE_SCORE)
    near = scores[(frames[:, None] + np.arange(-reach, reach + 1)).clip(0, FRAMES - 1)]
    frames = frames[near.argmax(axis=1) == reach]
    return [Peak(*at, channel) for at in zip(frames.tolist(), scores[frames].tolist(), strict=True)]


def _associate(
    scores: Sequence[np.ndarray], moveout: int, recording: np.ndarray, settings: DetectionSettings
) -> list[Trigger]:
    """Each peak, the highest first, takes the best unused one of every other channel near it."""
    peaks = sorted(p for at, own in enumerate(scores) for p in _peaks(own, at, 2 * moveout // 3))
    frames, used, triggers = [peak.frame for peak in peaks], set[Peak](), []

    def free(first: int, last: int) -> list[Peak]:
        near = peaks[bisect_left(frames, first) : bisect_right(frames, last)]
        return sorted((peak for peak in near if peak not in used), key=lambda peak: peak.score)

    for seed in sorted(peaks, key=lambda peak: -peak.score):
        if seed.score < 0.6 * settings.threshold:
            break
        if seed in used:
            continue
        best = {peak.channel: peak for peak in free(seed.frame - moveout, seed.frame + moveout)}
        members = sorted(best.values(), key=lambda peak: -peak.score)
        if _is_event([peak.score for peak in members], int(recording[seed.frame]), settings):
            # A far station's arrival comes later than the rest, and is no second event.
            late = [
                p for p in free(seed.frame, seed.frame + _LATE_ARRIVAL) if p.channel not in best
            ]
            used.update(members, late)
            clear = {peak.channel: peak for peak in late if peak.score > settings.threshold}
            triggers.append(Trigger([*members, *clear.values()]))
    return triggers


def _is_event(scores: Sequence[float], recording: int, settings: DetectionSettings) -> bool:
    threshold = settings.threshold
    if len(scores) < min(settings.min_stations or 1, recording):
        return False
    if recording < 2 or settings.min_stations == 1:
        return scores[0] >= threshold or _coincide(scores, recording, threshold)
    alone = recording == 2 and not settings.min_stations and scores[0] >= _ALONE * threshold
    return alone or _coincide(scores, recording, threshold)


def _coincide(scores: Sequence[float], recording: int, threshold: float) -> bool:
    """The more stations there are, the more often noise at two of them coincides."""
    excesses = [one**2 - _NOISE_SCORE**2 for one in scores]
    needed, chance = threshold**2 - _NOISE_SCORE**2, 2.2 * log(max(recording - 1, 1))
    return sum(excesses) >= needed + 2 * chance and sum(excesses[1:]) >= needed / 6 + 1.5 * chance


def _continues(trigger: Trigger, earlier: Trigger, channels: Sequence[Scored]) -> bool:
    """Whether it is the earlier event's S wave or a further swell: that has not yet died down."""
    if trigger.frame - earlier.frame < _SAME_ONSET:
        return True
    frame, _, channel = trigger.peaks[0]
    level = channels[channel].level[earlier.frame : frame + 8]
    means, at = np.convolve(level, np.full(3, 1 / 3), "same"), frame - earlier.frame
    if at < 3:
        return True
    dip = means[max(at - 4, 1) : at].min()
    decayed = _DECAYED if at > _LATE_ARRIVAL else _DECAYED_BEFORE_S
    rings = dip > _RINGING and dip > decayed * means[: at - 1].max()
    return bool(rings and means[at:].max() < _NEW_AND_LARGER * dip)
