"""Child processes that end when the command that started them does, however it ends."""

import os
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

_PARENT = "VOLCLASS_PARENT_PID"
_STOP_S = 15


@contextmanager
def running(
    command: list[str], folder: Path, environment: Mapping[str, str], apart: bool = False
) -> Iterator[subprocess.Popen[bytes]]:
    """A process that is stopped in the end, with all it started. It must `end_with_parent`.

    One that is `apart` gets no Ctrl-C from the terminal.
    """
    environment = {**environment, _PARENT: str(os.getpid())}
    with subprocess.Popen(command, cwd=folder, env=environment, start_new_session=apart) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                family = psutil.Process(process.pid).children(recursive=True)
                process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_STOP_S)
                process.kill()
                _kill(family)


def end_with_parent() -> None:
    """In a child of `running`: if the parent is killed outright, end with all our own children."""

    def follow(pid: int) -> None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(pid)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        end_with_children()

    if pid := os.environ.pop(_PARENT, None):
        threading.Thread(target=follow, args=[int(pid)], daemon=True).start()


def end_with_children() -> None:
    """At once, from any thread."""
    _kill([*psutil.Process().children(recursive=True), psutil.Process()])


def _kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
