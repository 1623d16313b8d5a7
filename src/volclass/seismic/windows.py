"""An event's window: checked, filtered with room to spare, cut, and tapered at its edges."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from volclass.seismic.filters import filtered, unbroken_run
from volclass.seismic.preprocessing import CURRENT, Preprocessing
from volclass.seismic.quality import check_samples
from volclass.seismic.recordings import Recording
from volclass.seismic.settings import WindowSettings
from volclass.seismic.signal_to_noise import signal_to_noise, station_weights

TAPERED_SHARE = 0.01
LONGER_SPAN = (-0.5, 2.0)
"""What a rater may ask to see, in window lengths from the onset."""


@dataclass(frozen=True)
class Window:
    """Filtered samples in proportion to ground velocity; fewer if the file is short.

    Times are seconds since 1970, UTC.
    """

    channel: str
    start_s: float
    onset_s: float
    samples: np.ndarray
    snr: float
    """NaN if there was no other station to weigh it against."""
    sensor: str
    """The name that the station term of the channel's epoch goes by."""


def cut_window(
    recording: Recording,
    sensor: str,
    start_s: float,
    length_s: float,
    onset_s: float,
    window: WindowSettings,
    steps: Preprocessing = CURRENT,
    with_snr: bool = True,
) -> Window:
    """Cut `length_s`, or raise `UnusableError`."""
    first = recording.index(start_s)
    last = first + round(length_s * recording.rate_hz)
    pad = round(window.pad_s * recording.rate_hz)
    check_samples(recording, first, last, pad, steps)
    lead = _recorded_lead(recording, first, pad, window) if with_snr else 0
    with_lead = filtered(recording, first, last, window, lead=lead)
    recorded = with_lead[lead:][: window.samples]
    if length_s >= window.length_s and len(recorded) < window.samples:
        # A rate that does not divide the window evenly can leave it one sample short.
        recorded = np.resize(recorded, window.samples)
    samples = (recorded * _edge_taper(len(recorded))).astype(np.float32)
    start_s = recording.start_s + first / recording.rate_hz
    snr = signal_to_noise(with_lead, lead, window) if with_snr else np.nan
    name = sensor if steps.uses_metadata else recording.channel
    return Window(recording.channel, start_s, onset_s, samples, snr, name)


def weights_of(windows: Sequence[Window], steps: Preprocessing) -> np.ndarray:
    """How much say each of an event's windows has."""
    if len(windows) == 1 or not steps.weights_stations:
        return np.ones(len(windows))
    return station_weights(np.array([cut.snr for cut in windows]))


def with_say(windows: Sequence[Window], steps: Preprocessing) -> list[Window]:
    """An event's windows that have any say, the weightiest first and otherwise in their order."""
    weights = weights_of(windows, steps)
    return [windows[at] for at in np.argsort(-weights, kind="stable") if weights[at]]


def _recorded_lead(recording: Recording, first: int, pad: int, window: WindowSettings) -> int:
    """How much of the padding is real. An event that fills its window shows only against that."""
    earlier = recording.samples[max(first - pad + 1, 0) : first]
    start, stop = unbroken_run(earlier, len(earlier))
    return int((stop - start) * window.rate_hz / recording.rate_hz)


@lru_cache(16)
def _edge_taper(count: int) -> np.ndarray:
    """A Hann taper on the outermost hundredth at each end, which is over before the onset."""
    from_edge = np.minimum(np.arange(count), np.arange(count)[::-1])
    return np.sin(np.pi / 2 * (from_edge / max(1, int(TAPERED_SHARE * count))).clip(0, 1)) ** 2
