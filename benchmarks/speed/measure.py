"""Wall or CPU time, and peak memory."""

import ctypes
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

BIN = Path(sys.executable).parent
_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float

    def scaled(self, factor):
        return Timing(self.seconds * factor, self.peak_mb)


@dataclass(frozen=True)
class Row:
    """The target is a `ratio` to the baseline, or a `limit_s`."""

    work: str
    size: str
    ours: Timing
    baseline: str = ""
    theirs: Timing | None = None
    ratio: float | None = None
    limit_s: float | None = None


def cpu_time():
    """Of this process, and of its children that have ended."""
    return sum(os.times()[:4])


def timed(work, repeats=1, own_memory=True, clock=time.perf_counter):
    """What `work` gives, with its least time and the most memory that it and its children held."""
    me, peaks, done, times = psutil.Process(), [0], threading.Event(), []

    def sample():
        with suppress(psutil.Error):
            processes = me.children(recursive=True) + [me] * own_memory
            peaks.append(sum(process.memory_info().rss for process in processes))

    def watch():
        while not done.wait(min(0.5, 0.03 * len(peaks))):
            sample()

    (watcher := threading.Thread(target=watch)).start()
    try:
        for _ in range(repeats):
            started = clock()
            result = work()
            times.append(clock() - started)
        sample()
    finally:
        done.set()
        watcher.join()
    return result, Timing(min(times), max(peaks) / 1e6)


def command(program, *arguments, folder=None, repeats=1, clock=time.perf_counter):
    """The `Timing` of a program in this environment, from start to exit."""

    def run():
        line = list(map(str, [BIN / program, *arguments]))
        done = subprocess.run(line, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        for worker in set(psutil.Process().children()) - earlier if program == "dvc" else ():
            worker.wait()

    # The stages' worker outlives the command that forks it. Adopted, its time and memory count.
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    earlier = set(psutil.Process().children())
    return timed(run, repeats, own_memory=False, clock=clock)[1]
