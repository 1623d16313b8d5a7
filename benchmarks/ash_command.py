"""The time and peak memory of one volclass command.

Run: python benchmarks/ash_command.py ash features PATH -o OUT

It is a process of its own because a child's peak memory starts at its parent's.
"""

import resource
import subprocess
import sys
import time


def timed(*arguments):
    command = [sys.executable, __file__, *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


if __name__ == "__main__":
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "volclass", *sys.argv[1:]], stdout=sys.stderr, check=True)
    seconds, usage = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_s, peak_mb = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
    print(f"{seconds:.1f} s ({cpu_s:.1f} s of CPU), peak memory {peak_mb:.0f} MB")
