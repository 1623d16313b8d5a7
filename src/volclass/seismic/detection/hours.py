"""All that is found in one hour of a network's waveforms."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from volclass.seismic.activity import RSAM_BANDS_HZ
from volclass.seismic.detection.bands import FRAME_S, HOUR_S, MARGIN_S, Bands
from volclass.seismic.detection.families import SHAPE_STATIONS, SHAPE_TERMS
from volclass.seismic.detection.picks import PICK, measure, onsets
from volclass.seismic.detection.settings import DetectionSettings
from volclass.seismic.detection.trigger import Scored, Trigger, find_triggers, lone_rises, score

KEPT_PICKS = 4
CHANNEL = "S40"
EVENT = np.dtype(
    [
        ("time_s", "f8"),
        ("duration_s", "f4"),
        ("stations", "i4"),
        ("amplitude", "f4"),
        ("calibrated", "?"),
        ("amplitude_channel", CHANNEL),
        ("clipped", "?"),
        ("frequency_index", "f4"),
        ("snr", "f4"),
        ("channels", CHANNEL, KEPT_PICKS),
        ("onsets_s", "f8", KEPT_PICKS),
        ("shapes", "f2", (SHAPE_STATIONS, SHAPE_TERMS)),
        ("template", "S20"),
    ]
)
"""`channels` are the clearest, in order. `template` is the family that found it, if one did."""
MINUTES = np.dtype(
    [
        ("hour", "i8"),
        ("channel", CHANNEL),
        ("calibrated", "?"),
        ("mean", "f4", (len(RSAM_BANDS_HZ), 60)),
        ("median", "f4", (len(RSAM_BANDS_HZ), 60)),
        ("alone", "i4"),
    ]
)
"""`alone` counts the clear rises that no other station showed."""
SPAN = np.dtype([("channel", CHANNEL), ("start_s", "i8"), ("end_s", "i8")])
_FULL_SAY_SNR = 30
_SURE_SCORE, _STRAY_S, _AGREED_S = 7, 3, 1.5
_AT_ONCE_S, _LOUD_SNR, _LONE_BURST_S = 0.1, 300, (1, 3)
_SHAPE_SHARE = 0.15
_SAME_S = 1.5


class Hour(NamedTuple):
    events: np.ndarray
    minutes: np.ndarray
    spans: np.ndarray


def analyse_hour(hour: int, bands: Sequence[Bands], settings: DetectionSettings) -> Hour:
    spans = [(b.channel.encode(), *span) for b in bands for span in b.spans_s + hour * HOUR_S]
    events, minutes = np.zeros(0, EVENT), []
    if spans:
        channels = list(map(score, bands))
        if triggers := find_triggers(channels, settings):
            events = describe_events(hour, channels, *_picked(triggers, channels))
        for one, alone in zip(bands, lone_rises(channels, triggers, settings), strict=True):
            if len(one.spans_s):
                minutes.append((hour, one.channel.encode(), one.calibrated, *one.rsam, alone))
    return Hour(events, np.array(minutes, MINUTES), np.array(spans, SPAN))


def describe_events(
    hour: int,
    channels: Sequence[Scored],
    onsets_s: np.ndarray,
    scores: np.ndarray,
    others_s: Sequence[float] = (),
) -> np.ndarray:
    """The `EVENT`s that begin in the hour, from tables by event and channel that are NaN for none.

    Times run from the start of the margin. Measurements also stop at the onsets of any `others`.
    """
    times_s = _first_onsets(onsets_s, scores)
    # Of triggers that were picked at one onset, the one that most stations showed.
    order = times_s.argsort()
    groups = (np.diff(times_s[order], prepend=-np.inf) >= _SAME_S).cumsum()
    kept = order[np.lexsort([np.isnan(onsets_s[order]).sum(axis=1), groups])]
    kept = kept[np.diff(groups, prepend=0) > 0]
    every_s = np.sort(np.concatenate([times_s[kept], others_s, [np.inf]]))
    kept = kept[(times_s[kept] >= MARGIN_S) & (times_s[kept] < MARGIN_S + HOUR_S)]
    times_s, onsets_s = times_s[kept], onsets_s[kept]
    next_s = every_s[np.searchsorted(every_s, times_s + _SAME_S)]
    seen, picks = np.isfinite(onsets_s), np.zeros(onsets_s.shape, PICK)
    for at, channel in enumerate(channels):
        if (rows := seen[:, at]).any():
            # The next event reaches a far station as late as this one did.
            ends_s = (next_s + (onsets_s[:, at] - times_s).clip(0, _STRAY_S))[rows]
            own_s = onsets_s[rows, at]
            picks[rows, at] = measure(channel, own_s, np.maximum(ends_s, own_s + 1))
    events = _combined(picks, seen, onsets_s)
    events["time_s"] = times_s
    for name in ("time_s", "onsets_s"):
        events[name] += hour * HOUR_S - MARGIN_S
    real: np.ndarray = events[~_are_artefacts(picks, seen, onsets_s)]
    return real


def _picked(
    triggers: Sequence[Trigger], channels: Sequence[Scored]
) -> tuple[np.ndarray, np.ndarray]:
    frames, scores = np.full((2, len(triggers), len(channels)), np.nan)
    for row, trigger in enumerate(triggers):
        for frame, height, at in trigger.peaks:
            frames[row, at], scores[row, at] = frame, height
    previous = np.array([-np.inf, *(trigger.frame for trigger in triggers[:-1])])
    onsets_s = frames * FRAME_S
    for at, channel in enumerate(channels):
        if (rows := np.isfinite(frames[:, at])).any():
            onsets_s[rows, at] = onsets(channel, frames[rows, at].astype(int), previous[rows])
    _move_up_strays(onsets_s, scores, channels)
    return onsets_s, scores


def _move_up_strays(onsets_s: np.ndarray, scores: np.ndarray, channels: Sequence[Scored]) -> None:
    """Where most stations agree on an onset, a pick well before it is of noise or a smaller event.

    It stands if its station is clear and already loud there, as one much nearer the source is.
    """
    ranked, counts = np.sort(onsets_s), np.isfinite(onsets_s).sum(axis=1)
    for row in np.flatnonzero((counts > 3) & (np.nanmax(onsets_s, 1) > ranked[:, 0] + _AGREED_S)):
        own, most = ranked[row, : counts[row]], max(3, (counts[row] + 1) // 2)
        if len(agreed_s := own[: 1 - most][own[most - 1 :] - own[: 1 - most] <= _AGREED_S / 2]):
            for at in np.flatnonzero(onsets_s[row] < agreed_s[0] - _AGREED_S).tolist():
                level = channels[at].level[max(int(onsets_s[row, at] / FRAME_S), 0) :][:16]
                loud = level[:4].max() > level.max() / 10
                if not (loud and scores[row, at] > np.nanmax(scores[row]) / 2):
                    onsets_s[row, at] = agreed_s[0]


def _first_onsets(onsets_s: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The earliest of each event's sure picks, unless it lies far before the rest of them."""
    sure = scores >= np.minimum(np.nanmax(scores, axis=1, keepdims=True), _SURE_SCORE)
    ranked = np.sort(np.where(sure, onsets_s, np.inf))
    middle_s = ranked[np.arange(len(ranked)), (sure.sum(axis=1) - 1) // 2]
    return np.where(ranked >= middle_s[:, None] - _STRAY_S, ranked, np.inf).min(axis=1)


def _combined(picks: np.ndarray, seen: np.ndarray, onsets_s: np.ndarray) -> np.ndarray:
    events, rows = np.zeros(len(picks), EVENT), np.arange(len(picks))
    snr = np.where(seen, picks["snr"].clip(1.01), 0)
    order = np.argsort(-snr, axis=1, kind="stable")[:, :KEPT_PICKS]
    clearest = picks[rows[:, None], order]
    events["channels"][:, : order.shape[1]] = clearest["channel"]
    events["onsets_s"][:, : order.shape[1]] = onsets_s[rows[:, None], order]
    clear = clearest["snr"][:, :SHAPE_STATIONS] >= _SHAPE_SHARE * np.minimum(
        clearest["snr"][:, :1], _FULL_SAY_SNR
    )
    events["shapes"][:, : clear.shape[1]] = clearest["shape"][:, :SHAPE_STATIONS] * clear[..., None]
    events["duration_s"], events["snr"] = clearest["duration_s"][:, 0], clearest["snr"][:, 0]
    events["stations"] = seen.sum(axis=1)
    # A noisy station may have the largest swing and yet hardly show the event.
    counted = snr >= np.minimum(snr.max(axis=1, keepdims=True), _FULL_SAY_SNR) / 3
    counted &= picks["calibrated"] | ~(counted & picks["calibrated"]).any(axis=1, keepdims=True)
    largest = picks[rows, np.where(counted, picks["amplitude"], -1).argmax(axis=1)]
    events["amplitude"], events["calibrated"] = largest["amplitude"], largest["calibrated"]
    events["amplitude_channel"], events["clipped"] = largest["channel"], largest["clipped"]
    indices = picks["frequency_index"]
    weights = (snr.clip(1, _FULL_SAY_SNR) - 1) * np.isfinite(indices)
    with np.errstate(invalid="ignore"):
        events["frequency_index"] = np.nansum(weights * indices, axis=1) / weights.sum(axis=1)
    return events


def _are_artefacts(picks: np.ndarray, seen: np.ndarray, onsets_s: np.ndarray) -> np.ndarray:
    """The start of tremor, and pulses that are at one station or at all in the same instant."""
    weights = np.where(seen, picks["snr"].clip(1, _FULL_SAY_SNR), 0)
    sustained = (weights * picks["sustained"]).sum(axis=1) > weights.sum(axis=1) / 2
    # An icequake beside one station can be as brief as static, but not at two, nor if it is large.
    lengths_s, least_s = picks["burst_s"], np.where(picks["snr"] > _LOUD_SNR, *_LONE_BURST_S)
    shared = np.count_nonzero(lengths_s, axis=1, keepdims=True) > 1
    bursts = lengths_s >= np.where(shared, FRAME_S, least_s)
    pulses = seen & (picks["pulse"] | bursts)
    times_s = np.ma.masked_where(~pulses, onsets_s)
    at_once = np.ma.filled(times_s.max(axis=1) - times_s.min(axis=1), np.inf) <= _AT_ONCE_S
    return sustained | (at_once & ((weights * pulses).sum(axis=1) > weights.sum(axis=1) * 2 / 3))
