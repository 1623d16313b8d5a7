"""Starting a project's Prefect flows, and a Prefect server for them."""

import json
import logging
import os
import socket
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from volclass.core.errors import InputError
from volclass.pipeline.folder import Project
from volclass.project.children import running

log = logging.getLogger(__name__)

_START_S = 120
_TAKEOVER_S = 3  # The children of a watcher that was killed need a moment to notice.
_SERVER = """
from volclass.project.children import end_with_parent
end_with_parent()
import uvicorn
uvicorn.main()
"""


def run_pipeline(project: Project) -> None:
    _ = project.params  # A mistake there shows at once, before Prefect loads.
    if not _run_flow(project, "pipeline"):
        raise InputError("The run stopped. The log above names the stage and the cause.")


def serve_watch(
    project: Project, every_s: float, port: int, parameters: Mapping[str, object]
) -> None:
    """`parameters` are those of the flow in `flows/watch.py`."""
    _ = project.params
    with _only_watcher(project), _briefings(project), _prefect_server(project, port) as url:
        folders = f"{parameters['scans']} and {parameters['events']}"
        log.warning(f"Watching {folders}. Prefect's UI: {url.removesuffix('/api')}")
        arguments = str(every_s), json.dumps(parameters, default=str)
        if not _run_flow(project, "watch", *arguments, api_url=url):
            raise InputError("The deployment stopped. The log above names the cause.")


def _briefings(project: Project) -> AbstractContextManager[None]:
    """They are kept here and not in the flow, where they would wait for any training."""
    if not any(entry.detect for entry in project.params.catalogues.values()):
        return nullcontext()

    from volclass.project.following import following

    return following(project.root)


@contextmanager
def _only_watcher(project: Project) -> Iterator[None]:
    """The system frees the lock when its holder dies, so a crash leaves nothing to clear up."""
    project.state_dir.mkdir(exist_ok=True)
    try:
        lock = FileLock(project.state_dir / "watch.lock").acquire(timeout=1)
    except Timeout:
        raise InputError(f"`volclass watch` is already running on {project.root}.") from None
    with lock:
        yield


def _run_flow(project: Project, name: str, *arguments: str, api_url: str | None = None) -> bool:
    """Run `flows/<name>.py` to its end. True if it succeeds."""
    environment = _environment(project) | ({"PREFECT_API_URL": api_url} if api_url else {})
    command = [sys.executable, f"flows/{name}.py", *arguments]
    with running(command, project.root, environment) as flow:
        return flow.wait() == 0


@contextmanager
def _prefect_server(project: Project, port: int) -> Iterator[str]:
    """The URL of the API that the environment names, or else of a new one on loopback."""
    if url := os.environ.get("PREFECT_API_URL"):
        yield url
        return
    deadline = time.monotonic() + _TAKEOVER_S
    while _is_listening(port):
        if time.monotonic() > deadline:
            raise InputError(f"Port {port} is in use. Pass --port, or set PREFECT_API_URL.")
        time.sleep(0.2)
    url = f"http://127.0.0.1:{port}/api"
    command = [sys.executable, "-c", _SERVER, "--factory", "prefect.server.api.server:create_app"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--log-level", "warning"]
    environment = _environment(project) | {"PREFECT_API_URL": url}
    # It must outlast the flow, which talks to it while stopping.
    with running(command, project.root, environment, apart=True) as server:
        deadline = time.monotonic() + _START_S
        while not _is_listening(port):
            if server.poll() is not None or time.monotonic() > deadline:
                raise InputError("Prefect's server did not start. Its log is above.")
            time.sleep(0.2)
        yield url


def _is_listening(port: int) -> bool:
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=1):
        return True
    return False


def _environment(project: Project) -> dict[str, str]:
    (home := project.state_dir / "prefect").mkdir(parents=True, exist_ok=True)
    return {
        "PREFECT_HOME": str(home),
        "PREFECT_LOGGING_EXTRA_LOGGERS": "volclass",
        "PREFECT_SERVER_EPHEMERAL_ENABLED": "true",
        "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": str(_START_S),
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_UI_STATIC_DIRECTORY": str(home / "ui"),
        **os.environ,
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")]),
    }
