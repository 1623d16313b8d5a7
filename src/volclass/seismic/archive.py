"""Continuous or triggered waveforms on disk, and how much of each day they cover."""

import logging
import os
import re
import zlib
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd

from volclass.core.errors import InputError
from volclass.core.files import find_files
from volclass.core.progress import progress
from volclass.core.tables import read_table
from volclass.seismic.faults import Reason, UnusableError
from volclass.seismic.inventory import NO_INVENTORY, Sensor, codes_of, station_of
from volclass.seismic.recordings import (
    Header,
    Recording,
    Span,
    join_segments,
    read_file,
    read_headers,
    read_spans,
)
from volclass.seismic.settings import CURRENT
from volclass.seismic.waveform_formats import Source, first_record, unpacked_name

log = logging.getLogger(__name__)

DAY_S = 86400
_FILES_SHOWN = 5
_MOST_DECODED_BYTES = 400 * 2**20
SPAN_COLUMNS = ["file", "channel", "start_s", "end_s"]
_SDS_NAME = re.compile(r"(\w*\.\w+\.\w*\.\w{3})\.D\.([12]\d{3})\.([0-3]\d\d)")
# A day file ends with the last record that began on that day.
SDS_OVERHANG_S = 600
_TRUNCATED = UnusableError(Reason.TRUNCATED, "it is truncated or damaged. What is sound is read.")
# An archive that is mostly in stretches shorter than this holds triggers, not continuous data.
_CONTINUOUS_S = 1200
_Part = TypeVar("_Part")


class _Segments:
    """One channel of a file. A file of triggers has thousands, so they are searched as arrays."""

    def __init__(self, parts: list[Recording]) -> None:
        self._parts, self.size = parts, sum(part.samples.nbytes for part in parts)
        self._starts_s = np.array([part.start_s for part in parts])
        self._ends_s = np.array([part.end_s for part in parts])

    @property
    def bytes_a_second(self) -> float:
        return max(part.samples.itemsize * part.rate_hz for part in self._parts)

    def trimmed(self, start_s: float, end_s: float) -> "_Segments":
        """Copied, so that the rest can be freed."""
        parts = []
        for part in self.between(start_s, end_s):
            first = max(part.index(start_s), 0)
            samples = part.samples[first : part.index(end_s) + 1].copy()
            parts.append(
                replace(part, start_s=part.start_s + first / part.rate_hz, samples=samples)
            )
        return _Segments(parts)

    def between(self, start_s: float, end_s: float) -> list[Recording]:
        (inside,) = ((self._starts_s < end_s) & (self._ends_s > start_s)).nonzero()
        return [self._parts[at] for at in inside]


class Archive:
    """The channels in a folder or file, in a list of files or streams, or in `SPAN_COLUMNS`.

    Ask for times in order and each file is decoded once, and dropped when it has been passed.
    If a day of every channel does not fit in memory, files are held a few hours at a time.
    """

    def __init__(
        self,
        source: "Path | pd.DataFrame | Sequence[Source]",
        known: dict[str, list[Span]] | None = None,
    ) -> None:
        self._known = known or {}
        self.learnt: dict[str, list[Span]] = {}
        """What the files' headers said. Given back as `known`, it saves reading them again."""
        self.problems: dict[Path, UnusableError] = {}
        self.seen: dict[Path, list[Span]] = {}
        """What each file that has been decoded really holds."""
        self._headers: dict[str, Header] = {}
        self._streams: dict[Path, Source] = {}
        self.spans = source if isinstance(source, pd.DataFrame) else self._index(source)
        self._by_channel = {
            str(channel): tuple(rows[column].to_numpy() for column in ("file", "start_s", "end_s"))
            for channel, rows in self.spans.groupby("channel")
        }
        self._ends_s = self.spans.groupby("file")["end_s"].max().to_dict()
        self._decoded: dict[Path, dict[str, _Segments]] = {}
        self._held_s: dict[Path, tuple[float, float]] = {}
        self._crowded = False

    @property
    def channels(self) -> dict[str, Header]:
        return {channel: self._headers.get(channel, Header()) for channel in self._by_channel}

    def keep(self, channels: Collection[str]) -> None:
        """Hold no other channel's samples in memory."""
        self._by_channel = {name: own for name, own in self._by_channel.items() if name in channels}

    def read(self, channel: str, start_s: float, end_s: float) -> Recording | None:
        """The samples between two times, NaN in gaps; None if there are none."""
        return join_segments(self.segments(channel, start_s, end_s), start_s, end_s)

    def segments(self, channel: str, start_s: float, end_s: float) -> list[Recording]:
        """Those that touch a period."""
        wanted, passed_s = self.files(channel, start_s, end_s), start_s - (end_s - start_s)
        for file in wanted:
            first_s, last_s = self._held_s.get(file, (-np.inf, np.inf))
            if file not in self._decoded or start_s < first_s or end_s > last_s:
                self._drop(passed_s, wanted)
                self._decode(file)
                if self._crowded:
                    self._trim(file, passed_s, end_s)
        held = (own for file in wanted if (own := self._decoded[file].get(channel)))
        return [part for own in held for part in own.between(start_s, end_s)]

    def stamp(self, file: Path) -> int:
        """A number that changes when one of its files does."""
        with suppress(OSError):
            return zlib.crc32(
                f"{file.name} {(now := file.stat()).st_size} {now.st_mtime_ns}".encode()
            )
        return 0

    def tell_problems(self) -> None:
        for file, problem in list(self.problems.items())[:_FILES_SHOWN]:
            log.warning(f"{file}: {problem.detail}")
        if (more := len(self.problems) - _FILES_SHOWN) > 0:
            log.warning(f"{more} more files are unreadable, truncated or misnamed.")

    def why_empty(self, channel: str, start_s: float, end_s: float) -> UnusableError:
        """Why `read` gave nothing."""
        for file in self.files(channel, start_s, end_s):
            if problem := self.problems.get(file):
                return UnusableError(problem.reason, f"{file.name}: {problem.detail}")
        return UnusableError(Reason.NO_DATA, f"{channel} has no waveforms for that time.")

    def recorded_spans(
        self, channels: Collection[str], start_s: float, end_s: float
    ) -> pd.DataFrame:
        """The `spans` that touch a period, with what SDS files really hold."""
        spans = self.spans[self.spans["channel"].isin(channels)]
        spans = spans[(spans["start_s"] < end_s) & (spans["end_s"] > start_s)]
        day_files = list(filter(_sds_span, spans["file"].unique()))
        rows = list(spans.loc[~spans["file"].isin(day_files), SPAN_COLUMNS].itertuples(index=False))
        for file in day_files:
            with suppress(InputError):
                key = self._key(file)
                self.learnt[key] = self.seen.get(file) or self._known.get(key) or read_spans(file)
                rows += [(file, *own) for own in self.learnt[key]]
        return pd.DataFrame(rows, columns=SPAN_COLUMNS)

    def files(self, channel: str, start_s: float, end_s: float) -> list[Path]:
        if channel not in self._by_channel:
            return []
        files, starts_s, ends_s = self._by_channel[channel]
        return list(dict.fromkeys(files[(starts_s < end_s) & (ends_s > start_s)]))

    def _drop(self, passed_s: float, wanted: Collection[Path]) -> None:
        """The files that have been passed and, if memory is short, those decoded longest ago."""
        kept, size = {}, 0
        for file, channels in reversed(self._decoded.items()):
            if file in wanted or self._ends_s[file] > passed_s:
                size += sum(own.size for own in channels.values())
                if file in wanted or size < _MOST_DECODED_BYTES:
                    kept[file] = channels
                else:
                    self._crowded = True
        self._decoded = dict(reversed(kept.items()))

    def _trim(self, file: Path, start_s: float, end_s: float) -> None:
        """To each channel's share of memory. Whole files would push each other out at each turn."""
        if channels := self._decoded[file]:
            share = 0.9 * _MOST_DECODED_BYTES / len(self._by_channel)
            length_s = share / max(own.bytes_a_second for own in channels.values())
            self._held_s[file] = first_s, last_s = start_s, max(end_s, start_s + length_s)
            self._decoded[file] = {
                name: own.trimmed(first_s - 1, last_s + 1) for name, own in channels.items()
            }

    def _decode(self, file: Path) -> None:
        self._decoded[file] = {}
        segments = self._opened(file, read_file)
        for span in _sds_span(file) if segments else []:
            segments += self._under_name(file, span, segments)
        segments = [part for part in segments if part.channel in self._by_channel]
        self.seen[file] = [(part.channel, part.start_s, part.end_s) for part in segments]
        for channel in {part.channel for part in segments}:
            self._decoded[file][channel] = _Segments([p for p in segments if p.channel == channel])

    def _under_name(self, file: Path, named: Span, segments: list[Recording]) -> list[Recording]:
        """An SDS file's segments under the file's own name, if they have lost only a lesser code.

        A change of network or location code often reaches the names before the headers.
        """
        channel, start_s, end_s = named
        that_day = [part for part in segments if part.start_s < end_s and part.end_s > start_s]
        if any(part.channel == channel for part in that_day):
            return []
        _, station, _, code = codes_of(channel)
        alike = [
            replace(part, channel=channel)
            for part in that_day
            if codes_of(part.channel)[1] in (station, "") and part.channel[-1] == code[-1]
            if _why_not_measured(part.channel) == _why_not_measured(channel)
        ]
        day = datetime.fromtimestamp(segments[0].start_s, UTC).date()
        outcome = f" It is read as {channel}." if alike else ""
        self.problems[file] = UnusableError(
            Reason.MISNAMED, f"its header says {segments[0].channel} on {day}.{outcome}"
        )
        return alike

    def _index(self, source: "Path | Sequence[Source]") -> pd.DataFrame:
        if isinstance(source, Path):
            if source.suffix.lower() == ".csv":
                return _listed_spans(source)
            source = find_files([source])
        numbered = {Path(f"Stream {at}"): one for at, one in enumerate(source)}
        self._streams = {name: one for name, one in numbered.items() if not isinstance(one, Path)}
        rows, files = [], [one for one in source if isinstance(one, Path)]
        for file in progress([*files, *self._streams], "Indexing waveforms"):
            spans = _sds_span(file)
            if not spans or not self._is_as_named(file, spans[0]):
                for span, header in self._headers_in(file):
                    spans.append(span)
                    self._headers[span[0]] = header
            rows += [(file, *span) for span in spans]
        return pd.DataFrame(rows, columns=SPAN_COLUMNS).astype({"start_s": float, "end_s": float})

    def _is_as_named(self, file: Path, named: Span) -> bool:
        """Opening each of a year's files again would take longer than the new day's work."""
        key = f"{self._key(file)} as named"
        if key in self._known or _begins_as_named(file, named):
            self.learnt[key] = [named]
        return key in self.learnt

    def _headers_in(self, file: Path) -> list[tuple[Span, Header]]:
        key = self._key(file)
        found = [(span, Header()) for span in self._known.get(key, [])]
        found = found or self._opened(file, read_headers)
        if file not in self.problems and all(header == Header() for _, header in found):
            self.learnt[key] = [span for span, _ in found]
        return found

    def _key(self, file: Path) -> str:
        return f"{file} {self.stamp(file)}"

    def _opened(
        self, file: Path, read: Callable[[Source], tuple[list[_Part], bool]]
    ) -> list[_Part]:
        """What `read` finds in a file. A fault is noted in `problems`."""
        try:
            parts, truncated = read(self._streams.get(file, file))
        except InputError as error:
            self.problems[file] = UnusableError(Reason.UNREADABLE, str(error))
            return []
        if truncated:
            self.problems[file] = _TRUNCATED
        return parts


def is_continuous(spans: pd.DataFrame) -> bool:
    lengths_s = spans["end_s"] - spans["start_s"]
    return bool(lengths_s[lengths_s >= _CONTINUOUS_S].sum() > lengths_s.sum() / 2)


def daily_uptime(spans: pd.DataFrame, attempts: pd.DataFrame, days: Sequence[int]) -> pd.DataFrame:
    """`day, station, uptime, measure`, for `days` counted from 1970.

    From continuous data `uptime` is the share of the day that was recorded (`measure` is "time").
    From triggered data it is the share of the day's events that the station was tried for and had
    data of ("events"). `attempts` has `channel`, `onset_s` and `recorded`.
    """
    if is_continuous(spans):
        edges_s = DAY_S * np.append(days, days[-1] + 1)
        shares = [
            pd.DataFrame({"day": days, "station": station, "uptime": covered_shares(own, edges_s)})
            for station, own in spans.groupby(spans["channel"].map(station_of))
        ]
        uptime = pd.concat(shares).assign(measure="time")
    else:
        tried = attempts.assign(
            day=attempts["onset_s"] // DAY_S, station=attempts["channel"].map(station_of)
        )
        recorded = tried.groupby(["day", "station", "event"])["recorded"].any()
        by_day = recorded.groupby(["day", "station"]).mean()
        uptime = by_day.rename("uptime").reset_index().assign(measure="events")
    return uptime.assign(day=pd.to_datetime(uptime["day"].astype(int), unit="D", utc=True))


def _sds_span(file: Path) -> list[Span]:
    """What an SDS file's name says that it holds, which saves reading it."""
    if not (name := _SDS_NAME.fullmatch(unpacked_name(file).name)):
        return []
    start_s = datetime(int(name[2]), 1, 1, tzinfo=UTC).timestamp() + (int(name[3]) - 1) * DAY_S
    return [(name[1], start_s - SDS_OVERHANG_S, start_s + DAY_S + SDS_OVERHANG_S)]


def _begins_as_named(file: Path, named: Span) -> bool:
    """The next day's file may begin just before midnight, so a start that late proves nothing."""
    channel, start_s, end_s = named
    first = first_record(file)
    return bool(first and first[0] == channel and start_s < first[1] < end_s - 2 * SDS_OVERHANG_S)


def _why_not_measured(channel: str) -> str:
    """By its code alone, which tells a seismometer from an accelerometer or a pressure gauge."""
    return NO_INVENTORY.why_passed_over(channel, Sensor(channel), CURRENT)


def _listed_spans(path: Path) -> pd.DataFrame:
    table = read_table(path, dict.fromkeys(SPAN_COLUMNS, ()), required=SPAN_COLUMNS)
    files = np.array(
        [Path(os.path.normpath(path.parent / file)) for file in table.cells["file"]], dtype=object
    )
    for row, file in zip(table.cells.index, files, strict=True):
        if not file.is_file():
            raise table.error(row, f"{file.name} is gone. `dvc repro --force` fetches it again.")
    times = {column: table.numbers(column) for column in ("start_s", "end_s")}
    return table.cells[["channel"]].assign(file=files, **times)


def covered_shares(spans: pd.DataFrame, edges_s: np.ndarray) -> np.ndarray:
    """The share of each interval that the spans cover, counting overlaps once."""
    starts_s, ends_s = spans.sort_values("start_s")[["start_s", "end_s"]].to_numpy().T
    ends_s = np.maximum.accumulate(ends_s)
    starts_s = np.maximum(starts_s, np.append(-np.inf, ends_s[:-1]))
    total_s = np.cumsum(ends_s - starts_s)
    corners_s = np.column_stack([starts_s, ends_s]).ravel()
    so_far_s = np.column_stack([total_s - (ends_s - starts_s), total_s]).ravel()
    return np.diff(np.interp(edges_s, corners_s, so_far_s)) / np.diff(edges_s)
