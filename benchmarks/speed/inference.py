"""Classifying ash, beside transformers' pipeline. The models differ, and so do their answers."""

import shutil
import statistics
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import mlflow
import torch
from transformers import pipeline

from benchmarks.speed.features import linked
from benchmarks.speed.measure import Row, Timing, command, cpu_time, timed
from benchmarks.speed.processor import instruction_set
from tests.end_to_end.processes import encoded, served
from volclass.api.ash import classify
from volclass.api.models import open_classifier
from volclass.ash.sources import find_images
from volclass.learn.vision.weights import fetch_weights
from volclass.registry import served_model

BASELINE, VIT_B = "transformers, ViT-B/16", "google/vit-base-patch16-224"
BASELINE_IMAGES, REQUESTS, CLIENTS = 24, 32, 16


def plain_bulk(images, weights):
    """On one thread, which takes the least CPU time."""
    baseline, threads = pipeline("image-classification", weights), torch.get_num_threads()
    torch.set_num_threads(1)
    baseline(images[0].name)
    names = [image.name for image in images[:BASELINE_IMAGES]]
    _, timing = timed(partial(baseline, names), clock=cpu_time)
    torch.set_num_threads(threads)
    return timing.scaled(1 / BASELINE_IMAGES)


def in_bulk(inputs, images, weights, counts=(200, 2000)):
    theirs, ratio = plain_bulk(images, weights), 8 if instruction_set() == "AVX-512" else 3.5
    model = open_classifier("ash", inputs.model)
    classify([images[0].path], model)
    for count in counts:
        folder = linked(images, count, inputs.scratch / f"bulk-{count}")
        ours = timed(partial(classify, [folder], model), clock=cpu_time)[1].scaled(1 / count)
        shutil.rmtree(folder)
        size = f"{count:,} of {inputs.ash.name}"
        yield Row("`ash classify`, CPU time a grain", size, ours, BASELINE, theirs, ratio)


def from_cold(inputs, image, weights):
    arguments = ["ash", "classify", image, "--model", inputs.model, "-o", inputs.scratch / "1.csv"]
    ours = command("volclass", *arguments, repeats=3, clock=cpu_time)
    program = "import sys, transformers as t; t.pipeline(*sys.argv[1:3])(sys.argv[3])"
    theirs = command(
        "python", "-c", program, "image-classification", weights, image, clock=cpu_time
    )
    return Row("`ash classify` from cold, CPU time", "One grain", ours, BASELINE, theirs, None, 2.5)


def latency(folder, bodies):
    """The median for one client, and each status when many ask at once."""
    with served(folder, folder) as post, ThreadPoolExecutor(CLIENTS) as clients:
        post(bodies[0]).raise_for_status()
        times, whole = timed(lambda: [post(body).elapsed for body in bodies], own_memory=False)
        statuses = [answer.status_code for answer in clients.map(post, bodies)]
    return Timing(statistics.median(times).total_seconds(), whole.peak_mb), statuses


def rows(inputs):
    images = find_images([inputs.ash])
    weights = str(fetch_weights(VIT_B, Path()))
    yield from_cold(inputs, images[0].path, weights)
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
