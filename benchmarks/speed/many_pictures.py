"""A champion from ten times the usual number of pictures, and then from a few more."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd

from benchmarks.speed.champion import trained
from benchmarks.speed.measure import Row, command
from volclass.demo.particles import write_particles


def cached_results(project):
    counts = {}
    for file in project.cache_dir.glob("*.sqlite"):
        with closing(sqlite3.connect(file)) as cache:
            # A result that is made again is written again, which gives it a new row id.
            counts[file.stem] = cache.execute("SELECT max(rowid) FROM results").fetchone()[0]
    return pd.Series(counts)


def rows(inputs):
    write_particles(many := inputs.scratch / "many", 5000, 7)
    project, first = trained(inputs.scratch / "large", many, size := "5,000 synthetic")
    yield first
    nothing = command("dvc", "repro", folder=project.root, repeats=2)
    yield Row("`dvc repro` with nothing to do", size, nothing, limit_s=3)
    write_particles(more := inputs.scratch / "more", 50, 8)
    for file in more.glob("*/*.png"):
        shutil.copy(file, many / Path(file.parent.name, f"more-{file.name}"))
    before = cached_results(project)
    again = command("dvc", "repro", folder=project.root)
    made = cached_results(project) - before
    # A new picture may be among those that are also embedded in three other orientations.
    assert made["ash_features"] == 50 <= made["embeddings"] <= 4 * 50
    yield Row("A new champion after 50 more images", size, again, "The first run", first.ours)
