"""Where an event begins."""

import numpy as np

from volclass.seismic.filters import causal, filtered
from volclass.seismic.recordings import Recording
from volclass.seismic.settings import WindowSettings

_STEPS_PER_WINDOW = 20
# Ratios of power. The floor keeps a pick from depending on noise that is too weak to matter.
_CLEAR_OF_NOISE = 10
_ABOVE_NOISE = 5
_FLOOR_OF_PEAK = 0.002


def pick_in_file(recording: Recording, first: int, last: int, window: WindowSettings) -> float:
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
) -> float:
    """The time of an onset within `tolerance_s` of the expected arrival, else that arrival."""
    # The recording's own margin takes up the filter's start.
    last = min(last, recording.index(arrival_s + tolerance_s + window.length_s / 2))
    trace = filtered(recording, first, last, window, causal, pad=False)
    start_s = recording.start_s + first / recording.rate_hz
    earliest = max(0, round((arrival_s - tolerance_s - start_s) * window.rate_hz))
    latest = round((arrival_s + tolerance_s - start_s) * window.rate_hz)
    onset = _pick(trace, earliest, latest + window.samples // 5, window)
    found = onset is not None and earliest <= onset <= latest
    return start_s + (onset or 0) / window.rate_hz if found else arrival_s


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


def _trailing_power(trace: np.ndarray, count: int) -> np.ndarray:
    energy = np.cumsum(trace**2)
    energy[count:] -= energy[:-count].copy()
    return energy / count


def _change_point(trace: np.ndarray, floor: float) -> int:
    """The split into two variances with the least Akaike criterion (Maeda 1985)."""
    energy = np.cumsum(trace**2 + floor)
    before = np.arange(1, len(trace))
    after = before[::-1]
    criterion = before * np.log(energy[:-1] / before)
    criterion += after * np.log((energy[-1] - energy[:-1]) / after)
    return int(criterion.argmin()) + 1
