"""From labelled images to a registered champion, by `dvc repro`."""

import math

import torch
from transformers import ViTConfig, ViTForImageClassification

from benchmarks.speed.measure import Row, command, timed
from volclass.api.models import export
from volclass.api.project import init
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

    return timed(step, repeats=2)[1]


def paper_steps(project, name):
    """It draws every class as often as the largest, from one picture of each grain."""
    grains = PictureIndex.of(project, name).items.reset_index()
    counts = grains.groupby("label")["grain" if "grain" in grains else "item"].nunique()
    return PAPER_VIT["epochs"] * math.ceil(counts.max() * len(counts) / PAPER_VIT["batch_size"])


def trained(folder, ash, size):
    project = init(folder, ash=ash)
    ours = command("dvc", "repro", folder=folder)
    theirs = paper_step().scaled(paper_steps(project, next(iter(project.params.ash))))
    return project, Row("Images to a cross-validated champion", size, ours, BASELINE, theirs, 20)


def rows(inputs):
    project, row = trained(inputs.scratch / "project", inputs.ash, inputs.ash.name)
    yield row
    if not inputs.model.exists():
        export("ash", inputs.model, project.root)
