"""Where an event begins, and how far it stands above the noise."""

from functools import lru_cache
from math import inf

import numpy as np

from volclass.seismic.filters import causal, filtered, unbroken_run
from volclass.seismic.phases import earliest_phase, first_rise, frame_samples
from volclass.seismic.recordings import Recording
from volclass.seismic.settings import CURRENT, Preprocessing, WindowSettings

_STEPS_PER_WINDOW = 20
# Ratios of power. The floor keeps a pick from depending on noise that is too weak to matter.
_CLEAR_OF_NOISE = 10
_ABOVE_NOISE = 5
_FLOOR_OF_PEAK = 0.002
_ROUGH_S = (-2, 3.5)
NO_EVENT = 1.0
"""The ratio of a window in which nothing stands out from steady noise."""
_FRAMES_PER_WINDOW = 20
_BANDS = np.array([(0, 1), (1, 2), (2, 3), (3, 4), (1, 3), (2, 4), (0, 4)])
"""From and to, in quarters of the window's band on a log scale."""
_SPANS = np.array([2, 5, 12])
"""How many half-overlapping frames are averaged."""
_QUIET_SHARE = 0.1
# Standard deviations that steady noise seldom reaches. A band of few frequencies needs more, since
# one spectral peak, such as the microseism, makes them all beat together.
_SIGNIFICANT, _SIGNIFICANT_IF_NARROW = 7, 9
_NARROW_BINS = 6
_FULL_SAY_SNR = 100
_LEAST_SHARE_OF_BEST = 0.1


def pick_in_file(
    recording: Recording, first: int, last: int, window: WindowSettings, rough_s: float | None
) -> float:
    """The time of the first arrival, up to a window before the strongest event's `rough_s`."""
    rough_s = pick_strongest(recording, first, last, window) if rough_s is None else rough_s
    first = max(first, recording.index(rough_s - 1.25 * window.length_s))
    last = min(last, recording.index(rough_s + window.length_s / 2))
    trace = filtered(recording, first, last, window, causal)
    start_s = recording.start_s + first / recording.rate_hz
    start, end = (max(round((rough_s + off_s - start_s) * window.rate_hz), 0) for off_s in _ROUGH_S)
    near = trace[start:end]
    change = _change_point(near, _FLOOR_OF_PEAK * _power(near) / 10 + 1e-300)
    rises = _power(near[change:]) > _power(near[:change])
    onset = start + change if rises else round((rough_s - start_s) * window.rate_hz)
    phase = earliest_phase(trace, onset - window.samples, onset, window)
    return start_s + (_refined(trace, *phase, window) if phase else onset) / window.rate_hz


def pick_strongest(recording: Recording, first: int, last: int, window: WindowSettings) -> float:
    """The time of the strongest event's onset; failing one, that of the loudest window."""
    trace = filtered(recording, first, last, window, causal)
    onset = _pick(trace, 0, len(trace), window)
    if onset is None:
        loudest_end = int(_trailing_power(trace, window.samples).argmax()) + 1
        onset = max(loudest_end - window.samples, 0) + round(window.before_s * window.rate_hz)
    return recording.start_s + first / recording.rate_hz + onset / window.rate_hz


def pick_near(
    recording: Recording,
    first: int,
    last: int,
    window: WindowSettings,
    arrival_s: float,
    tolerance_s: float,
    steps: Preprocessing = CURRENT,
    between_s: tuple[float, float] = (-inf, inf),
) -> float | None:
    """The time of the first onset within `tolerance_s` of the expected arrival, if there is one.

    `between_s` keeps it from those of the events before and after.
    """
    # The recording's own margin takes up the filter's start.
    last = min(last, recording.index(arrival_s + tolerance_s + window.length_s / 2))
    trace = filtered(recording, first, last, window, causal, pad=False)
    start_s = recording.start_s + first / recording.rate_hz
    limits_s = np.clip([arrival_s - tolerance_s, arrival_s + tolerance_s], *between_s)
    earliest, latest = (round((limit_s - start_s) * window.rate_hz) for limit_s in limits_s)
    earliest = max(earliest, 0)
    onset = _pick(trace, earliest, latest + window.samples // 5, window)
    if steps.separates_events:
        onset = _first_arrival(trace, earliest, latest, onset, window)
    found = onset is not None and earliest <= onset <= latest
    return start_s + (onset or 0) / window.rate_hz if found else None


def signal_to_noise(trace: np.ndarray, lead: int, window: WindowSettings) -> float:
    """The power of the loudest stretch after `lead` over that of a quiet one, in the best band.

    Only a ratio that chance would hardly give counts. So a slow rise over a wide band counts when
    it is slight, and a short burst in a narrow one only when it is strong.
    """
    positions, taper, bands, means, significant = _layout(len(trace), window)
    if not len(positions):
        return NO_EVENT
    spectra = np.fft.rfft(trace.take(positions) * taper)
    power = spectra.real**2 + spectra.imag**2
    power += 1e-9 * power.max() + 1e-300
    # With each frequency at its own usual level, a hum or the microseism cannot rule a band.
    usual = np.exp(np.log(power).sum(axis=0) / len(power))
    levels = means @ (power @ (bands / usual[:, None]))
    loud = levels[:, 2 * lead // len(taper) :].max(axis=1, initial=0)
    quiet = np.sort(levels, axis=1)[:, int(_QUIET_SHARE * len(positions))]
    ratios = loud / quiet
    return float(ratios.max(where=ratios > significant, initial=NO_EVENT))


def slow_signal_to_noise(
    recording: Recording, onset_s: float, reach_s: float, window: WindowSettings
) -> float:
    """The same within `reach_s` of an onset, for an event too slow to show in its window."""
    first, last = unbroken_run(
        recording.samples, min(recording.index(onset_s), len(recording.samples) - 1)
    )
    first = max(first, recording.index(onset_s - reach_s))
    trace = filtered(recording, first, min(last, recording.index(onset_s + reach_s)), window)
    length_s = min(reach_s, len(trace) // window.rate_hz)
    return signal_to_noise(trace, 0, window.model_copy(update={"length_s": length_s}))


def station_weights(snr: np.ndarray) -> np.ndarray:
    """In proportion to an event's power over the noise's, up to 20 dB, and 0 far below the best.

    If no station saw anything, all count alike.

    >>> station_weights(np.array([5000, 100, 50.5, 5, 1])).tolist()
    [1.0, 1.0, 0.5, 0.0, 0.0]
    """
    excess = np.minimum(snr, _FULL_SAY_SNR) - NO_EVENT
    if not excess.any():
        return np.ones(len(snr))
    shares = excess / excess.max()
    return np.where(shares < _LEAST_SHARE_OF_BEST, 0, shares)


def _pick(trace: np.ndarray, earliest: int, latest: int, window: WindowSettings) -> int | None:
    """Walk back from the peak of the power to the noise, and refine that place by AIC."""
    step = max(4, window.samples // _STEPS_PER_WINDOW)
    power = _trailing_power(trace, step)
    if earliest >= min(latest, len(power)) or len(power) <= step:
        return None
    peak = earliest + int(power[earliest:latest].argmax())
    around = power[max(step, peak - window.samples) : peak + window.samples]
    noise = np.partition(around, len(around) // 10)[len(around) // 10]
    if power[peak] <= _CLEAR_OF_NOISE * noise:
        return None
    limit = max(0, peak - window.samples * 3 // 4)
    threshold = max(_ABOVE_NOISE * noise, _FLOOR_OF_PEAK * power[peak])
    quiet = np.flatnonzero(power[limit:peak] < threshold)
    if not len(quiet):
        return limit
    rise = limit + int(quiet[-1])
    start = max(0, rise - 3 * step // 2)
    return start + _change_point(trace[start : rise + step], threshold / 100)


def _first_arrival(
    trace: np.ndarray, earliest: int, latest: int, strongest: int | None, window: WindowSettings
) -> int | None:
    """The onset of the `strongest` may be that of S, or of a larger event, or in a coda."""
    onset = strongest if strongest is not None and strongest >= earliest else None
    if rise := first_rise(trace, earliest, latest, window):
        risen = max(_refined(trace, *rise, window), earliest)
        if onset is None or risen < onset - 2 * frame_samples(window):
            onset = risen
    if onset is not None and (phase := earliest_phase(trace, earliest, onset, window)):
        return max(_refined(trace, *phase, window), earliest)
    return onset


def _refined(trace: np.ndarray, rough: int, is_high: bool, window: WindowSettings) -> int:
    """The change point near a `rough` onset; in the trace's slope, if high frequencies lead."""
    hop = frame_samples(window)
    start = max(rough - 5 * hop, 0)
    near = trace[start : rough + 3 * hop]
    near = np.diff(near) if is_high else near
    return start + _change_point(near, _FLOOR_OF_PEAK * _power(near) + 1e-300)


def _power(trace: np.ndarray) -> float:
    return float(trace @ trace / len(trace))


def _trailing_power(trace: np.ndarray, count: int) -> np.ndarray:
    energy = np.cumsum(trace**2)
    energy[count:] -= energy[:-count].copy()
    return energy / count


def _change_point(trace: np.ndarray, floor: float) -> int:
    """The split into two variances with the least Akaike criterion (Maeda 1985).

    ObsPy's `aic_simple` has no `floor`, so on a clean trace it picks the filter's faint precursor.
    """
    energy = (trace**2 + floor).cumsum()
    before = np.arange(1.0, len(trace))
    after = before[::-1]
    criterion = before * np.log(energy[:-1] / before)
    criterion += after * np.log((energy[-1] - energy[:-1]) / after)
    return int(criterion.argmin()) + 1


@lru_cache(64)
def _layout(count: int, window: WindowSettings) -> tuple[np.ndarray, ...]:
    """The samples and taper of frames, bins of bands, frames of means, and significant ratios."""
    hop = max(4, window.samples // _FRAMES_PER_WINDOW // 2)
    starts = np.arange(0, count - 2 * hop + 1, hop)
    bins_hz = np.fft.rfftfreq(2 * hop, 1 / window.rate_hz)
    edges_hz = np.geomspace(max(window.band_hz[0], bins_hz[1]), window.top_hz, _BANDS.max() + 1)
    limits = edges_hz[_BANDS]
    bands = np.array([(bins_hz >= 0.999 * low) & (bins_hz < high) for low, high in limits], float)
    bands = bands[bands.any(axis=1)]
    frames = np.arange(len(starts))
    spans = np.minimum(_SPANS, len(starts))[:, None, None]
    first = np.clip(frames[:, None] - spans // 2, 0, len(starts) - spans)
    means = ((frames >= first) & (frames < first + spans)).astype(float)
    # A Hann taper leaves about two neighbouring bins for each independent one.
    independent = spans[:, 0] * (bands.sum(axis=1) + 1) / 2
    deviations = np.where(bands.sum(axis=1) <= _NARROW_BINS, _SIGNIFICANT_IF_NARROW, _SIGNIFICANT)
    # The cube root of a mean of n powers is nearly normal, and varies by 1 / (3 sqrt(n)) of itself.
    half_gap = (deviations / (6 * np.sqrt(independent.clip(1)))).clip(max=0.99)
    significant = ((1 + half_gap) / (1 - half_gap)) ** 3
    taper = np.hanning(2 * hop + 1)[:-1]
    return starts[:, None] + np.arange(2 * hop), taper, bands.T, means, significant
