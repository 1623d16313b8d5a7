"""Asking a dataselect service for windows, so that one bad window never holds up the rest."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path

from volclass.core.progress import progress
from volclass.seismic.archive import DAY_S
from volclass.seismic.download_store import DownloadStore
from volclass.seismic.fdsn import (
    FailingError,
    RefusedError,
    RestrictedError,
    TooLargeError,
    fdsn_time,
    has_login,
    query,
)
from volclass.seismic.recordings import Span

# GeoNet's archive begins at seven days old, and its other host ends at eight.
_RECENT_S = 7.5 * DAY_S
_NO_SUCH_METHOD = {HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED, HTTPStatus.NOT_IMPLEMENTED}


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

    def fetch(self, spans: Sequence[Span]) -> None:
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
            # An embargo covers a period, so where both ends are closed, all between are too.
            ends = [spans[0], spans[-1]]
            if len(spans) == 1 or all(self._is_closed(service, end) for end in ends):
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


def _listed(windows: Counter[str]) -> str:
    return ", ".join(f"{count:,} of {channel}" for channel, count in sorted(windows.items()))


def _check_records(reply: Path) -> None:
    """A service that fails after it has sent its 200 can only stop, or append the error as text."""
    from pymseed import MiniSEEDError, MS3Record

    whole_bytes = 0
    with reply.open("rb") as file:
        with suppress(MiniSEEDError):
            for record in MS3Record.from_file(reply):
                whole_bytes += record.reclen
        file.seek(whole_bytes)
        rest = file.read(200)
    if rest:
        text = " ".join(rest.decode("ascii", "replace").split())
        ending = f"with {text!r}" if text.isprintable() else "inside a record"
        raise _BrokenReplyError(f"a reply broke off {ending}.")
