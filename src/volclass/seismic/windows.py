"""An event's window: checked for faults, filtered, cut, and tapered at its edges."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from math import inf

import numpy as np

from volclass.seismic.envelopes import Envelopes, measure_envelopes
from volclass.seismic.faults import Reason, UnusableError, check_continuity, check_samples
from volclass.seismic.filters import both_ways, filtered, unbroken_run
from volclass.seismic.onset import signal_to_noise, station_weights
from volclass.seismic.phases import next_onset
from volclass.seismic.recordings import Recording
from volclass.seismic.scales import LEAD_S, SECONDS, outline_event
from volclass.seismic.settings import CURRENT, Preprocessing, WindowSettings

# A pick may be a little late.
_BEFORE_NEXT_S = 0.1
_LENGTHS = 50
TAPERED_SHARE = 0.01
LONGER_SPAN = (-0.5, 2.0)
"""What a rater may ask to see, in window lengths from the onset."""


@dataclass(frozen=True)
class Window:
    """Filtered samples in proportion to ground velocity; fewer if the file or the event ends.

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
    outline: np.ndarray | None = None
    """The whole event, as `scales.outline_event` gives it."""


def cut_window(
    recording: Recording,
    sensor: str,
    start_s: float,
    length_s: float,
    onset_s: float,
    window: WindowSettings,
    steps: Preprocessing = CURRENT,
    with_snr: bool = True,
    next_s: float = inf,
    s_until_s: float = -inf,
) -> Window:
    """Cut `length_s`, or up to the next event, or raise `UnusableError`.

    That event is found in the samples, unless it is known to begin at `next_s`. An arrival before
    `s_until_s` is probably this event's S.
    """
    first = recording.index(start_s)
    last = first + round(length_s * recording.rate_hz)
    pad = round(window.pad_s * recording.rate_hz)
    wants_lead = with_snr or steps.separates_events
    lead = _recorded_lead(recording, first, pad, window) if wants_lead else 0
    start_s, with_lead = recording.start_s + first / recording.rate_hz, None
    is_ended = False
    if steps.separates_events:
        recorded = min(unbroken_run(recording.samples, max(first, 0))[1], last)
        if first >= 0 and recorded - first > recording.rate_hz * window.enough_s / 2:
            with_lead, sharp = filtered(recording, first, recorded, window, both_ways, lead=lead)
            times_s = onset_s, max(s_until_s, onset_s + window.enough_s)
            onset, s_until = (lead + round((at_s - start_s) * window.rate_hz) for at_s in times_s)
            if (found := next_onset(sharp, onset, s_until, window)) is not None:
                next_s = min(next_s, start_s + (found - lead) / window.rate_hz + _BEFORE_NEXT_S)
        if next_s - onset_s < window.enough_s:
            if with_lead is not None:
                check_continuity(recording, first, recorded, pad)
            raise UnusableError(
                Reason.OVERLAPPED,
                f"the next event begins {max(next_s - onset_s, 0):.1f} s after it at "
                f"{recording.channel}, and {window.enough_s:g} s are needed.",
            )
        if next_s < start_s + length_s + window.pad_s:
            # The filter runs backwards too, and would ring ahead of a larger event.
            end = recording.index(next_s - _BEFORE_NEXT_S)
            recording, with_lead = replace(recording, samples=recording.samples[:end]), None
            if end < last:
                last, length_s, is_ended = end, (end - first) / recording.rate_hz, True
    check_samples(recording, first, last, pad, steps)
    if with_lead is None:
        with_lead = filtered(recording, first, last, window, lead=lead)
    cut = with_lead[lead:][: window.samples]
    if is_ended:
        # Windows of one length are measured together.
        cut = cut[: len(cut) - len(cut) % max(1, window.samples // _LENGTHS)]
    if length_s >= window.length_s and len(cut) < window.samples:
        # A rate that does not divide the window evenly can leave it one sample short.
        cut = np.resize(cut, window.samples)
    samples = (cut * _edge_taper(len(cut))).astype(np.float32)
    snr = signal_to_noise(with_lead, lead, window) if with_snr else np.nan
    name = sensor if steps.uses_metadata else recording.channel
    return Window(recording.channel, start_s, onset_s, samples, snr, name)


def with_outline(
    cut: Window,
    vertical: Recording,
    horizontals: Iterable[Recording],
    window: WindowSettings,
    envelopes: Envelopes | None = None,
) -> Window:
    """With the whole event, as far as it was recorded. The vertical's `envelopes` may be known."""

    def around_onset(recording: Recording) -> Envelopes | None:
        start = max(recording.index(cut.onset_s - LEAD_S), 0)
        samples = recording.samples[start : max(recording.index(cut.onset_s + SECONDS), 0)]
        onset = min(recording.index(cut.onset_s) - start, len(samples) - 1)
        first, last = unbroken_run(samples, onset)
        is_live = last - first > recording.rate_hz and np.ptp(samples[first:last])
        if onset < 0 or not is_live or recording.rate_hz < 2 * window.top_hz:
            return None
        return measure_envelopes(recording, start + first, start + last, window)

    if (envelopes := envelopes or around_onset(vertical)) is None:
        return cut
    sideways = list(filter(None, map(around_onset, horizontals)))
    return replace(cut, outline=outline_event(envelopes, cut.onset_s, sideways))


def horizontals_of(channel: str) -> list[str]:
    """The ids that a vertical channel's companions would have."""
    return [channel[:-1] + axis for axis in "NE12"] if channel.endswith("Z") else []


def weights_of(windows: Sequence[Window], steps: Preprocessing) -> np.ndarray:
    """The weight of each of an event's windows in its features."""
    if len(windows) == 1 or not steps.weights_stations:
        return np.ones(len(windows))
    return station_weights(np.array([cut.snr for cut in windows]))


def with_say(windows: Sequence[Window], steps: Preprocessing) -> list[Window]:
    """An event's windows that have any weight, the clearest first if clarity counts."""
    kept = [cut for cut, weight in zip(windows, weights_of(windows, steps), strict=True) if weight]
    return sorted(kept, key=lambda cut: -cut.snr) if steps.weights_stations else kept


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
