"""Files that hold one event each."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from volclass.core.errors import InputError
from volclass.core.files import find_files
from volclass.seismic.features import measure_windows
from volclass.seismic.filters import unbroken_run
from volclass.seismic.onset import pick_in_file
from volclass.seismic.quality import Reason, UnusableError, check_rate
from volclass.seismic.recordings import Recording, join_segments, read_bytes
from volclass.seismic.settings import WindowSettings
from volclass.seismic.station_terms import corrected
from volclass.seismic.stations import is_vertical_velocity, station_of
from volclass.seismic.windows import Window, cut_window

MAX_EVENT_BYTES = 32 * 2**20
MAX_EVENT_SAMPLES = 2_000_000
_MIN_RECORDED_SHARE = 0.5
_NOT_WAVEFORMS = {".csv", ".xlsx", ".parquet", ".txt", ".md", ".xml", ".json", ".png", ".pdf"}


@dataclass(frozen=True)
class EventMeasurement:
    station: str
    """The station's code; several are joined by +."""
    features: np.ndarray
    """The values of `FEATURE_NAMES`."""


def find_event_files(paths: Sequence[Path]) -> list[Path]:
    """Waveform files have no fixed suffix, so in folders only tables and notes are passed over."""
    named = set(map(Path, paths))
    return [f for f in find_files(paths) if f in named or f.suffix.lower() not in _NOT_WAVEFORMS]


def read_event_bytes(path: Path) -> bytes:
    """The file's content, or just enough of it for `read_event` to refuse it as too large."""
    with path.open("rb") as file:
        return file.read(min(path.stat().st_size, MAX_EVENT_BYTES) + 1)


def measure_event(
    content: bytes,
    window: WindowSettings,
    onset_s: float | None = None,
    terms: pd.DataFrame | None = None,
) -> EventMeasurement:
    """The features of a miniSEED or SAC file, averaged over its stations, less their `terms`.

    `onset_s` counts from the start of the recording; without it the onset is picked.
    """
    cuts = cut_event(content, window, onset_s)
    channels = [cut.channel for cut in cuts]
    rows = np.vstack([measure_windows(cut.samples[None], window) for cut in cuts])
    station = "+".join(map(station_of, channels))
    return EventMeasurement(station, corrected(rows, channels, terms).mean(axis=0))


def cut_event(content: bytes, window: WindowSettings, onset_s: float | None = None) -> list[Window]:
    """One window for each station in the file that has a usable vertical channel."""
    windows: dict[str, Window] = {}
    problems = []
    for recording in read_event(content):
        if (station := station_of(recording.channel)) not in windows:
            try:
                windows[station] = _cut(recording, window, onset_s)
            except UnusableError as problem:
                problems.append(problem)
    if not windows:
        raise problems[0]
    return list(windows.values())


def read_event(content: bytes) -> list[Recording]:
    """The file's vertical channels, the fastest first, each with its segments joined."""
    if len(content) > MAX_EVENT_BYTES:
        raise InputError(f"it is over the limit of {MAX_EVENT_BYTES >> 20} MB for one event.")
    channels = defaultdict(list)
    for segment in read_bytes(content):
        channels[segment.channel].append(segment)
    # A channel without a code, as SAC files often have, is taken to be vertical.
    vertical = [name for name in sorted(channels) if is_vertical_velocity(name) or name[-1] == "."]
    if not vertical:
        found = ", ".join(sorted(channels))[:200] or "no samples"
        raise InputError(f"it has no vertical velocity channel, such as HHZ, but {found}.")
    spans = [_span(channels[name]) for name in vertical]
    if sum((end_s - start_s) * rate_hz for start_s, end_s, rate_hz in spans) > MAX_EVENT_SAMPLES:
        raise InputError(
            f"it spans over {MAX_EVENT_SAMPLES:,} samples, the limit for one event. "
            "Continuous data needs a catalogue or a list of trigger times."
        )
    joined = (
        join_segments(channels[n], *span[:2]) for n, span in zip(vertical, spans, strict=True)
    )
    return sorted(filter(None, joined), key=lambda recording: -recording.rate_hz)


def _span(segments: Sequence[Recording]) -> tuple[float, float, float]:
    starts_s, ends_s, rates_hz = zip(
        *((s.start_s, s.end_s, s.rate_hz) for s in segments), strict=True
    )
    return min(starts_s), max(ends_s), max(rates_hz)


def _cut(recording: Recording, window: WindowSettings, onset_s: float | None) -> Window:
    """A window that would overhang the file is moved inside it; one over a gap is refused."""
    check_rate(recording, window)
    recorded_s = len(recording.samples) / recording.rate_hz
    available_s = recorded_s - (onset_s or 0)
    if available_s < _MIN_RECORDED_SHARE * window.length_s:
        raise UnusableError(
            Reason.TOO_SHORT,
            f"{recording.channel} has {max(available_s, 0):.1f} s of the event, and the window "
            f"is {window.length_s:g} s.",
        )
    time_s = _pick(recording, window) if onset_s is None else recording.start_s + onset_s
    length_s = min(window.length_s, recorded_s)
    latest = len(recording.samples) - round(length_s * recording.rate_hz)
    first = min(max(recording.index(time_s - window.before_s), 0), latest)
    start_s = recording.start_s + first / recording.rate_hz
    return cut_window(recording, start_s, length_s, time_s, window)


def _pick(recording: Recording, window: WindowSettings) -> float:
    first, last = liveliest_run(recording)
    if last - first < _MIN_RECORDED_SHARE * window.length_s * recording.rate_hz - 1:
        raise UnusableError(Reason.GAP, f"{recording.channel} lacks samples in the event.")
    return pick_in_file(recording, first, last, window)


def liveliest_run(recording: Recording) -> tuple[int, int]:
    """The stretch between gaps that holds the event."""
    jumps = np.nan_to_num(np.abs(np.diff(recording.samples, append=np.nan)), nan=-1)
    return unbroken_run(recording.samples, int(jumps.argmax()))
