"""Running the commands as a user does."""

import base64
import os
import re
import signal
import socket
import subprocess
import sys
import time
import zipfile
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

ROOT = Path(__file__).parents[2]
ALWAYS_RUN = {"check", "publish", "summary"}


def run(folder, *command, succeeds=True, env=None):
    done = subprocess.run(
        list(map(str, command)),
        cwd=folder,
        env=os.environ | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert (done.returncode == 0) == succeeds, done.stdout
    assert "Traceback" not in done.stdout, done.stdout
    return done.stdout


def stages_run(output):
    return set(re.findall(r"Running stage '(\w+)", output)) - ALWAYS_RUN


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, process=None, seconds=240):
    deadline = time.monotonic() + seconds
    while not (met := condition()):
        assert time.monotonic() < deadline and (process is None or process.poll() is None)
        time.sleep(0.2)
    return met


def answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False).is_success


@contextmanager
def running(folder, *command, env=None, **options):
    """A process, which is killed in the end with all that it started."""
    command, env = list(map(str, command)), os.environ | (env or {})
    with subprocess.Popen(command, cwd=folder, env=env, start_new_session=True, **options) as child:
        try:
            yield child
        finally:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)


@contextmanager
def served(folder, uri, env=None, manager="local"):
    """`mlflow models serve` on a free loopback port, as a function that posts a request."""
    url = f"http://127.0.0.1:{(port := free_port())}"
    command = ["mlflow", "models", "serve", "-m", uri, "--env-manager", manager, "-p", str(port)]
    with running(folder, *command, env=env) as server:
        wait_until(lambda: answers(f"{url}/ping"), server)
        yield lambda body: httpx.post(f"{url}/invocations", json=body, timeout=120, trust_env=False)


def encoded(files):
    return [base64.b64encode(file.read_bytes()).decode() for file in files]


def install_wheel(folder):
    """Build the wheel and unpack it, and give the variables that put it before the checkout."""
    run(ROOT, sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder)
    zipfile.ZipFile(next(folder.glob("*.whl"))).extractall(folder / "site")
    return {"PYTHONPATH": str(folder / "site")}
