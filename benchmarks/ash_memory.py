"""The memory that `dvc repro` takes to train on as many pictures as VolcAshDB has.

Run: python -m benchmarks.ash_memory [--pictures 12000] [STAGE...]

The pictures are synthetic. The network reads few patches of each, which saves most of the time and
changes neither the size of the pictures nor that of their embeddings.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.measure import command
from volclass.api.project import init
from volclass.demo.particles import write_particles
from volclass.pipeline.editing import set_param


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stages", nargs="*", help="such as vit@many; by default, all")
    parser.add_argument("--pictures", type=int, default=12_000)
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        write_particles(many := Path(scratch, "many"), options.pictures, 7)
        root = init(Path(scratch, "project"), ash=many).root
        set_param(root, ["vit", "patches"], 0.02)
        timing = command("dvc", "repro", *options.stages, folder=root)
        assert (root / "models/many/vit/card.json").exists()
    print(f"{options.pictures:,} pictures: {timing.peak_mb:,.0f} MB in {timing.seconds:.0f} s")


if __name__ == "__main__":
    main()
