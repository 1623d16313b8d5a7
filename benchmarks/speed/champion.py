"""From labelled images to a registered champion, by `dvc repro`."""

import math
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import torch
from transformers import ViTConfig, ViTForImageClassification

from benchmarks.speed.measure import Row, command, timed
from volclass.api.models import export
from volclass.api.project import init, preset
from volclass.demo.particles import write_particles
from volclass.pipeline.records import PictureIndex
from volclass.project.presets import PAPER_VIT

BASELINE = "The paper's recipe, one fit (scaled)"


def paper_step():
    """A step of ViT-B/16 as the paper takes it, in fp32. Its weights do not affect the time."""
    model = ViTForImageClassification(ViTConfig(num_labels=4)).train()
    optimiser, batch = torch.optim.AdamW(model.parameters()), PAPER_VIT["batch_size"]

    def step():
        labels = torch.zeros(batch, dtype=torch.long)
        model(torch.randn(batch, 3, 224, 224), labels=labels).loss.backward()
        optimiser.step()
        optimiser.zero_grad()

    return timed(step, repeats=3)[1]


def paper_steps(project, name):
    """It draws every class as often as the largest, from one picture of each grain."""
    grains = PictureIndex.of(project, name).items.reset_index()
    counts = grains.groupby("label")["grain" if "grain" in grains else "item"].nunique()
    return PAPER_VIT["epochs"] * math.ceil(counts.max() * len(counts) / PAPER_VIT["batch_size"])


def cached_results(project):
    counts = {}
    for file in project.cache_dir.glob("*.sqlite"):
        with closing(sqlite3.connect(file)) as cache:
            # A result that is made again is written again, which gives it a new row id.
            counts[file.stem] = cache.execute("SELECT max(rowid) FROM results").fetchone()[0]
    return pd.Series(counts)


def trained(folder, ash, name):
    project = init(folder, ash=ash)
    preset(name, folder)
    ours = command("dvc", "repro", folder=folder)
    return project, ours, paper_steps(project, next(iter(project.params.ash)))


def rows(inputs):
    step, size = paper_step(), inputs.ash.name
    for name, ratio in [("quick", 60), ("default", 20)]:
        project, ours, steps = trained(inputs.scratch / name, inputs.ash, name)
        yield Row(f"Images to champion, `{name}`", size, ours, BASELINE, step.scaled(steps), ratio)
    if not inputs.model.exists():
        export("ash", inputs.model, project.root)

    write_particles(many := inputs.scratch / "many", 5000, 7)
    project, ours, steps = trained(inputs.scratch / "large", many, "quick")
    size = "5,000 synthetic"
    yield Row("Images to champion, `quick`", size, ours, BASELINE, step.scaled(steps), 60)
    nothing = command("dvc", "repro", folder=project.root, repeats=2)
    yield Row("`dvc repro` with nothing to do", size, nothing, limit_s=3)
    write_particles(more := inputs.scratch / "more", 50, 8)
    for file in more.glob("*/*.png"):
        shutil.copy(file, many / Path(file.parent.name, f"more-{file.name}"))
    before = cached_results(project)
    again = command("dvc", "repro", folder=project.root)
    made = cached_results(project) - before
    # The attention figure makes a dozen pictures at a size of its own.
    assert made["ash_images"] <= 50 + 12
    assert made["ash_features"] == made["embeddings"] == 50
    yield Row("`quick` after 50 more images", size, again, "The first run", ours)
