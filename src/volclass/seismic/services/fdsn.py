"""Requests to FDSN web services.

ObsPy's client tries nothing again, holds each reply in memory, and takes any 200 for data.
"""

import logging
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

import requests
from requests.auth import HTTPDigestAuth
from requests.utils import get_netrc_auth
from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt

from volclass.core.errors import InputError

log = logging.getLogger(__name__)

RETRY_WAITS_S = (1, 4, 15, 60)
_MAX_REPLY_BYTES = 4 * 2**30
_TIMEOUT_S = (15, 300)
_LONGEST_WAIT_S = 300
_MAX_REDIRECTS = 5
_PASSING_FAULTS = {429, 500, 502, 503, 504}
_MINISEED_START = re.compile(rb"[\d \0]{6}[DRQM]|MS\x03")
_TEXT_END = re.compile(rb"\|.*\s*$")
_XML_END = re.compile(rb"</(?:\w+:)?(?:quakeml|FDSNStationXML)\s*>(?:\s|<!--.*-->)*$")

Request = Mapping[str, str | float] | str
"""The parameters of a GET, or the text of a bulk POST."""


class RefusedError(InputError):
    """The service will not answer this request, however often it is made."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class TooLargeError(RefusedError):
    """The service asks for a smaller request."""


class RestrictedError(RefusedError):
    """Some of what was asked for is not open to us."""


class FailingError(InputError):
    """Every attempt met a fault that may yet pass."""


class _PassingError(Exception):
    """A fault that another attempt may not meet."""

    def __init__(self, problem: str, wait_s: int = 0) -> None:
        super().__init__(problem)
        self.wait_s = wait_s


_MAY_PASS = (requests.RequestException, _PassingError)


def fdsn_time(time_s: float) -> str:
    return datetime.fromtimestamp(time_s, UTC).strftime("%Y-%m-%dT%H:%M:%S")


def has_login(service: str) -> bool:
    """Whether the user's netrc file has an entry for the service's host."""
    return get_netrc_auth(service) is not None


@contextmanager
def query(
    service: str, kind: str, request: Request, *, log_in: bool = False, patient: bool = True
) -> Iterator[Path | None]:
    """A temporary file with the reply, or None for "no data". A POST's reply may be empty.

    `service` is a base URL such as https://service.geonet.org.nz, and `kind` is event, station or
    dataselect. If `patient`, faults that may pass are tried again, a reply cut short among them.
    """
    login = get_netrc_auth(service) if log_in else None
    url = f"{service.rstrip('/')}/fdsnws/{kind}/1/{'queryauth' if login else 'query'}"
    # urllib3's Retry ends with the headers, so it would miss a reply that breaks off.
    retrying = Retrying(
        retry=retry_if_exception_type(_MAY_PASS),
        stop=stop_after_attempt(1 + len(RETRY_WAITS_S) * patient),
        wait=_wait_s,
        before_sleep=lambda _: log.warning(f"{url} failed; trying again."),
        reraise=True,
    )
    with tempfile.TemporaryDirectory() as folder:
        reply = Path(folder, f"{kind} reply")
        try:
            status = retrying(_fetch, url, request, login, reply)
        except _MAY_PASS as error:
            raise FailingError(f"{url} keeps failing: {error}") from None
        has_reply = status == HTTPStatus.OK if isinstance(request, str) else reply.stat().st_size
        try:
            yield reply if has_reply else None
        except InputError as error:
            error.args = (str(error).replace(str(reply), f"The reply from {url}"),)
            raise


def _wait_s(state: RetryCallState) -> float:
    """The next of our waits, or longer if the service asked for that."""
    asked_s = getattr(state.outcome and state.outcome.exception(), "wait_s", 0)
    return min(max(*RETRY_WAITS_S[: state.attempt_number], asked_s), _LONGEST_WAIT_S)


def _fetch(url: str, request: Request, login: tuple[str, str] | None, reply: Path) -> int:
    with requests.Session() as session, _final_response(session, url, request, login) as response:
        _check_status(url, response)
        with reply.open("wb") as file:
            for chunk in response.iter_content(2**20):
                file.write(chunk)
                if file.tell() > _MAX_REPLY_BYTES:
                    limit = f"{url} sent over {_MAX_REPLY_BYTES >> 30} GB, the limit."
                    raise TooLargeError(limit, response.status_code)
    _check_content(request, reply)
    return response.status_code


def _final_response(
    session: requests.Session, url: str, request: Request, login: tuple[str, str] | None
) -> requests.Response:
    """Follow redirects here, since Requests turns a POST into a GET and logs in anywhere."""
    method, part = ("POST", "data") if isinstance(request, str) else ("GET", "params")
    content: dict[str, Any] = {part: request}
    place, at_home = url, True
    for _ in range(_MAX_REDIRECTS + 1):
        response = session.request(
            method,
            place,
            # With no `auth` at all, Requests would send netrc's password in the clear.
            auth=HTTPDigestAuth(*login) if login and at_home else lambda prepared: prepared,
            headers={"User-Agent": "volclass"},
            timeout=_TIMEOUT_S,
            stream=True,
            allow_redirects=False,
            **content,
        )
        if login and response.status_code == HTTPStatus.UNAUTHORIZED:
            raise InputError(
                f"{url} refused the login in your netrc file."
                if at_home
                else f"{url} leads on to {place}, and a login goes only to the host that it is "
                "for. If you trust that one, name it in params.yaml and in your netrc file."
            )
        if not response.is_redirect:
            return response
        response.close()
        place = urljoin(place, response.headers["Location"])
        at_home &= not session.should_strip_auth(url, place)
        if method == "GET" or response.status_code == HTTPStatus.SEE_OTHER:
            method, content = "GET", {} if "?" in place or part == "data" else content
    raise InputError(f"{url} redirects more than {_MAX_REDIRECTS} times.")


def _check_status(url: str, response: requests.Response) -> None:
    status = response.status_code
    if status in {HTTPStatus.OK, HTTPStatus.NO_CONTENT}:
        return
    text = " ".join(next(response.iter_content(500), b"").decode(errors="replace").split())
    if status in _PASSING_FAULTS:
        wait = response.headers.get("Retry-After", "")
        raise _PassingError(f"HTTP {status}. {text}", int(wait) if wait.isdecimal() else 0)
    message = f"{url} answered HTTP {status}. {text}"
    # The USGS says so with a 400.
    if status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE or "exceeds search limit" in text:
        raise TooLargeError(message, status)
    restricted = status in {HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN}
    raise (RestrictedError if restricted else RefusedError)(message, status)


def _check_content(request: Request, reply: Path) -> None:
    """A 200 may bring a page about maintenance, or XML that ends in an error's text."""
    with reply.open("rb") as file:
        start = file.read(100)
        file.seek(max(reply.stat().st_size - 1000, 0))
        end = file.read()
    if isinstance(request, str):
        is_sound = bool(_MINISEED_START.match(start))
    else:
        is_sound = bool(_XML_END.search(end) or ("format" in request and _TEXT_END.search(end)))
    if start and not is_sound:
        ending = end[-100:].decode(errors="replace")
        raise _PassingError(f"the reply is not what was asked for, and ends {ending!r}.")
