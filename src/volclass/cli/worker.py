"""One process for many stages of a run, since importing libraries is most of a small stage's time.

DVC starts a command for each stage. The first forks a worker, and each hands the worker its
arguments and its output streams, then waits. Stages that run side by side get a worker each.
This is for Linux alone: on macOS, the OpenMP libraries of torch and XGBoost clash in one process.
"""

import gc
import json
import os
import socket
import struct
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from volclass.core.errors import InputError
from volclass.core.files import content_hash, files_state

_IDLE_S = 5
_MOST_WORKERS = 4
_MOST_KEPT_KB = 900_000
_NOTES = Path(".volclass/code")
_FIRST, _LAST = "check", "summary"
_STREAMS = (1, 2)
_BEGUN, _DONE, _FAILED = b"b", b"d", b"f"


def run_in_worker(run: Callable[..., None], stage: str, *names: str) -> None:
    """`run(stage, *names)`: in a worker if DVC asks for it and one can be had, otherwise here."""
    if sys.platform == "linux" and "DVC_STAGE" in os.environ and stage != _FIRST:
        with _socket() as claim:
            if address := _claim_address(claim):
                if listener := _fork_unless_served(address):
                    claim.close()
                    return _serve(listener, run)
                if _hand_over(address, stage, *names):
                    return None
    return run(stage, *names)


def _socket() -> socket.socket:
    return socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)


def _claim_address(claim: socket.socket) -> str | None:
    """That of a worker which no other stage uses while `claim` stays open.

    `check` writes its notes anew in each run. Ctrl-C and Ctrl-Z reach only one process group.
    Caches are keyed by the source on disk, so a worker must not outlast an edit or an upgrade.
    """
    source = files_state(Path(__file__).parents[1].rglob("*.py"))
    environment = sorted(item for item in os.environ.items() if item[0] != "DVC_STAGE")
    for lane in range(_MOST_WORKERS):
        with suppress(OSError):
            job = os.getuid(), os.getpgrp(), sys.executable, environment
            run = *job, Path.cwd(), _NOTES.stat().st_mtime_ns, source
            # A name that starts with a zero is no file, and goes when its process does.
            address = f"\0volclass-{content_hash(ascii(run).encode())}-{lane}"
            claim.bind(f"{address}-claimed")
            return address
    return None


def _fork_unless_served(address: str) -> socket.socket | None:
    """Only the new worker gets a socket. No library has loaded yet, so a fork is safe."""
    listener = _socket()
    with suppress(OSError):
        listener.bind(address)
        listener.listen()
        if os.fork() == 0:
            return listener
    listener.close()
    return None


def _hand_over(address: str, stage: str, *names: str) -> bool:
    """False if no worker began the stage, as when one was just leaving."""
    with _socket() as worker:
        try:
            worker.connect(address)
            if not _is_same_user(worker):
                return False
            socket.send_fds(worker, [json.dumps([stage, *names]).encode()], _STREAMS)
            outcome = b"".join(iter(lambda: worker.recv(1), b""))
        except OSError:
            return False
        except KeyboardInterrupt:
            # The worker has had it too, and is clearing up. A second Ctrl-C cuts that short.
            with suppress(OSError):
                b"".join(iter(lambda: worker.recv(1), b""))
            raise
    if not outcome:
        return False
    if outcome == _BEGUN:
        raise InputError(f"The stage {stage} was killed, perhaps for lack of memory.")
    if outcome == _BEGUN + _FAILED:
        sys.exit(1)
    return True


def _is_same_user(connection: socket.socket) -> bool:
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    return bool(struct.unpack("iII", credentials)[1] == os.getuid())


def _serve(listener: socket.socket, run: Callable[..., None]) -> None:
    """Until it is idle or should not go on. An error ends it, as it would end the command."""
    listener.settimeout(_IDLE_S)
    _release_streams()
    with listener:
        while True:
            try:
                command, _ = listener.accept()
            except TimeoutError:
                return
            if _is_same_user(command) and not _may_follow(_run_request(command, run)):
                # The connection stays open, so the command waits until this process has ended.
                return
            _release_streams()
            command.shutdown(socket.SHUT_RDWR)
            # What is left is mostly libraries, which the collector need not walk again.
            gc.freeze()


def _run_request(command: socket.socket, run: Callable[..., None]) -> str:
    """Give the stage that was run."""
    from volclass.project.children import end_with_children

    request, streams, *_ = socket.recv_fds(command, 2**16, len(_STREAMS))
    _write_to(streams)
    stage, *names = json.loads(request)
    finished, outcome = threading.Event(), _FAILED

    def end_if_abandoned() -> None:
        with command, suppress(OSError):
            command.recv(1)
        if not finished.is_set():
            end_with_children()

    threading.Thread(target=end_if_abandoned, daemon=True).start()
    command.send(_BEGUN)
    try:
        run(stage, *names)
        outcome = _DONE
    finally:
        finished.set()
        command.send(outcome)
    return str(stage)


def _may_follow(stage: str) -> bool:
    """Not with much memory in hand, a GPU's included, or with children that hold the streams."""
    import resource

    import psutil

    is_large = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss > _MOST_KEPT_KB
    # MLflow leaves a `git` running, which has pipes of its own.
    own = _streams_of(os.getpid())
    are_held = any(own & _streams_of(child.pid) for child in psutil.Process().children())
    return not (stage == _LAST or is_large or "torch" in sys.modules or are_held)


def _streams_of(pid: int) -> set[Path]:
    with suppress(OSError):
        return {Path(f"/proc/{pid}/fd/{number}").readlink() for number in _STREAMS}
    return set()


def _release_streams() -> None:
    """Whoever reads a command's output waits until every holder has let go of it."""
    _write_to([os.open(os.devnull, os.O_WRONLY) for _ in _STREAMS])


def _write_to(streams: list[int]) -> None:
    sys.stdout.flush()
    sys.stderr.flush()
    for stream, number in zip(streams, _STREAMS, strict=True):
        os.dup2(stream, number)
        os.close(stream)
