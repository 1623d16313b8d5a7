"""What the questionnaire and quick mode share: safe defaults, pages and the server."""

import gc
import socket
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from volclass.core.errors import InputError
from volclass.core.files import folder_hash
from volclass.core.progress import say
from volclass.survey.questionnaire import Questionnaire
from volclass.survey.revisions import Saved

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
Found = TypeVar("Found")


class Pages:
    """Every page lies in one folder and links relatively, so a proxy may mount it anywhere."""

    def __init__(self, questionnaire: Questionnaire, synthetic: bool) -> None:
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
        self._templates.globals.update(texts=questionnaire, synthetic=synthetic, static=self.static)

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
        say(f"The answer store failed: {error}.")
        return await refuse(request, HTTPException(503, "The server cannot save just now."))

    return app


async def read_body(request: Request, model: type[Body]) -> Body:
    try:
        return model.model_validate_json(await request.body(), strict=True)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))[:80] or "The request"
        raise HTTPException(422, f"{place}: {problem['msg']}.") from None


def found(value: Found | None) -> Found:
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
