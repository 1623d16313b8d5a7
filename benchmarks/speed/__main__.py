"""Time the parts that are named, or all, and rewrite their rows in docs/performance.md."""

import argparse
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.processor import hold_to_avx2
from benchmarks.speed.table import run_part
from volclass.demo.particles import write_particles

PARTS = [
    *("features", "champion", "inference", "comparison", "agreement", "windows"),
    *("catalogue", "panels", "commands", "counting", "demo", "event_files", "large_archive"),
    *("detection", "families", "following", "new_labels", "many_pictures"),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--ash", type=Path, help="labelled ash; by default, synthetic particles")
    parser.add_argument("--scan", type=Path, help="a slide to count; by default, a synthetic one")
    parser.add_argument("--ratings", type=Path, help="from 0 to 100; by default, synthetic ones")
    parser.add_argument("--model", type=Path, help="by default, the one that `champion` trains")
    parser.add_argument("--days", type=int, default=10, help="of archive; 35 give 100,000 events")
    parser.add_argument("--native", action="store_true", help="allow instructions beyond AVX2")
    inputs = parser.parse_args()
    with TemporaryDirectory() as scratch:
        inputs.scratch = Path(scratch)
        inputs.model = (inputs.model or inputs.scratch / "model").resolve()
        if inputs.ash is None:
            write_particles(ash := inputs.scratch / "synthetic", 500, 2027)
        inputs.ash = inputs.ash.resolve() if inputs.ash else ash
        if not inputs.native:
            hold_to_avx2(inputs.scratch)
        for part in inputs.parts or PARTS:
            # A process for each part, so that none inherits another's memory.
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                process.submit(run_part, part, inputs).result()


if __name__ == "__main__":
    main()
