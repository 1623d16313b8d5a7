"""Running the commands as a user does."""

import os
import re
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx

ALWAYS_RUN = {"check", "publish"}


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


@contextmanager
def served(folder, uri):
    """`mlflow models serve` on a free loopback port, as a function that posts a request."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = ["mlflow", "models", "serve", "-m", uri, "--env-manager", "local", "-p", str(port)]
    with (
        subprocess.Popen(command, cwd=folder, start_new_session=True) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as client,
    ):
        try:
            deadline = time.monotonic() + 180
            while not _answers(client):
                assert server.poll() is None and time.monotonic() < deadline
                time.sleep(0.3)
            yield lambda body: client.post("/invocations", json=body)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)


def _answers(client):
    with suppress(httpx.TransportError):
        return client.get("/ping").is_success
