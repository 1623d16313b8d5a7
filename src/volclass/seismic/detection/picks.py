"""What each station shows of an event: its onset, length, amplitude, spectrum and waveform."""

import numpy as np
from scipy import fft

from volclass.seismic.detection.bands import FRAME_S, FRAMES, RATE_HZ, TOP_HZ
from volclass.seismic.detection.families import SHAPE_TERMS, shapes_at
from volclass.seismic.detection.trigger import Scored
from volclass.seismic.faults import is_clipped
from volclass.seismic.features import LOWER_BAND_HZ, UPPER_BAND_HZ

PICK = np.dtype(
    [
        ("channel", "S40"),
        ("snr", "f4"),
        ("duration_s", "f4"),
        ("amplitude", "f4"),
        ("calibrated", "?"),
        ("clipped", "?"),
        ("frequency_index", "f4"),
        ("sustained", "?"),
        ("pulse", "?"),
        ("burst_s", "f4"),
        ("shape", "f2", SHAPE_TERMS),
    ]
)
"""`snr` is a ratio of power."""
LONGEST_S = 180
_PER_FRAME = round(FRAME_S * RATE_HZ)
_WALK, _AIC_S, _LEAD_S = 60, 2.5, 0.5
_ABOVE_NOISE, _ENDED = 2.2, 1.8
_SUDDEN, _P_BEFORE_S, _FLOOR_OF_PEAK = 30, 8, 0.002
_SUSTAINED = 5
"""If the peak of the first minute is under this many times the power that lasts, it is tremor."""
_INDEX_S = (4, 20)
_LOWEST_TOP_HZ, _MAY_CLIP_SNR = 15, 100
_PULSE_SHARE, _PULSE_SWINGS = 0.9, 5
_LONGEST_BURST_S, _STEADY_SHARE, _DEAD_SHARE, _BURST_SNR = 40, 0.3, 0.01, 30


def onsets(channel: Scored, frames: np.ndarray, previous: np.ndarray) -> np.ndarray:
    """In seconds, for rises at `frames`. None is put before the `previous` event's frame."""
    level = channel.level
    behind = (frames[:, None] - np.arange(_WALK)).clip(1)
    levels = np.where(
        behind > previous[:, None] + 4, (level[behind] + level[behind - 1]) / 2, np.inf
    )
    peak = level[(frames[:, None] + np.arange(8)).clip(max=FRAMES - 1)].max(axis=1)
    # What lies well before a sudden rise is another event, too small to have triggered.
    sudden = peak > _SUDDEN * levels[:, :_P_BEFORE_S].min(axis=1)
    levels[sudden, _P_BEFORE_S:] = np.inf
    floor = np.maximum(_ABOVE_NOISE * levels.min(axis=1).clip(1), _FLOOR_OF_PEAK * peak)
    first = frames - (levels <= floor[:, None]).argmax(axis=1)
    # The score of a long average can peak before the rise begins.
    ahead = level[(first[:, None] + np.arange(_WALK // 3)).clip(max=FRAMES - 1)]
    first += (ahead > np.minimum(floor, ahead.max(axis=1) * 0.6)[:, None]).argmax(axis=1)
    count = round(2 * _AIC_S * RATE_HZ)
    starts = first * _PER_FRAME - count * 11 // 20
    pieces = _cut(channel.bands.trace, starts - 1, count + 1)
    # Differences bring out a sharp onset, but bury a slow one.
    plain, sharp = _change_points(pieces[:, 1:]), _change_points(np.diff(pieces))
    return (starts + np.where(sharp[1] > plain[1], sharp[0], plain[0])) / RATE_HZ


def measure(channel: Scored, onsets_s: np.ndarray, next_s: np.ndarray) -> np.ndarray:
    """`PICK`s, each measured as far as the next event at most."""
    bands, picks = channel.bands, np.zeros(len(onsets_s), PICK)
    frames, room_s = (onsets_s / FRAME_S).astype(int).clip(0, FRAMES - 1), next_s - onsets_s
    room_s = room_s.clip(max=LONGEST_S)
    durations_s, picks["snr"], picks["sustained"] = _lengths(channel, frames, room_s)
    starts = np.round(onsets_s * RATE_HZ).astype(int)
    ends = starts + (np.maximum(durations_s, np.minimum(room_s, 2)) * RATE_HZ).astype(int) + 1
    sizes = [np.abs(bands.trace[max(a, 0) : b]).max(initial=0) for a, b in zip(starts, ends)]  # noqa: B905
    picks["channel"], picks["calibrated"] = bands.channel.encode(), bands.calibrated
    picks["duration_s"] = durations_s
    picks["amplitude"], picks["pulse"] = sizes, _are_pulses(bands.trace, starts)
    for at in np.flatnonzero(picks["snr"] > _MAY_CLIP_SNR):
        raw = bands.raw(onsets_s[at], onsets_s[at] + min(durations_s[at], _INDEX_S[1]))
        picks["clipped"][at] = raw.size and np.ptp(raw) > 0 and is_clipped(raw)
    unseen = np.append(np.flatnonzero(bands.blind), np.inf)
    until_gap_s = (unseen[unseen.searchsorted(frames + 2)] + 1) * FRAME_S - onsets_s
    bursts_s = _burst_lengths(bands.trace, starts)
    picks["burst_s"] = bursts_s * (until_gap_s > bursts_s + 1)
    indices = _indices(channel, starts, durations_s, np.minimum(room_s, until_gap_s))
    picks["frequency_index"] = np.where(picks["clipped"], np.nan, indices)
    picks["shape"] = shapes_at(bands.trace, starts, room_s)
    return picks


def _cut(trace: np.ndarray, starts: np.ndarray, count: int) -> np.ndarray:
    firsts = [min(max(start, 0), len(trace) - count) for start in starts.tolist()]
    return np.array([trace[first : first + count] for first in firsts])


def _change_points(pieces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each row's variance rises, by Akaike's criterion, and how much that explains."""
    squares = np.square(pieces, dtype=float)
    # Nothing after the peak says where it began. The floor hides the filters' faint precursor.
    squares += 1e-4 * squares.max(axis=1, keepdims=True) + 1e-300
    energy, count = squares.cumsum(axis=1), pieces.shape[1]
    before = np.arange(1, count)
    quiet, loud = energy[:, :-1] / before, (energy[:, -1:] - energy[:, :-1]) / before[::-1]
    mean = energy[:, -1:] / count
    gains = -before * np.log(quiet / mean) - before[::-1] * np.log((loud / mean).clip(1e-9))
    gains = np.where(loud > quiet, gains, 0)[:, 10:-10]
    return np.where(gains.any(axis=1), gains.argmax(axis=1) + 11, count // 2), gains.max(axis=1)


def _lengths(
    channel: Scored, frames: np.ndarray, room_s: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each event's duration, its peak over the noise, and whether it goes on like tremor."""
    bands, count = channel.bands, round(LONGEST_S / FRAME_S)
    spans = (frames[:, None] + np.arange(count)).clip(max=FRAMES - 1)
    ratios = bands.power[:, spans] / channel.background[:, frames, None]
    # A band counts as far as the event shows in it.
    weights = (ratios[..., :16].mean(axis=2) - 1).clip(0.05, 3)
    level = np.einsum("be,bef->ef", weights / weights.sum(axis=0), ratios)
    blind = bands.blind[spans]
    level = np.where(blind, 0, level)
    means = (level[:, :-3] + level[:, 1:-2] + level[:, 2:-1] + level[:, 3:]) / 4
    steps = np.arange(means.shape[1])
    own = steps * FRAME_S < np.maximum(room_s - 2, FRAME_S)[:, None]
    peaks = np.where(own, means, 0)[:, :20].argmax(axis=1)
    ended = (means < _ENDED) & ~blind[:, 3:] & (steps >= peaks[:, None])
    last = np.where(ended.any(axis=1), ended.argmax(axis=1) + 1, count)
    # If it ends in a gap, it lasted as far as it was recorded.
    recorded = np.maximum.accumulate(np.where(blind, 0, np.arange(1, count + 1)), axis=1)
    seen_for = recorded[np.arange(len(last)), (last - 2).clip(0)] + 1
    durations_s = np.minimum(np.minimum(last, seen_for) * FRAME_S, room_s).clip(1)
    snr = np.where(own & (steps <= last[:, None]), means, 0)[:, : count // 3].max(axis=1)
    late = np.sort(np.where(blind, np.inf, level)[:, count // 3 :])
    seen = np.isfinite(late).sum(axis=1)
    lasting = np.where(seen >= 20, late[np.arange(len(late)), seen // 4], 0) * 1.3
    return durations_s, snr, (lasting > _ENDED) & (snr < _SUSTAINED * lasting)


def _indices(
    channel: Scored, starts: np.ndarray, durations_s: np.ndarray, room_s: np.ndarray
) -> np.ndarray:
    """The frequency index of each event alone: over its own length, and less the noise before it.

    Over a fixed 20 s, a small event's index would be that of the noise.
    """
    bands, count, lead = channel.bands, _INDEX_S[1] * RATE_HZ, round(_LEAD_S * RATE_HZ)
    if bands.top_hz < _LOWEST_TOP_HZ:
        return np.full(len(starts), np.nan)
    lengths = np.minimum((durations_s + _LEAD_S).clip(*_INDEX_S), room_s + _LEAD_S) * RATE_HZ
    hz = fft.rfftfreq(count, 1 / RATE_HZ)
    lower = (hz >= LOWER_BAND_HZ[0]) & (hz < LOWER_BAND_HZ[1])
    upper = (hz >= UPPER_BAND_HZ[0]) & (hz <= min(UPPER_BAND_HZ[1], TOP_HZ, bands.top_hz))
    means = np.column_stack([lower / lower.sum(), upper / upper.sum()]).astype(np.float32)
    steps = np.arange(count, dtype=np.float32)
    edge = np.minimum(steps, lengths.astype(np.float32)[:, None] - steps)
    taper = np.sin(np.pi / 2 * (edge / lead).clip(0, 1)) ** 2
    event, noise = (
        np.abs(fft.rfft(_cut(bands.trace, first, count) * taper)) ** 2
        for first in (starts - lead, starts - lead - lengths.astype(int))
    )
    event, noise = np.sqrt(event) @ means, np.sqrt(noise) @ means
    # What went before may be another event, which has died away by now.
    quiet = channel.background[:, starts // _PER_FRAME]
    span = (starts // _PER_FRAME)[:, None] - np.arange(1, 41)
    inside = np.arange(40) * _PER_FRAME < lengths[:, None]
    before = (bands.power[:, span.clip(0)] * inside).sum(axis=2) / inside.sum(axis=1)
    shares = (quiet / (before + 1e-35)).clip(max=1)
    share = np.column_stack([shares[1:3].mean(axis=0), shares[3:].mean(axis=0)])
    alone = np.sqrt(np.maximum(event**2 - share * noise**2, 0.1 * event**2)) + 1e-30
    return np.where(room_s < _INDEX_S[0], np.nan, np.log10(alone[:, 1] / alone[:, 0]))


def _are_pulses(trace: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """A knock or a calibration pulse is a swing or two of the sensor, with no coda."""
    count = 6 * RATE_HZ
    pieces = _cut(trace, starts - RATE_HZ // 2, count)
    noise = np.square(_cut(trace, starts - count - RATE_HZ // 2, count)).mean(axis=1, keepdims=True)
    sizes = np.abs(pieces)
    peaks, steps = sizes[:, : count // 2].argmax(axis=1)[:, None], np.arange(count)
    excess = np.square(pieces) - noise
    near = (steps > peaks - RATE_HZ // 2) & (steps < peaks + 3 * RATE_HZ // 2)
    brief = (excess * near).sum(axis=1) > _PULSE_SHARE * excess[:, : 5 * RATE_HZ].sum(axis=1)
    limit = np.maximum(sizes.max(axis=1, keepdims=True) / 5, 3 * np.sqrt(noise))
    swings = np.count_nonzero(np.diff(np.sign(pieces) * (sizes > limit)), axis=1) / 2
    return brief & (swings <= _PULSE_SWINGS) & (sizes.max(axis=1) > 7 * np.sqrt(noise[:, 0]))


def _burst_lengths(trace: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """In seconds, or 0. Static and calibration tones hold their strength, and stop dead."""
    frames = _cut(trace, starts - 4 * _PER_FRAME, _LONGEST_BURST_S * RATE_HZ)
    frames = frames.reshape(len(starts), -1, _PER_FRAME)
    power = np.einsum("efs,efs->ef", frames, frames)
    noise, early, power = power[:, :3].mean(axis=1), power[:, 4:6].max(axis=1), power[:, 5:]
    ends = (power < _STEADY_SHARE * early[:, None]).argmax(axis=1)[:, None]
    steps = np.arange(power.shape[1])
    steady = _STEADY_SHARE * (power * (steps < ends)).max(axis=1) < early
    # The trace's high-pass filter rings for a second.
    after = (power * ((steps > ends + 1) & (steps <= ends + 4))).sum(axis=1) / 3
    dead = (after < 2 * noise + _DEAD_SHARE * early) & (early > _BURST_SNR * noise)
    lengths_s: np.ndarray = steady * dead * (ends[:, 0] + 1) * FRAME_S
    return lengths_s
