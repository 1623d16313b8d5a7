"""Requests to FDSN web services."""

import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from http import HTTPStatus
from pathlib import Path
from typing import Any

import requests

from volclass.core.errors import InputError
from volclass.core.progress import say

RETRY_WAITS_S = (1, 4, 15, 60)
MAX_REPLY_BYTES = 4 * 2**30
_TIMEOUT_S = (15, 300)
_LONGEST_WAIT_S = 300
_PASSING_FAULTS = {429, 500, 502, 503, 504}


class TooLargeError(InputError):
    """The service asks for a smaller request."""


class _PassingError(Exception):
    def __init__(self, problem: str, wait_s: int = 0) -> None:
        super().__init__(problem)
        self.wait_s = wait_s


def fdsn_time(time_s: float) -> str:
    return datetime.fromtimestamp(time_s, UTC).strftime("%Y-%m-%dT%H:%M:%S")


@contextmanager
def query(
    service: str, kind: str, request: Mapping[str, str | float] | str
) -> Iterator[Path | None]:
    """A temporary file with the reply, or None for "no data". A text `request` is a bulk POST.

    `service` is a base URL such as https://service.geonet.org.nz, and `kind` is event, station or
    dataselect. Faults that may pass, a reply cut short among them, are tried again.
    """
    url = f"{service.rstrip('/')}/fdsnws/{kind}/1/query"
    with tempfile.TemporaryDirectory() as folder:
        reply = Path(folder, f"{kind} reply")
        for wait_s in (*RETRY_WAITS_S, None):
            try:
                _fetch(url, request, reply)
                break
            except (requests.RequestException, _PassingError) as error:
                if wait_s is None:
                    raise InputError(f"{url} keeps failing: {error}") from None
                say(f"{url} failed; trying again.")
                time.sleep(min(max(wait_s, getattr(error, "wait_s", 0)), _LONGEST_WAIT_S))
        try:
            yield reply if reply.stat().st_size else None
        except InputError as error:
            raise InputError(str(error).replace(str(reply), f"The reply from {url}")) from None


def _fetch(url: str, request: Mapping[str, str | float] | str, reply: Path) -> None:
    method, part = ("POST", "data") if isinstance(request, str) else ("GET", "params")
    options: dict[str, Any] = {part: request, "headers": {"User-Agent": "volclass"}}
    with requests.request(method, url, timeout=_TIMEOUT_S, stream=True, **options) as response:
        _check_status(url, response)
        with reply.open("wb") as file:
            for chunk in response.iter_content(2**20):
                file.write(chunk)
                if file.tell() > MAX_REPLY_BYTES:
                    raise TooLargeError(f"{url} sent over {MAX_REPLY_BYTES >> 30} GB, the limit.")


def _check_status(url: str, response: requests.Response) -> None:
    status = response.status_code
    if status in {HTTPStatus.OK, HTTPStatus.NO_CONTENT}:
        return
    text = " ".join(next(response.iter_content(500), b"").decode(errors="replace").split())
    if status in _PASSING_FAULTS:
        wait = response.headers.get("Retry-After", "")
        raise _PassingError(f"HTTP {status}. {text}", int(wait) if wait.isdecimal() else 0)
    # The USGS says so with a 400.
    too_large = status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE or "exceeds search limit" in text
    raise (TooLargeError if too_large else InputError)(f"{url} answered HTTP {status}. {text}")
