"""Requests to VolcAshDB, within the limits that it sets."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

import requests

from volclass.ash.pictures import is_rate_limit_reply
from volclass.core.errors import InputError
from volclass.core.progress import say

_TIMEOUT_S = 60
_ATTEMPTS = 5
_MAX_REPLY_BYTES = 2**27


@dataclass
class Route:
    """Part of the site, which allows so many `calls` in any `window_s`."""

    url: str
    calls: int
    window_s: float
    sleep: Callable[[float], None] = time.sleep
    _sent: deque[float] = field(default_factory=deque)

    def get(self, path: str, query: dict[str, str | int] | None = None) -> bytes | None:
        """The reply's body, or None for 404. Waits out a 429, and retries a fault in passing."""
        url = f"{self.url}/{path}"
        for attempt in range(_ATTEMPTS):
            self._take_turn()
            try:
                with requests.get(url, query, timeout=_TIMEOUT_S, stream=True) as reply:
                    if reply.status_code == 404:
                        return None
                    if reply.ok and not is_rate_limit_reply(body := _body(reply)):
                        return body
                    # A proxy or mirror can pass on the text of a 429 as a success.
                    status = 429 if reply.ok else reply.status_code
                    asked = reply.headers.get("Retry-After", "")
                    problem, wait_s = f"HTTP {status}", self._wait_s(status, asked, attempt)
            except requests.RequestException as error:
                problem, wait_s = type(error).__name__, 2**attempt / 2
            if wait_s is None or attempt == _ATTEMPTS - 1:
                break
            self._pause(wait_s, problem)
        raise InputError(f"{url} failed ({problem}). Run the same command again to resume.")

    def _wait_s(self, status: int, asked: str, attempt: int) -> float | None:
        if status == 429:
            return min(float(asked), 3600) if asked.isdecimal() else self.window_s
        return 2**attempt / 2 if status >= 500 else None

    def _take_turn(self) -> None:
        if len(self._sent) == self.calls:
            wait_s = self._sent.popleft() + self.window_s + 1 - time.monotonic()
            self._pause(max(0, wait_s), "the site's rate limit")
        self._sent.append(time.monotonic())

    def _pause(self, seconds: float, cause: str) -> None:
        if seconds > 10:
            say(f"Waiting {seconds:.0f} s ({cause}). You can stop, and resume later.")
        self.sleep(seconds)


def _body(reply: requests.Response) -> bytes:
    body = bytearray()
    for chunk in reply.iter_content(2**16):
        body += chunk
        if len(body) > _MAX_REPLY_BYTES:
            raise InputError(f"{reply.url} sent over {_MAX_REPLY_BYTES >> 20} MB, the limit.")
    return bytes(body)
