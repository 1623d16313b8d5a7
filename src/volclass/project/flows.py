"""Starting a project's Prefect flows, and a Prefect server for them."""

import logging
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from volclass.core.errors import InputError
from volclass.pipeline.folder import Project

log = logging.getLogger(__name__)

_START_S, _STOP_S = 120, 15


def run_pipeline(project: Project) -> None:
    _ = project.params  # A mistake there shows at once, before Prefect loads.
    if not _run_flow(project, "pipeline"):
        raise InputError("The run stopped. The log above names the stage and the cause.")


def serve_watch(project: Project, every_s: float, scans: Path, events: Path, port: int) -> None:
    _ = project.params
    with _prefect_server(project, port) as url:
        log.warning(f"Watching {scans} and {events}. Prefect's UI: {url.removesuffix('/api')}")
        if not _run_flow(project, "watch", str(every_s), str(scans), str(events), api_url=url):
            raise InputError("The deployment stopped. The log above names the cause.")


def _run_flow(project: Project, name: str, *arguments: str, api_url: str | None = None) -> bool:
    """Run `flows/<name>.py` to its end. True if it succeeds."""
    environment = _environment(project) | ({"PREFECT_API_URL": api_url} if api_url else {})
    command = [sys.executable, f"flows/{name}.py", *arguments]
    with _running(command, project, environment) as flow:
        return flow.wait() == 0


@contextmanager
def _prefect_server(project: Project, port: int) -> Iterator[str]:
    """The URL of the API that the environment names, or else of a new one on loopback."""
    if url := os.environ.get("PREFECT_API_URL"):
        yield url
        return
    if _is_listening(port):
        raise InputError(f"Port {port} is in use. Pass --port, or set PREFECT_API_URL.")
    url = f"http://127.0.0.1:{port}/api"
    command = [sys.executable, "-m", "uvicorn", "--factory", "prefect.server.api.server:create_app"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--log-level", "warning"]
    with _running(command, project, _environment(project) | {"PREFECT_API_URL": url}) as server:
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


@contextmanager
def _running(
    command: list[str], project: Project, environment: Mapping[str, str]
) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(command, cwd=project.root, env=environment) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                family = psutil.Process(process.pid).children(recursive=True)
                process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_STOP_S)
                for survivor in [process, *family]:
                    with suppress(psutil.NoSuchProcess):
                        survivor.kill()
