"""Files that hold one event each, and a window that suits a folder of them."""

import logging
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from math import ceil
from pathlib import Path

import numpy as np

from volclass.core.errors import InputError
from volclass.core.files import find_files
from volclass.seismic.filters import causal, filtered, unbroken_run
from volclass.seismic.inventory import (
    NO_INVENTORY,
    Inventory,
    describe_channels,
    is_last_resort,
    station_of,
)
from volclass.seismic.onset import NO_EVENT, pick_in_file
from volclass.seismic.recordings import Recording, join_segments, read_file
from volclass.seismic.settings import CURRENT, USABLE_SHARE_OF_RATE, Preprocessing, WindowSettings
from volclass.seismic.waveform_formats import Source, is_text_waveform, size_of
from volclass.seismic.windows import (
    Reason,
    UnusableError,
    Window,
    check_rate,
    cut_window,
    with_say,
    without_glitches,
)

log = logging.getLogger(__name__)

MAX_EVENT_BYTES = 32 * 2**20
_MAX_EVENT_SAMPLES = 2_000_000
# The shortest files in which continuous data is usually kept, less a second.
_CONTINUOUS_S = 599
_CONTINUOUS_WINDOWS = 5
_NEEDS_A_CATALOGUE = "Continuous data needs a catalogue or a list of trigger times"
_NOT_WAVEFORMS = {".csv", ".xlsx", ".parquet", ".txt", ".md", ".xml", ".json", ".png", ".pdf"}
# The samples of a Q or CSS file, which are read through its header file.
_COMPANIONS = {".qbn", ".w"}
_PAPER = WindowSettings()
_SURVEY = WindowSettings(band_hz=(1, 8), rate_hz=20)
_SLOWEST_HZ = 10
_SHORTEST_S, _LONGEST_S = 5, 1800
_LONG_EVENT_S = 25
_PERIODS_IN_WINDOW = 7.5


def find_event_files(paths: Sequence[Path]) -> list[Path]:
    """Waveform files have no fixed suffix, so in folders only tables and notes are passed over."""
    named = set(map(Path, paths))
    return [
        file
        for file in find_files(paths)
        if file in named
        or file.suffix.lower() not in _NOT_WAVEFORMS | _COMPANIONS
        or (file.suffix.lower() == ".txt" and is_text_waveform(file))
    ]


@dataclass(frozen=True)
class ChannelNotes:
    """What the user should know of the channels in the files that were measured."""

    passed_over: dict[str, str] = field(default_factory=dict)
    uncorrected: dict[str, str] = field(default_factory=dict)

    def tell(self) -> None:
        if self.passed_over:
            log.warning(f"Passed over in one file or more: {describe_channels(self.passed_over)}.")
        if self.uncorrected:
            log.warning(f"Measured as recorded: {describe_channels(self.uncorrected)}.")


@dataclass(frozen=True)
class EventReader:
    """Cuts event files. Training, `features`, `classify` and serving differ only in its fields."""

    window: WindowSettings
    inventory: Inventory = NO_INVENTORY
    steps: Preprocessing = CURRENT
    onset_s: float | None = None
    """From the start of each recording. Without it the onset is picked."""
    refuses: Collection[Reason] = ()
    """Which of `NO_EVENT` and `CONTINUOUS` to look for, unless the onset is given."""
    notes: ChannelNotes | None = None

    def cut(self, source: Source) -> list[Window]:
        """A window for each station that recorded the event, the clearest first."""
        windows: dict[str, Window] = {}
        problems = []
        recordings, passed_over = self.read(source)
        for recording in recordings:
            held = windows.get(station := station_of(recording.channel))
            passed_over[recording.channel] = "its station has a better channel"
            # A dead sensor must not hide a live one at the same station.
            if held and (held.snr > NO_EVENT or not self.steps.weights_stations):
                continue
            try:
                if (cut := self._cut(recording)).snr > NO_EVENT or not held:
                    windows[station] = cut
            except UnusableError as problem:
                problems.append(problem)
                passed_over[recording.channel] = problem.reason
        best = max(windows.values(), key=lambda cut: cut.snr, default=None)
        if best is None:
            raise problems[0]
        loud = {cut.channel for cut in windows.values() if cut.snr > NO_EVENT}
        if all(self._is_only_glitches(r) for r in recordings if r.channel in loud):
            self._refuse_noise(problems)
        kept = list(windows.values())
        passed_over |= {cut.channel: "the event hardly shows" for cut in kept}
        if self.steps.weights_stations and self.onset_s is None and loud:
            # What another station picked long before or after is a disturbance of its own.
            kept = [cut for cut in kept if abs(cut.onset_s - best.onset_s) < self.window.length_s]
        self._note(passed_over, kept := with_say(kept, self.steps))
        return kept

    def read(self, source: Source) -> tuple[list[Recording], dict[str, str]]:
        """The file's vertical channels, the best first, and why each other is passed over."""
        channels = defaultdict(list)
        for segment in _segments(source):
            channels[segment.channel].append(segment)
        sensors, passed_over = {}, {}
        for name, (first, *_) in sorted(channels.items()):
            sensor = self.inventory.sensor_at(name, first.start_s).given(first.header)
            if reason := self.inventory.why_passed_over(name, sensor, self.steps):
                passed_over[name] = reason
            else:
                sensors[name] = sensor
        if not sensors:
            found = describe_channels(passed_over) or "no samples"
            raise InputError(
                f"it has no vertical velocity channel, such as HHZ, but {found}. "
                "--stations gives dips and units, and --channel names a channel."
            )
        spans = {name: _span(channels[name]) for name in sensors}
        samples = sum((end - start) * rate_hz for start, end, rate_hz in spans.values())
        if samples > _MAX_EVENT_SAMPLES:
            raise InputError(
                f"it spans over {_MAX_EVENT_SAMPLES:,} samples, the limit for one event. "
                f"{_NEEDS_A_CATALOGUE}."
            )
        joined = (join_segments(channels[name], *span[:2]) for name, span in spans.items())
        recordings = [sensors[r.channel].to_velocity(r, self.steps) for r in filter(None, joined)]
        recordings.sort(key=lambda r: -r.rate_hz)
        if self.steps.uses_metadata:
            recordings.sort(key=lambda r: is_last_resort(r.channel, r.response))
        return recordings, passed_over

    def _cut(self, recording: Recording) -> Window:
        """A window that would overhang the file is moved inside it; one over a gap is refused."""
        window, onset_s = self.window, self.onset_s
        check_rate(recording, window)
        recorded_s = len(recording.samples) / recording.rate_hz
        available_s = recorded_s - (onset_s or 0)
        if available_s < self._least_s:
            raise UnusableError(
                Reason.TOO_SHORT,
                f"{recording.channel} has {max(available_s, 0):.1f} s of the event, and "
                f"{self._least_s:g} s are needed.",
            )
        longest_s = max(_CONTINUOUS_S, _CONTINUOUS_WINDOWS * window.length_s)
        if recorded_s > longest_s and self._refuses(Reason.CONTINUOUS):
            raise UnusableError(
                Reason.CONTINUOUS,
                f"{recording.channel} runs for {recorded_s / 60:.0f} minutes, which is not one "
                f"event. {_NEEDS_A_CATALOGUE}; --onset measures one event in it.",
            )
        time_s = self._pick(recording) if onset_s is None else recording.start_s + onset_s
        length_s = min(window.length_s, recorded_s)
        latest = len(recording.samples) - round(length_s * recording.rate_hz)
        first = min(max(recording.index(time_s - window.before_s), 0), latest)
        start_s = recording.start_s + first / recording.rate_hz
        sensor = self.inventory.sensor_at(recording.channel, recording.start_s).name
        cut = partial(cut_window, recording, sensor, start_s, length_s)
        try:
            return cut(time_s, window, self.steps)
        except UnusableError as fault:
            if fault.reason is not Reason.OVERLAPPED or onset_s is not None:
                raise
        # Nobody said that the event begins there, so it was only the forerunner of the larger one.
        return cut(time_s, window, replace(self.steps, separates_events=False))

    @property
    def _least_s(self) -> float:
        return self.window.enough_s if self.steps.separates_events else self.window.length_s / 2

    def _pick(self, recording: Recording) -> float:
        first, last = _liveliest_run(recording)
        # The end of zero-padding is no arrival.
        still = int(np.argmax(recording.samples[first:last] != recording.samples[first]))
        if self.steps.separates_events and still > recording.rate_hz:
            first += still
        if last - first < self._least_s * recording.rate_hz - 1:
            raise UnusableError(Reason.GAP, f"{recording.channel} lacks samples in the event.")
        return pick_in_file(recording, first, last, self.window, self.steps)

    def _is_only_glitches(self, recording: Recording) -> bool:
        """Asked only for the refusal, so that no file's features depend on it."""
        if not self._refuses(Reason.NO_EVENT):
            return False
        mended = without_glitches(recording)
        try:
            return mended is not recording and self._cut(mended).snr == NO_EVENT
        except UnusableError:
            return False

    def _refuse_noise(self, problems: Sequence[UnusableError]) -> None:
        for problem in problems if self.steps.weights_stations else []:
            # The event is on the faulty channel, and the others say nothing about it.
            if problem.reason in (Reason.CLIPPED, Reason.GAP, Reason.OVERLAPPED):
                raise problem
        if self._refuses(Reason.NO_EVENT):
            raise UnusableError(
                Reason.NO_EVENT,
                "nothing rises above the noise. For tremor that fills the file, give --onset.",
            )

    def _refuses(self, reason: Reason) -> bool:
        return self.onset_s is None and reason in self.refuses

    def _note(self, passed_over: dict[str, str], counted: Sequence[Window]) -> None:
        if self.notes is None:
            return
        used = {cut.channel for cut in counted}
        self.notes.passed_over.update({c: why for c, why in passed_over.items() if c not in used})
        for cut in counted if self.inventory.stations is not None else []:
            if self.inventory.sensor_at(cut.channel, cut.onset_s).response is None:
                self.notes.uncorrected[cut.channel] = "the stations give no response for that time"


def suggest_window(files: Sequence[Path], inventory: Inventory = NO_INVENTORY) -> WindowSettings:
    """The paper's window if it suits `files`; else one band for all, and a length that fits.

    The slowest channel sets the top of the band, so that the rate cannot give a label away. Long
    events get a long window and, if every sensor is broadband, the long periods that it can hold.
    """
    found = []
    for file in files:
        with suppress(InputError):
            recording = EventReader(_PAPER, inventory).read(file)[0][0]
            file_s = recording.end_s - recording.start_s
            if recording.rate_hz >= _SLOWEST_HZ and file_s >= _SHORTEST_S / 2:
                broadband = recording.channel[-3] in "BH"
                found.append((recording.rate_hz, broadband, file_s, _event_length_s(recording)))
    if not found:
        return _PAPER
    rates_hz, broadband_flags, files_s, events_s = np.array(found).T
    rate_hz = min(_PAPER.rate_hz, round(float(rates_hz.min()), 2))
    long = np.median(events_s) > _LONG_EVENT_S
    wanted_s = 10 * ceil(np.quantile(events_s, 0.75) / 5) if long else _PAPER.length_s
    # A file must fill half of the window, and a long window is no use beyond the usual file.
    limits_s = 2 * np.quantile(files_s, 0.05), max(_PAPER.length_s, round(np.median(files_s)))
    length_s = float(np.clip(int(min(wanted_s, *limits_s)), _SHORTEST_S, _LONGEST_S))
    low_hz = _PERIODS_IN_WINDOW / length_s if long and broadband_flags.all() else _PAPER.band_hz[0]
    high_hz = _PAPER.band_hz[1] if rate_hz == _PAPER.rate_hz else USABLE_SHARE_OF_RATE * rate_hz
    return WindowSettings(
        before_s=round(_PAPER.before_s * max(1, length_s / _PAPER.length_s), 1),
        length_s=length_s,
        band_hz=(round(low_hz, 4), round(high_hz, 3)),
        rate_hz=rate_hz,
    )


def _event_length_s(recording: Recording) -> float:
    """How long it takes to deliver nine tenths of the energy that stands above the noise."""
    first, last = _liveliest_run(recording)
    seconds = int((last - first) / recording.rate_hz) - 1
    if seconds < 1:
        return 0
    trace = filtered(recording, first, last, _SURVEY, causal)
    power = (trace[: seconds * round(_SURVEY.rate_hz)] ** 2).reshape(seconds, -1).mean(axis=1)
    excess = np.cumsum((power - 3 * np.quantile(power, 0.1)).clip(0))
    start, end = np.searchsorted(excess, [0.025 * excess[-1], 0.925 * excess[-1]])
    return float(end - start)


def _segments(source: Source) -> list[Recording]:
    if isinstance(source, Path | bytes) and size_of(source) > MAX_EVENT_BYTES:
        raise InputError(
            f"it is over the limit of {MAX_EVENT_BYTES >> 20} MB for one event. "
            f"{_NEEDS_A_CATALOGUE}."
        )
    segments, truncated = read_file(source)
    if truncated:
        raise UnusableError(Reason.TRUNCATED, "it ends partway through its data. Copy it again.")
    return segments


def _span(segments: Sequence[Recording]) -> tuple[float, float, float]:
    start_s, end_s = min(part.start_s for part in segments), max(part.end_s for part in segments)
    return start_s, end_s, max(part.rate_hz for part in segments)


def _liveliest_run(recording: Recording) -> tuple[int, int]:
    """The stretch between gaps that holds the event."""
    jumps = np.nan_to_num(np.abs(np.diff(recording.samples, append=np.nan)), nan=-1)
    return unbroken_run(recording.samples, int(jumps.argmax()))
