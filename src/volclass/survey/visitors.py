"""Who is asking, and whether they may."""

import secrets

from fastapi import Request, Response
from starlette.exceptions import HTTPException

from volclass.survey.limits import RateLimit
from volclass.survey.questionnaire import Limits
from volclass.survey.raters import add_rater, find_rater, rater_tag
from volclass.survey.store import Store, store_id

_COOKIE_LIFE_S = 365 * 86400


class Visitors:
    def __init__(self, store: Store, limits: Limits) -> None:
        self._store = store
        # Browsers share cookies between ports, where another study may be running.
        self.cookie = f"volclass-{store_id(store)}"
        self._raters = RateLimit(limits.requests_per_minute, 60)
        self._strangers = RateLimit(limits.visitor_requests_per_minute, 60)
        self._newcomers = RateLimit(limits.new_raters_per_hour, 3600)

    def identify(self, request: Request) -> int | None:
        """The rater, if it is one. Every route starts here, so here the limits are kept."""
        origin = request.headers.get("sec-fetch-site", "same-origin")
        if request.method != "GET" and origin != "same-origin":
            raise HTTPException(403, "That request came from another site.")
        rater = find_rater(self._store, self.code(request))
        if rater is None:
            self._strangers.check(_address(request))
        else:
            self._raters.check(rater)
        return rater

    def rater(self, request: Request) -> int:
        if (rater := self.identify(request)) is None:
            raise HTTPException(
                403, "This browser is not known here. Allow cookies, or open your personal link."
            )
        # A tab that was open before this browser took on another rater must not answer for them.
        if "x-rater" in request.headers and request.headers["x-rater"] != self.tag(request):
            raise HTTPException(
                403, "This browser now holds another rater. Open your own personal link again."
            )
        return rater

    def code(self, request: Request) -> str:
        return request.cookies.get(self.cookie, "")

    def tag(self, request: Request) -> str:
        return rater_tag(self._store, self.code(request))

    def enrol(self, request: Request, response: Response) -> None:
        self._newcomers.check(_address(request))
        code = secrets.token_urlsafe(18)
        with self._store:
            add_rater(self._store, code)
        self.remember(request, response, code)

    def remember(self, request: Request, response: Response, code: str) -> None:
        """Without a path, the cookie goes only to the folder at which the proxy serves us."""
        secure = request.url.scheme == "https"
        life_s = _COOKIE_LIFE_S if code else 0
        response.set_cookie(self.cookie, code, life_s, path=None, secure=secure, httponly=True)


def _address(request: Request) -> str:
    return request.client.host if request.client else ""
