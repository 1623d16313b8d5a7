"""Continuous or triggered waveforms on disk."""

import os
import re
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd

from volclass.core.errors import InputError
from volclass.core.files import find_files
from volclass.core.progress import progress
from volclass.core.tables import read_table
from volclass.seismic.recordings import Recording, Span, join_segments, read_file, read_spans
from volclass.seismic.stations import is_vertical_velocity

DAY_S = 86400
SPAN_COLUMNS = ["file", "channel", "start_s", "end_s"]
_SDS_NAME = re.compile(r"(\w*\.\w+\.\w*\.\w{3})\.D\.([12]\d{3})\.([0-3]\d\d)")
# A day file ends with the last record that began on that day.
_SDS_OVERHANG_S = 600


class Archive:
    """The vertical channels in a folder, in one file, or in a table of `SPAN_COLUMNS`.

    Ask for times in order and each file is decoded once, and dropped when it has been passed.
    """

    def __init__(self, source: Path | pd.DataFrame) -> None:
        self.unreadable: dict[Path, str] = {}
        self.seen: dict[Path, list[Span]] = {}
        """What each file that has been decoded really holds."""
        spans = source if isinstance(source, pd.DataFrame) else self._index(source)
        self.spans = spans[spans["channel"].map(is_vertical_velocity).astype(bool)]
        self._by_channel = {
            str(channel): tuple(rows[column].to_numpy() for column in ("file", "start_s", "end_s"))
            for channel, rows in self.spans.groupby("channel")
        }
        self._ends_s = self.spans.groupby("file")["end_s"].max().to_dict()
        self._decoded: dict[Path, dict[str, list[Recording]]] = {}

    @property
    def channels(self) -> list[str]:
        return list(self._by_channel)

    def read(self, channel: str, start_s: float, end_s: float) -> Recording | None:
        """The samples between two times, NaN in gaps; None if there are none."""
        if channel not in self._by_channel:
            return None
        files, starts_s, ends_s = self._by_channel[channel]
        wanted = dict.fromkeys(files[(starts_s < end_s) & (ends_s > start_s)])
        for file in wanted:
            if file not in self._decoded:
                self._decode(file, passed_s=start_s - (end_s - start_s))
        segments = [part for file in wanted for part in self._decoded[file][channel]]
        return join_segments(segments, start_s, end_s)

    def recorded_spans(
        self, channels: Collection[str], start_s: float, end_s: float
    ) -> pd.DataFrame:
        """The `spans` that touch a period, with what SDS files really hold."""
        spans = self.spans[self.spans["channel"].isin(channels)]
        spans = spans[(spans["start_s"] < end_s) & (spans["end_s"] > start_s)]
        rows = []
        for file, *span in spans[SPAN_COLUMNS].itertuples(index=False):
            if not _sds_span(file):
                rows.append((file, *span))
            elif file not in self.unreadable:
                with suppress(InputError):
                    rows += [(file, *own) for own in self.seen.get(file) or read_spans(file)]
        return pd.DataFrame(rows, columns=SPAN_COLUMNS)

    def _decode(self, file: Path, passed_s: float) -> None:
        self._decoded = {f: d for f, d in self._decoded.items() if self._ends_s[f] > passed_s}
        self._decoded[file] = defaultdict(list)
        try:
            segments = [part for part in read_file(file) if part.channel in self._by_channel]
        except InputError as error:
            self.unreadable[file] = str(error)
            return
        self.seen[file] = [(part.channel, part.start_s, part.end_s) for part in segments]
        for part in segments:
            self._decoded[file][part.channel].append(part)

    def _index(self, path: Path) -> pd.DataFrame:
        if path.suffix.lower() == ".csv":
            return _listed_spans(path)
        rows = []
        for file in progress(find_files([path]), "Indexing waveforms"):
            try:
                rows += [(file, *span) for span in _sds_span(file) or read_spans(file)]
            except InputError as error:
                self.unreadable[file] = str(error)
        return pd.DataFrame(rows, columns=SPAN_COLUMNS).astype({"start_s": float, "end_s": float})


def _sds_span(file: Path) -> list[Span]:
    """What an SDS file's name says that it holds, which saves opening it."""
    if not (name := _SDS_NAME.fullmatch(file.name)):
        return []
    start_s = datetime(int(name[2]), 1, 1, tzinfo=UTC).timestamp() + (int(name[3]) - 1) * DAY_S
    return [(name[1], start_s - _SDS_OVERHANG_S, start_s + DAY_S + _SDS_OVERHANG_S)]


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
