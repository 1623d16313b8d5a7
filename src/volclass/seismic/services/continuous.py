"""Keeping an SDS archive in step with an FDSN dataselect service."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from volclass.core.files import read_json, write_json
from volclass.seismic.archive import DAY_S
from volclass.seismic.inventory import codes_of
from volclass.seismic.recordings import Span
from volclass.seismic.services.dataselect import Dataselect, DownloadStore

_STATE = ".held.json"
_LATEST_S, _GAPS_EVERY_S, _GIVE_UP_S = 3600, 900, 8 * DAY_S
"""The last hour is asked for every time, and older gaps now and then, until they are too old."""
_LEAST_GAP_S, _LONGEST_REQUEST_S, _SPANS_IN_A_REQUEST = 1.5, 6 * 3600, 4


class SdsStore(DownloadStore):
    """Appends each new record to the file of its channel and day, as it came."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        state = read_json(folder / _STATE) if (folder / _STATE).exists() else {}
        self.held: dict[str, list[list[float]]] = defaultdict(list, state.get("held", {}))
        self.gaps_asked_s: float = state.get("gaps_asked_s", 0)

    def add(self, asked: Sequence[Span], reply: Path | None) -> None:
        from pymseed import MS3Record, sourceid2nslc

        channels, files = {channel for channel, *_ in asked}, defaultdict(list)
        for record in MS3Record.from_file(reply) if reply and reply.stat().st_size else ():
            channel, start_s = ".".join(sourceid2nslc(record.sourceid)), record.starttime_seconds
            if channel in channels and record.samprate > 0:
                end_s = start_s + record.samplecnt / record.samprate
                if any(self.lacking(channel, start_s, end_s, 0.5 / record.samprate)):
                    files[self._file(channel, start_s)].append(bytes(record.record))
                    self.hold(channel, start_s, end_s)
        for file, records in files.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            with file.open("ab") as day:
                day.write(b"".join(records))
        self.pass_over(asked)
        self.save()

    def lacking(
        self, channel: str, start_s: float, end_s: float, least_s: float = _LEAST_GAP_S
    ) -> Iterator[tuple[float, float]]:
        for first_s, last_s in [*self.held[channel], (end_s, end_s)]:
            if min(first_s, end_s) - start_s > least_s:
                yield start_s, min(first_s, end_s)
            start_s = max(start_s, last_s)

    def hold(self, channel: str, start_s: float, end_s: float) -> None:
        joined: list[list[float]] = []
        for first_s, last_s in sorted([*self.held[channel], [start_s, end_s]]):
            if joined and first_s - joined[-1][1] < _LEAST_GAP_S / 10:
                joined[-1][1] = max(joined[-1][1], last_s)
            else:
                joined.append([first_s, last_s])
        self.held[channel] = joined

    def save(self) -> None:
        write_json({"held": self.held, "gaps_asked_s": self.gaps_asked_s}, self._folder / _STATE)

    def _file(self, channel: str, time_s: float) -> Path:
        network, station, _, code = codes_of(channel)
        day = datetime.fromtimestamp(time_s, UTC)
        return self._folder / f"{day:%Y}/{network}/{station}/{code}.D/{channel}.D.{day:%Y.%j}"


def fetch_continuous(
    service: str, recent_service: str, channels: Sequence[str], start_s: float, folder: Path
) -> list[str]:
    """Fetch what the archive in `folder` lacks since `start_s`, and say what went wrong."""
    store, now_s = SdsStore(folder), time.time()
    with_gaps = now_s - store.gaps_asked_s > _GAPS_EVERY_S
    since_s = start_s if with_gaps else max(start_s, now_s - _LATEST_S)
    wanted = [
        (channel, float(first_s), min(float(first_s) + _LONGEST_REQUEST_S, last_s))
        for channel in channels
        for begins_s, last_s in store.lacking(channel, since_s, now_s)
        for first_s in np.arange(begins_s, last_s, _LONGEST_REQUEST_S)
    ]
    dataselect = Dataselect(service, recent_service, store, _SPANS_IN_A_REQUEST)
    dataselect.fetch(wanted)
    if with_gaps:
        store.gaps_asked_s = now_s
        for channel in set(channels) - {*dataselect.failed, *dataselect.restricted}:
            if start_s < now_s - _GIVE_UP_S:
                store.hold(channel, start_s, now_s - _GIVE_UP_S)
    store.save()
    return list(dataselect.notes())
