"""Files that hold one event each, and a window that suits a folder of them."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from math import inf
from pathlib import Path

import numpy as np

from volclass.core.errors import InputError
from volclass.core.files import find_files
from volclass.seismic.catalogues.nordic import is_s_file
from volclass.seismic.envelopes import Envelopes, measure_envelopes
from volclass.seismic.faults import Reason, UnusableError, check_rate, without_glitches
from volclass.seismic.filters import unbroken_run
from volclass.seismic.inventory import (
    NO_INVENTORY,
    Inventory,
    describe_channels,
    is_last_resort,
    station_of,
)
from volclass.seismic.onset import (
    NO_EVENT,
    pick_in_file,
    pick_near,
    pick_strongest,
    slow_signal_to_noise,
)
from volclass.seismic.recordings import Recording, join_segments, read_file
from volclass.seismic.scales import SECONDS, loud_seconds
from volclass.seismic.settings import CURRENT, USABLE_SHARE_OF_RATE, Preprocessing, WindowSettings
from volclass.seismic.waveform_formats import Source, is_text_waveform, size_of, unpacked
from volclass.seismic.windows import (
    Window,
    cut_window,
    horizontals_of,
    weights_of,
    with_outline,
    with_say,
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
_SLOWEST_HZ = 10
_SHORTEST_S = 5
_LONGEST_GLITCHES_S = 5
"""In an outline, of the two that a file may have."""
# How far apart the onsets of one event are: mostly, and across 30 km. In shares of a window.
_TOGETHER, _MOVEOUT = 0.15, 0.35
_RIVAL = 0.1
"""Of an event's ratio to the noise. Anything fainter at one station is not worth a warning."""
_Channels = dict[str, list[Recording]]


def find_event_files(paths: Sequence[Path]) -> list[Path]:
    """Waveform files have no fixed suffix, so in folders only tables and notes are passed over."""
    named = set(map(Path, paths))
    return [
        file
        for file in find_files(paths)
        if file in named
        or (file.suffix.lower() not in _NOT_WAVEFORMS | _COMPANIONS and not is_s_file(file))
        or (file.suffix.lower() == ".txt" and is_text_waveform(file))
    ]


@dataclass(frozen=True)
class ChannelNotes:
    """What the user should know of the channels in the files that were measured."""

    passed_over: dict[str, str] = field(default_factory=dict)
    uncorrected: dict[str, str] = field(default_factory=dict)
    crowded_s: set[float] = field(default_factory=set)
    """The onset that was taken in each file whose stations picked different events."""

    def tell(self) -> None:
        if self.passed_over:
            log.warning(f"Passed over in one file or more: {describe_channels(self.passed_over)}.")
        if self.uncorrected:
            log.warning(f"Measured as recorded: {describe_channels(self.uncorrected)}.")
        if self.crowded_s:
            log.warning(
                f"Files that hold more than one event: {len(self.crowded_s):,} or more. The one "
                "that is strongest at most stations was measured; --onset chooses by time instead."
            )


@dataclass(frozen=True)
class UsualStations:
    """A catalogue's model learnt each event from a few stations, so a file must not give it all."""

    count: int
    events: Mapping[str, int]
    """How many of the training events each station measured."""

    def choose(self, windows: Sequence[Window], steps: Preprocessing) -> list[Window]:
        """Those that the model knows best, among those that show the event."""
        weights = weights_of(windows, steps)
        scores = weights * [self.events.get(station_of(cut.channel), 0) for cut in windows]
        scores = scores if scores.any() else weights
        order = np.lexsort(-np.array([[cut.snr for cut in windows], scores]))[: self.count]
        return [windows[at] for at in order if scores[at]]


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
    stations: UsualStations | None = None
    """Without them, every station in a file counts."""

    def cut(self, source: Source) -> list[Window]:
        """A window for each station that recorded the event, the clearest first."""
        windows: dict[str, Window] = {}
        problems = []
        channels = _channels(source)
        recordings, passed_over = self._verticals(channels)
        for recording in recordings:
            held = windows.get(station := station_of(recording.channel))
            passed_over[recording.channel] = "its station has a better channel"
            # A dead sensor must not hide a live one at the same station.
            if held and (held.snr > NO_EVENT or not self.steps.weights_stations):
                continue
            try:
                horizontals = self._horizontals(channels, recording.channel)
                for horizontal in horizontals:
                    passed_over.pop(horizontal.channel, None)
                if (cut := self._cut(recording, horizontals)).snr > NO_EVENT or not held:
                    windows[station] = cut
            except UnusableError as problem:
                problems.append(problem)
                passed_over[recording.channel] = problem.reason
        if not windows:
            raise problems[0]
        loud = {cut.channel: cut for cut in windows.values() if cut.snr > NO_EVENT}
        if all(self._is_only_glitches(r, loud[r.channel]) for r in recordings if r.channel in loud):
            self._refuse_noise(problems)
        kept = list(windows.values())
        passed_over |= {cut.channel: "the event hardly shows" for cut in kept}
        if self.steps.weights_stations and self.onset_s is None and loud and len(kept) > 1:
            kept = self._of_one_event(kept, recordings, channels)
        if self.stations:
            unusual = "the model knows other stations better"
            passed_over |= {cut.channel: unusual for cut in with_say(kept, self.steps)}
            kept = self.stations.choose(kept, self.steps)
        self._note(passed_over, kept := with_say(kept, self.steps))
        return kept

    def read(self, source: Source) -> tuple[list[Recording], dict[str, str]]:
        """The file's vertical channels, the best first, and why each other is passed over."""
        return self._verticals(_channels(source))

    def _verticals(self, channels: _Channels) -> tuple[list[Recording], dict[str, str]]:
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

    def _horizontals(self, channels: _Channels, vertical: str) -> list[Recording]:
        found = []
        for name in horizontals_of(vertical) if self.steps.long_scales else []:
            start_s, end_s, rate_hz = _span(channels[name]) if name in channels else (0, inf, 1)
            is_brief = (end_s - start_s) * rate_hz <= _MAX_EVENT_SAMPLES
            if is_brief and (recording := join_segments(channels[name], start_s, end_s)):
                sensor = self.inventory.sensor_at(name, start_s)
                found.append(sensor.to_velocity(recording, self.steps))
        return found

    def _of_one_event(
        self, windows: list[Window], recordings: Sequence[Recording], channels: _Channels
    ) -> list[Window]:
        """Each station picked its strongest event, which in a swarm need not be the others'."""
        onsets_s, snr = np.array([(cut.onset_s, cut.snr) for cut in windows]).T
        scale_s = max(self.window.length_s, _PAPER.length_s)
        near = np.abs(onsets_s - onsets_s[:, None]) < _TOGETHER * scale_s
        best = np.lexsort([snr, near @ weights_of(windows, self.steps)])[-1]
        agreed_s, kept = float(np.median(onsets_s[near[best] & (snr > NO_EVENT)])), []
        by_channel = {recording.channel: recording for recording in recordings}
        for cut, is_near in zip(windows, near[best], strict=True):
            recording = by_channel[cut.channel]
            if is_near:
                kept.append(cut)
            elif time_s := self._arrival_near(recording, agreed_s, _TOGETHER * scale_s):
                with suppress(UnusableError):
                    horizontals = self._horizontals(channels, cut.channel)
                    kept.append(self._cut(recording, horizontals, time_s))
                is_another = abs(cut.onset_s - agreed_s) > _MOVEOUT * scale_s
                if self.notes and is_another and cut.snr > max(NO_EVENT, _RIVAL * snr[best]):
                    self.notes.crowded_s.add(agreed_s)
            elif abs(cut.onset_s - agreed_s) < _MOVEOUT * scale_s:
                # A nearer or farther station, unless the event's arrival ended its window.
                end_s = cut.start_s + len(cut.samples) / self.window.rate_hz
                kept += [cut] * (end_s > agreed_s + self._least_s / 2)
        return kept

    def _arrival_near(self, recording: Recording, time_s: float, within_s: float) -> float | None:
        if not recording.start_s <= time_s < recording.end_s - self._least_s:
            return None
        first, last = unbroken_run(recording.samples, recording.index(time_s))
        if last - first < self._least_s * recording.rate_hz:
            return None
        return pick_near(recording, first, last, self.window, time_s, within_s, self.steps)

    def _cut(
        self,
        recording: Recording,
        horizontals: Sequence[Recording] = (),
        picked_s: float | None = None,
    ) -> Window:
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
        given = None if onset_s is None else (recording.start_s + onset_s, None)
        time_s, envelopes = given or ((picked_s, None) if picked_s else self._pick(recording))
        length_s = min(window.length_s, recorded_s)
        latest = len(recording.samples) - round(length_s * recording.rate_hz)
        first = min(max(recording.index(time_s - window.before_s), 0), latest)
        start_s = recording.start_s + first / recording.rate_hz
        sensor = self.inventory.sensor_at(recording.channel, recording.start_s).name
        cut_at = partial(cut_window, recording, sensor, start_s, length_s, time_s, window)
        try:
            cut = cut_at(self.steps)
        except UnusableError as fault:
            if fault.reason is not Reason.OVERLAPPED or given:
                raise
            # Nobody said that an event begins there, so it was the larger one's forerunner.
            cut = cut_at(replace(self.steps, separates_events=False))
        if not self.steps.long_scales:
            return cut
        # In a file hardly longer than the window, this would only give noise a second try.
        if cut.snr == NO_EVENT and not given and recorded_s > 1.25 * window.length_s:
            cut = replace(cut, snr=slow_signal_to_noise(recording, time_s, SECONDS, window))
        return with_outline(cut, recording, horizontals, window, envelopes)

    @property
    def _least_s(self) -> float:
        return self.window.enough_s if self.steps.separates_events else self.window.length_s / 2

    def _pick(self, recording: Recording) -> tuple[float, Envelopes | None]:
        first, last = _liveliest_run(recording)
        # The end of zero-padding is no arrival.
        still = int(np.argmax(recording.samples[first:last] != recording.samples[first]))
        if self.steps.separates_events and still > recording.rate_hz:
            first += still
        if last - first < self._least_s * recording.rate_hz - 1:
            raise UnusableError(Reason.GAP, f"{recording.channel} lacks samples in the event.")
        if not self.steps.separates_events:
            return pick_strongest(recording, first, last, self.window), None
        envelopes = measure_envelopes(recording, first, last, self.window)
        rough_s = envelopes.rough_onset_s()
        # Too little of what begins as the file ends is there to measure.
        if rough_s and rough_s > recording.start_s + last / recording.rate_hz - self._least_s:
            rough_s = envelopes.until(rough_s).rough_onset_s() or rough_s
        return pick_in_file(recording, first, last, self.window, rough_s), envelopes

    def _is_only_glitches(self, recording: Recording, cut: Window) -> bool:
        """Asked only for the refusal, so that no file's features depend on it."""
        lasts = cut.outline is not None and loud_seconds(cut.outline) > _LONGEST_GLITCHES_S
        if lasts or not self._refuses(Reason.NO_EVENT):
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


def suggest_window(files: Iterable[Source], inventory: Inventory = NO_INVENTORY) -> WindowSettings:
    """The paper's window, as far as nearly every file can fill it and every file records its band.

    Otherwise a file's length or its sampling rate could give its label away.
    """
    found = []
    for file in files:
        with suppress(InputError):
            recording = EventReader(_PAPER, inventory).read(file)[0][0]
            file_s = recording.end_s - recording.start_s
            if recording.rate_hz >= _SLOWEST_HZ and file_s >= _PAPER.enough_s:
                found.append((recording.rate_hz, file_s))
    if not found:
        return _PAPER
    rates_hz, files_s = np.array(found).T
    rate_hz = min(_PAPER.rate_hz, round(float(rates_hz.min()), 2))
    length_s = np.clip(round(np.quantile(files_s, 0.02)), _SHORTEST_S, _PAPER.length_s)
    high_hz = _PAPER.band_hz[1] if rate_hz == _PAPER.rate_hz else USABLE_SHARE_OF_RATE * rate_hz
    band_hz = _PAPER.band_hz[0], round(high_hz, 3)
    return WindowSettings(length_s=float(length_s), band_hz=band_hz, rate_hz=rate_hz)


def _channels(source: Source) -> _Channels:
    truncated = False
    if isinstance(source, Path | bytes):
        if size_of(source) > MAX_EVENT_BYTES:
            raise InputError(
                f"it is over the limit of {MAX_EVENT_BYTES >> 20} MB for one event. "
                f"{_NEEDS_A_CATALOGUE}."
            )
        source, truncated = unpacked(source, MAX_EVENT_BYTES)
    if not truncated:
        segments, truncated = read_file(source)
    if truncated:
        raise UnusableError(Reason.TRUNCATED, "it ends partway through its data. Copy it again.")
    channels = defaultdict(list)
    for segment in segments:
        channels[segment.channel].append(segment)
    return channels


def _span(segments: Sequence[Recording]) -> tuple[float, float, float]:
    start_s, end_s = min(part.start_s for part in segments), max(part.end_s for part in segments)
    return start_s, end_s, max(part.rate_hz for part in segments)


def _liveliest_run(recording: Recording) -> tuple[int, int]:
    """The stretch between gaps that holds the event."""
    if not np.isnan(recording.samples.sum()):
        return 0, len(recording.samples)
    jumps = np.nan_to_num(np.abs(np.diff(recording.samples, append=np.nan)), nan=-1)
    return unbroken_run(recording.samples, int(jumps.argmax()))
