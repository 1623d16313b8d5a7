"""Fetching just the windows that a catalogue needs, and keeping them as they came."""

import shutil
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from math import ceil, floor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from volclass.core.errors import InputError
from volclass.core.files import content_hash, file_hash, read_json, replacing, write_json
from volclass.core.progress import progress
from volclass.seismic.archive import DAY_S, SPAN_COLUMNS, Archive
from volclass.seismic.catalogue_windows import (
    Arrival,
    cut_event_at,
    expected_arrivals,
    measured_epochs,
    needed_span_s,
)
from volclass.seismic.faults import UnusableError
from volclass.seismic.inventory import Inventory, station_of
from volclass.seismic.recordings import Header, Span, read_spans
from volclass.seismic.scales import SECONDS
from volclass.seismic.services.fdsn import (
    FailingError,
    RefusedError,
    RestrictedError,
    TooLargeError,
    fdsn_time,
    has_login,
    query,
)
from volclass.seismic.settings import StationSettings, WindowSettings
from volclass.seismic.windows import LONGER_SPAN

_ARCHIVE_LAG_S = 8 * DAY_S
"""An archive may yet get data that is younger than this, so its absence is not final."""
# GeoNet's archive begins at seven days old, and its other host ends at eight.
_RECENT_S = 7.5 * DAY_S
_NO_SUCH_METHOD = {HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED, HTTPStatus.NOT_IMPLEMENTED}


class DownloadStore:
    """Each reply is one miniSEED file, and a JSON record that is written once the file is whole.

    A record lists the spans that the file holds, and the requests that need not be made again.
    """

    def __init__(self, folder: Path, logged_in: bool = False) -> None:
        self._folder, self._logged_in = folder, logged_in
        self._asked: dict[str, list[tuple[float, float]]] = defaultdict(list)
        self._asked_arrays: dict[str, np.ndarray] = {}
        self._held: dict[Path, list[Span]] = {}
        self._lacked: set[Span] = set()
        self.too_recent = 0
        """How many new requests came back incomplete for a time that the archive may yet fill."""
        for record in sorted(folder.glob("[0-9a-f]*.json")):
            content, file = read_json(record), record.with_suffix(".mseed")
            if file.is_file() or not content["held"]:
                self._held[file] = content["held"]
                self.pass_over(self._settled(content))

    @property
    def spans(self) -> pd.DataFrame:
        rows = [(file, *span) for file in sorted(self._held) for span in self._held[file]]
        return pd.DataFrame(rows, columns=SPAN_COLUMNS)

    def was_asked(self, channel: str, start_s: float, end_s: float) -> bool:
        if channel not in self._asked_arrays:
            self._asked_arrays[channel] = np.reshape(self._asked[channel], (-1, 2)).T
        starts_s, ends_s = self._asked_arrays[channel]
        return bool(((starts_s <= start_s) & (ends_s >= end_s)).any())

    def add(self, asked: Sequence[Span], reply: Path | None) -> None:
        """Keep the `reply` to a request for `asked`; None means that the service had nothing."""
        # A later reply to the same request may hold less, so it must not replace an earlier one.
        name = content_hash(f"{asked!r}{file_hash(reply) if reply else ''}".encode())[:20]
        file, held = self._folder / f"{name}.mseed", []
        if reply is not None and reply.stat().st_size:
            try:
                held = read_spans(reply)
            except InputError as error:
                raise InputError(f"{reply}: {error}") from None
            with replacing(file) as draft:
                shutil.copyfile(reply, draft)
        whole = {span for span in asked if _is_whole(span, held)}
        answered = asked if reply is None else self._answered(asked, whole)
        final_s = time.time() - _ARCHIVE_LAG_S
        settled = [span for span in answered if span[2] < final_s or span in whole]
        if settled or held:
            record = {"settled": settled, "held": held, "logged_in": self._logged_in}
            write_json(record, file.with_suffix(".json"))
        self.too_recent += len(answered) - len(settled)
        self._held[file] = held
        self.pass_over(answered)

    def pass_over(self, spans: Sequence[Span]) -> None:
        """Count `spans` as asked for, until the store is next opened."""
        for channel, start_s, end_s in spans:
            self._asked[channel].append((start_s, end_s))
            self._asked_arrays.pop(channel, None)

    def _answered(self, asked: Sequence[Span], whole: set[Span]) -> list[Span]:
        """A 200 may stop between records, so what it lacks is absent only the second time.

        Not even then if this reply has more than the last, since it may have stopped further on.
        """
        answered = whole if whole & self._lacked else whole | self._lacked
        self._lacked |= set(asked) - whole
        return [span for span in asked if span in answered]

    def _settled(self, record: dict[str, Any]) -> list[Span]:
        """Services leave restricted data out in silence, so a login reopens what was absent.

        So does a record from 0.2, without `logged_in`, whose reply may have broken off.
        """
        spans: list[Span] = record["settled"]
        if "logged_in" in record and (record["logged_in"] or not self._logged_in):
            return spans
        return [span for span in spans if _is_whole(span, record["held"])]


class _BrokenReplyError(Exception):
    """The service failed after it had begun to send records."""


@dataclass
class Dataselect:
    """Fills `store`. What is restricted or fails is counted by channel, and never marked absent."""

    service: str
    recent_service: str
    store: DownloadStore
    per_request: int
    restricted: Counter[str] = field(default_factory=Counter)
    failed: Counter[str] = field(default_factory=Counter)
    _last_fault: str = ""
    _without_logins: set[str] = field(default_factory=set)

    def fetch(self, spans: Iterable[Span]) -> None:
        """One channel to a request, since a restricted one can get the whole request refused."""
        groups: dict[tuple[str, str], list[Span]] = defaultdict(list)
        since_s = time.time() - _RECENT_S
        for span in sorted(spans):
            groups[self.recent_service if span[2] > since_s else self.service, span[0]].append(span)
        batches = [
            (service, group[start : start + self.per_request])
            for (service, _), group in groups.items()
            for start in range(0, len(group), self.per_request)
        ]
        for service, batch in progress(batches, "Downloading waveforms"):
            self._fetch(service, batch, patient=True)

    @property
    def is_unfinished(self) -> bool:
        """Whether the same requests may bring more later. A login may be given more rights."""
        denied = self.restricted and has_login(self.service)
        return bool(self.failed or denied or self.store.too_recent)

    def notes(self) -> Iterator[str]:
        if self.restricted:
            cure = (
                "Your login has no right to them."
                if has_login(self.service)
                else "With a login for that host in ~/.netrc, the next run fetches them."
            )
            yield f"Skipped restricted windows: {_listed(self.restricted)}. {cure}"
        if self.failed:
            yield (
                f"The service failed on some windows: {_listed(self.failed)}. "
                f"The next run asks again. The last fault: {self._last_fault}"
            )
        if self.store.too_recent:
            yield f"{self.store.too_recent:,} recent windows are incomplete. Each run asks again."

    def _fetch(self, service: str, spans: Sequence[Span], patient: bool) -> None:
        """Halve a request until what is wrong with it lies in one window."""
        try:
            self._ask(service, spans, patient)
            return
        except TooLargeError:
            if len(spans) == 1:
                raise
        except RestrictedError:
            # Embargoes cover periods, so three probes save a refusal for every window.
            probes = dict.fromkeys([spans[0], spans[-1], spans[len(spans) // 2]])
            if len(spans) == 1 or all(self._is_closed(service, span) for span in probes):
                self._pass_over(spans, self.restricted)
                return
        except (FailingError, _BrokenReplyError) as error:
            if patient and isinstance(error, FailingError) and not self._is_up(service):
                raise
            self._last_fault = str(error)
            if len(spans) == 1 and not patient:
                self._pass_over(spans, self.failed)
                return
            patient = False
        for half in (spans[: len(spans) // 2], spans[len(spans) // 2 :]):
            if waiting := [span for span in half if not self.store.was_asked(*span)]:
                self._fetch(service, waiting, patient)

    def _pass_over(self, spans: Sequence[Span], count: Counter[str]) -> None:
        self.store.pass_over(spans)
        count.update(span[0] for span in spans)

    def _is_closed(self, service: str, span: Span) -> bool:
        try:
            self._ask(service, [span], patient=False)
        except (RestrictedError, FailingError, _BrokenReplyError) as error:
            return isinstance(error, RestrictedError)
        return False

    def _is_up(self, service: str) -> bool:
        """Whether it still serves what it served before, so that the fault lies in the windows."""
        if (held := self.store.spans).empty:
            return False
        _, channel, start_s, _ = held.iloc[0]
        try:
            self._ask(service, [(channel, start_s, start_s + 2)], patient=False, keep=False)
        except (RefusedError, FailingError, _BrokenReplyError):
            return False
        return True

    def _ask(self, service: str, spans: Sequence[Span], patient: bool, keep: bool = True) -> None:
        lines = "".join(
            " ".join([*(code or "--" for code in channel.split(".")), *map(fdsn_time, times_s)])
            + "\n"
            for channel, *times_s in spans
        )
        log_in = service not in self._without_logins and has_login(service)
        try:
            with query(service, "dataselect", lines, log_in=log_in, patient=patient) as reply:
                if reply is not None:
                    _check_records(reply)
                if keep:
                    self.store.add(spans, reply)
        except RefusedError as error:
            # A netrc file's default entry matches services that have no logins.
            if not log_in or error.status not in _NO_SUCH_METHOD:
                raise
            self._without_logins.add(service)
            self._ask(service, spans, patient, keep)


def plan_arrivals(
    events: pd.DataFrame,
    stations: pd.DataFrame,
    centre: tuple[float, float],
    nearest: StationSettings,
    named: Sequence[str] = (),
) -> list[list[Arrival]]:
    """Each event's candidate channels, from the inventory alone."""
    codes = stations[["network", "station", "location", "channel"]]
    whole = codes[codes["network"].ne("") & codes["channel"].str.fullmatch(r"\w+")]
    channels = sorted({".".join(row) for row in whole.itertuples(index=False)})
    epochs, _ = measured_epochs(Inventory(stations, named), dict.fromkeys(channels, Header()))
    if epochs.empty:
        raise InputError(
            "To download waveforms, the stations need their network and vertical channels. "
            "Give an inventory at channel level, or fetch one with downloads.stations."
        )
    return list(expected_arrivals(events, epochs, centre, nearest))


def download_windows(
    dataselect: Dataselect,
    waiting: Sequence[Sequence[Arrival]],
    stations_wanted: int,
    window: WindowSettings,
) -> int:
    """Fill the store, moving on to the next station where one is unusable; count the windows."""
    store, asked = dataselect.store, set[Span]()
    while waiting:
        archive = Archive(store.spans)
        lacking = [list(_lacking(a, archive, store, stations_wanted, window)) for a in waiting]
        waiting = [arrivals for arrivals, spans in zip(waiting, lacking, strict=True) if spans]
        wanted = {span for spans in lacking for span in spans}
        dataselect.fetch(wanted)
        asked |= wanted
    return len(asked)


def _lacking(
    arrivals: Sequence[Arrival],
    archive: Archive,
    store: DownloadStore,
    stations_wanted: int,
    window: WindowSettings,
) -> Iterator[Span]:
    """What to ask for next, in the hope that all of it will be usable."""
    hopeful: set[str] = set()
    for arrival in arrivals:
        station = station_of(arrival.channel)
        if station in hopeful or len(hopeful) == stations_wanted:
            continue
        start_s, end_s = needed_span_s(arrival, window)
        try:
            cut_event_at(archive, arrival, window)
        except UnusableError:
            if store.was_asked(arrival.channel, start_s, end_s):
                continue
            before_s, after_s = (arrival.time_s + share * window.length_s for share in LONGER_SPAN)
            yield (
                arrival.channel,
                floor(min(start_s, before_s)),
                ceil(max(end_s, after_s, arrival.time_s + SECONDS)),
            )
        hopeful.add(station)


def _is_whole(span: Span, held: Sequence[Span]) -> bool:
    """Allowing a second at each end, for a service that cuts to the sample."""
    channel, start_s, end_s = span
    return any(h[0] == channel and h[1] <= start_s + 1 and h[2] >= end_s - 1 for h in held)


def _listed(windows: Counter[str]) -> str:
    return ", ".join(f"{count:,} of {channel}" for channel, count in sorted(windows.items()))


def _check_records(reply: Path) -> None:
    """A service that fails after it has sent its 200 can only stop, or append the error as text."""
    from pymseed import MiniSEEDError, MS3Record

    whole_bytes = 0
    with reply.open("rb") as file:
        with suppress(MiniSEEDError):
            for record in MS3Record.from_file(reply, unpack_data=True):
                whole_bytes += record.reclen
        file.seek(whole_bytes)
        rest = file.read(200)
    if rest:
        text = " ".join(rest.decode("ascii", "replace").split())
        ending = f"with {text!r}" if text.isprintable() else "inside a record"
        raise _BrokenReplyError(f"a reply broke off {ending}.")
