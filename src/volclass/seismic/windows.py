"""An event's window: checked, filtered with room to spare, cut, and tapered at its edges."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from volclass.seismic.filters import filtered
from volclass.seismic.quality import check_samples
from volclass.seismic.recordings import Recording
from volclass.seismic.settings import WindowSettings

TAPERED_SHARE = 0.01
LONGER_SPAN = (-0.5, 2.0)
"""What a rater may ask to see, in window lengths from the onset."""


@dataclass(frozen=True)
class Window:
    """Filtered samples in the recording's own units; fewer if the file is short.

    Times are seconds since 1970, UTC.
    """

    channel: str
    start_s: float
    onset_s: float
    samples: np.ndarray


def cut_window(
    recording: Recording, start_s: float, length_s: float, onset_s: float, window: WindowSettings
) -> Window:
    """Cut `length_s`, or raise `UnusableError`."""
    first = recording.index(start_s)
    last = first + round(length_s * recording.rate_hz)
    check_samples(recording, first, last, round(window.pad_s * recording.rate_hz))
    recorded = filtered(recording, first, last, window)[: window.samples]
    if length_s >= window.length_s and len(recorded) < window.samples:
        # A rate that does not divide the window evenly can leave it one sample short.
        recorded = np.resize(recorded, window.samples)
    samples = (recorded * _edge_taper(len(recorded))).astype(np.float32)
    return Window(
        recording.channel, recording.start_s + first / recording.rate_hz, onset_s, samples
    )


@lru_cache(16)
def _edge_taper(count: int) -> np.ndarray:
    """A Hann taper on the outermost hundredth at each end, which is over before the onset."""
    from_edge = np.minimum(np.arange(count), np.arange(count)[::-1])
    return np.sin(np.pi / 2 * (from_edge / max(1, int(TAPERED_SHARE * count))).clip(0, 1)) ** 2
