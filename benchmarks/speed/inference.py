"""Classifying ash, beside transformers' pipeline. The models differ, and so do their answers."""

import shutil
import statistics
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from unittest.mock import patch

import mlflow
import torch
from transformers import pipeline

from benchmarks.speed.features import linked
from benchmarks.speed.measure import Row, Timing, timed
from tests.end_to_end.processes import encoded, served
from volclass.api.ash import classify
from volclass.ash.sources import find_images
from volclass.learn.vision.network import native_precision
from volclass.learn.vision.weights import fetch_weights
from volclass.registry import served_model

BASELINE = "transformers, ViT-B/16"
BASELINE_IMAGES, REQUESTS, CLIENTS = 24, 32, 16


def plain_bulk(images, weights):
    baseline = pipeline("image-classification", weights)
    baseline(images[0].name)
    return timed(lambda: baseline([image.name for image in images[:BASELINE_IMAGES]]))[1]


def in_bulk(inputs, images, weights):
    theirs = plain_bulk(images, weights)
    classify([images[0].path], inputs.model)
    has_bf16 = native_precision(torch.device("cpu")) == torch.bfloat16

    def race(work, count, ratio):
        folder = linked(images, count, inputs.scratch / f"bulk-{count}")
        found, ours = timed(partial(classify, [folder], inputs.model))
        shutil.rmtree(folder)
        size, scaled = f"{count:,} of {inputs.ash.name}", theirs.scaled(count / BASELINE_IMAGES)
        return found.table["label"], Row(work, size, ours, f"{BASELINE} (scaled)", scaled, ratio)

    with patch.object(torch.cpu, "get_capabilities", dict):
        exact, row = race("`ash classify`, fp32", 200, 3)
    yield row
    if has_bf16:
        labels, row = race("`ash classify`, bf16", 200, 6)
        assert (labels == exact).mean() >= 0.99
        yield row
        yield race("`ash classify`, bf16", 2000, 6)[1]


def latency(folder, bodies):
    """The median for one client, and each status when many ask at once."""
    with served(folder, folder) as post, ThreadPoolExecutor(CLIENTS) as clients:
        post(bodies[0]).raise_for_status()
        times, whole = timed(lambda: [post(body).elapsed for body in bodies], own_memory=False)
        statuses = [answer.status_code for answer in clients.map(post, bodies)]
    return Timing(statistics.median(times).total_seconds(), whole.peak_mb), statuses


def rows(inputs):
    images = find_images([inputs.ash])
    weights = str(fetch_weights("google/vit-base-patch16-224", Path()))
    yield from in_bulk(inputs, images, weights)
    save = partial(mlflow.pyfunc.save_model, pip_requirements=[])
    ours, theirs = inputs.scratch / "served", inputs.scratch / "served-baseline"
    save(ours, python_model=served_model.__file__, artifacts={"model": str(inputs.model)})
    baseline = Path(__file__).with_name("served_baseline.py")
    save(theirs, python_model=str(baseline), model_config={"weights": weights})
    cells = encoded(image.path for image in images[:: len(images) // REQUESTS])
    bodies = [{"dataframe_records": [{"image": cell}]} for cell in cells]
    our_time, statuses = latency(ours, bodies)
    assert set(statuses) == {200}
    their_time = latency(theirs, bodies[:CLIENTS])[0]
    yield Row("One image over HTTP, median", inputs.ash.name, our_time, BASELINE, their_time, 3)
