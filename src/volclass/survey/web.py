"""What the questionnaire, gallery and count share: safe defaults, pages, and limits on requests."""

import asyncio
import gc
import hmac
import logging
import secrets
import socket
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic import BaseModel, ValidationError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.routing import Mount
from starlette.types import ASGIApp

from volclass.core.errors import InputError
from volclass.core.files import folder_hash, replacing
from volclass.survey.answers import Saved
from volclass.survey.database import Store, add_rater, find_rater, rater_tag, store_id
from volclass.survey.questionnaire import Limits, Questionnaire

log = logging.getLogger(__name__)

_KEY_BYTES = 32
_COOKIE_LIFE_S = 365 * 86400
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_STATIC = Path(__file__).with_name("static")
Body = TypeVar("Body", bound=BaseModel)
Result = TypeVar("Result")


class RateLimit:
    """Counts in memory, and forgets everyone at the end of each period."""

    def __init__(self, most: int, period_s: float) -> None:
        self._most = most
        self._period_s = period_s
        self._ends_s = 0.0
        self._counts: Counter[Hashable] = Counter()

    def check(self, who: Hashable) -> None:
        """Count one request, and refuse it if it is one too many."""
        if (now_s := time.monotonic()) >= self._ends_s:
            self._ends_s = now_s + self._period_s
            self._counts.clear()
        self._counts[who] += 1
        if self._counts[who] > self._most:
            wait_s = int(self._ends_s - now_s) + 1
            problem = f"Too many requests. Please try again in {wait_s} seconds."
            raise HTTPException(429, problem, {"Retry-After": str(wait_s)})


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


class GroupCommit:
    """Waiting for the disk once per answer would cap the server at a few hundred a second."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._waiting: list[tuple[Callable[[], Any], asyncio.Future[Any]]] = []

    async def write(self, change: Callable[[], Result]) -> Result:
        """Return what `change` does, once it is safe on the disk; raise if it is not."""
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._commit)
        done: asyncio.Future[Result] = loop.create_future()
        self._waiting.append((change, done))
        return await asyncio.shield(done)

    def _commit(self) -> None:
        group, self._waiting = self._waiting, []
        try:
            with self._store:
                results = [change() for change, _ in group]
        except Exception as error:
            for _, done in group:
                done.set_exception(error)
        else:
            for (_, done), result in zip(group, results, strict=True):
                done.set_result(result)


class Pages:
    """Every page lies in one folder and links relatively, so a proxy may mount it anywhere."""

    def __init__(self, texts: Questionnaire | Mapping[str, str], synthetic: bool) -> None:
        self._templates = Environment(
            loader=PackageLoader("volclass.survey"),
            autoescape=True,
            undefined=StrictUndefined,
            auto_reload=False,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        # Named by its content, so that no browser runs an older volclass's script in these pages.
        self.static = f"static-{folder_hash(_STATIC)[:8]}"
        self._templates.globals.update(texts=texts, synthetic=synthetic, static=self.static)

    def render(self, template: str, **values: Any) -> Response:
        html = self._templates.get_template(f"{template}.html").render(values)
        return HTMLResponse(html, headers=HEADERS)


class _LastingFiles(StaticFiles):
    def file_response(self, *args: Any, **kwargs: Any) -> Response:
        response = super().file_response(*args, **kwargs)
        response.headers["Cache-Control"] = "max-age=604800, immutable"
        return response


def new_app(pages: Pages, max_body_bytes: int) -> FastAPI:
    app = FastAPI(
        openapi_url=None,
        redirect_slashes=False,
        max_body_size=max_body_bytes,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.mount(f"/{pages.static}", _LastingFiles(directory=_STATIC))

    @app.exception_handler(HTTPException)
    async def refuse(request: Request, error: HTTPException) -> Response:
        if request.method == "PATCH":
            response = Response(error.detail, media_type="text/plain", headers=HEADERS)
        else:
            response = pages.render("refused", problem=error.detail)
        response.status_code = error.status_code
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(sqlite3.OperationalError)
    async def cannot_save(request: Request, error: sqlite3.OperationalError) -> Response:
        log.warning(f"The answer store failed: {error}.")
        return await refuse(request, HTTPException(503, "The server cannot save just now."))

    return app


def behind_secret(app: FastAPI, key_path: Path, analyst: str) -> tuple[Starlette, str]:
    """The app, and the secret folder that alone reaches it, even through a misdirected proxy."""
    secret = link_secret(key_path, analyst)
    return Starlette(routes=[Mount(f"/{secret}", app)]), f"{secret}/"


def link_secret(key_path: Path, analyst: str) -> str:
    """The same at each start, so that an open tab goes on saving, and another for each analyst.

    The key is a file of its own, since the store is shared and backed up.
    """
    if not key_path.is_file() or key_path.stat().st_size < _KEY_BYTES:
        with replacing(key_path) as draft:
            draft.touch(0o600)
            draft.write_bytes(secrets.token_bytes(_KEY_BYTES))
    name = analyst.encode(errors="replace")
    return hmac.digest(key_path.read_bytes(), name, "sha256").hex()[:32]


async def read_body(request: Request, model: type[Body]) -> Body:
    try:
        return model.model_validate_json(await request.body(), strict=True)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))[:80] or "The request"
        raise HTTPException(422, f"{place}: {problem['msg']}.") from None


def found(value: Result | None) -> Result:
    if value is None:
        raise HTTPException(404, "There is no such page, or it is another rater's.")
    return value


def save_response(stale: Saved) -> Response:
    """That all is saved, or else nothing is, with what the `stale` fields hold now."""
    return JSONResponse(stale, 409, HEADERS) if stale else Response(status_code=204)


def png_response(png: bytes | None) -> Response:
    """A frozen picture never changes, so the rater's own browser may keep it."""
    headers = HEADERS | {"Cache-Control": "private, max-age=604800, immutable"}
    return Response(found(png), media_type="image/png", headers=headers)


def run_server(app: ASGIApp, host: str, port: int, ready: Callable[[str], None]) -> None:
    """Serve until interrupted, calling `ready` with the address. Port 0 takes a free one."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        problem = f"Cannot listen on {host}, port {port}: {error.strerror}."
        raise InputError(f"{problem} Try another --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    name = f"[{host}]" if family == socket.AF_INET6 else host
    ready(f"http://{name}:{listener.getsockname()[1]}/")
    # An access log would hold raters' addresses.
    config = uvicorn.Config(
        app, log_level="warning", access_log=False, server_header=False, ws="none"
    )
    # A full collection would walk every loaded library, and stall all raters for 80 ms.
    gc.freeze()
    uvicorn.Server(config).run([listener])
