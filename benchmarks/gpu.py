"""Check a GPU against the CPU, and time it beside transformers' `Trainer`.

    python -m benchmarks.gpu FOLDER FOLD [agreement] [speed]

FOLDER and the one FOLD to hold out are as for `ash_recipes`. `Trainer` needs accelerate.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd
import torch
from transformers import AutoModelForImageClassification, Trainer, TrainingArguments

from benchmarks.ash_recipes import fitted, inputs_for, load
from volclass.learn.metrics import softmax
from volclass.learn.settings import GPU_EPOCHS, VitSettings
from volclass.learn.vision import fine_tuning, network
from volclass.learn.vision.linear_probe import Head
from volclass.learn.vision.network import Network

REPEATS = 3
SETTINGS = VitSettings(epochs=GPU_EPOCHS)


def in_precision(precision):
    return patch.object(network, "native_precision", lambda _: precision)


def agreement(model, inputs, examples, train, held_out):
    """Each run beside one on the CPU in fp32, from the same seed."""

    def fit():
        return fitted(model, inputs, examples, train)

    def probabilities(learnt):
        return softmax(learnt.logits(learnt.vectors(inputs.take(held_out))))

    with in_precision(torch.float32), patch.object(network, "best_device", lambda: "cpu"):
        expected = probabilities(reference := fit())
    moved = reference.tuned.network.to(network.best_device())
    moved.precision = network.native_precision(moved.device)
    found = {"The CPU's model, run on the GPU": probabilities(reference)}
    for precision in (torch.float32, torch.bfloat16, torch.float16):
        with in_precision(precision):
            found[f"Trained on the GPU, {precision}"] = probabilities(fit())
    return {
        name: {
            "same label": (got.argmax(axis=1) == expected.argmax(axis=1)).mean(),
            "mean gap in probability": np.abs(got - expected).mean(),
            "largest gap": np.abs(got - expected).max(),
        }
        for name, got in found.items()
    }


def rate(count, work):
    """The median of images a second."""
    rates = []
    for _ in range(REPEATS):
        torch.cuda.synchronize()
        started = time.perf_counter()
        work()
        torch.cuda.synchronize()
        rates.append(count / (time.perf_counter() - started))
    return np.median(rates)


def speed(model, inputs, examples, train, _):
    """One backbone and size on both sides. `Trainer` is spared decoding and augmentation."""
    images = inputs.images.take(train)
    targets = examples.targets.to_numpy()[train]
    ours = Network(backbone := model.weights, SETTINGS)
    head = Head.blank(inputs.embeddings.shape[1], targets.shape[1])
    ready = [
        {"pixel_values": torch.tensor(image[..., :3]).permute(2, 0, 1) / 255, "labels": label}
        for image, label in zip(images, targets.argmax(axis=1).tolist(), strict=True)
    ]
    count, draws = SETTINGS.epochs * len(train), np.ones(len(train))
    rates = {
        "volclass": {
            "training": rate(
                count, lambda: fine_tuning.fine_tune(ours, head, images, targets, draws, 1)
            ),
            "inference": rate(
                4 * len(train), lambda: ours.vectors(inputs.images.take([*train] * 4))
            ),
        }
    }
    tuned = {"bf16": True, "per_device_train_batch_size": SETTINGS.batch_size}
    for name, options in {"Trainer": {}, "Trainer, bf16 and our batch": tuned}.items():
        theirs = AutoModelForImageClassification.from_pretrained(
            backbone, num_labels=targets.shape[1]
        )
        with TemporaryDirectory() as scratch:
            arguments = TrainingArguments(scratch, save_strategy="no", disable_tqdm=True, **options)
            trainer = Trainer(theirs, arguments, train_dataset=ready)
            rates[name] = {
                "training": rate(arguments.num_train_epochs * len(train), trainer.train),
                "inference": rate(4 * len(train), lambda t=trainer: t.predict(ready * 4)),
            }
    return rates


def main(folder, fold_name, parts):
    grains, examples, [fold] = load(folder, fold_name)
    print(torch.cuda.get_device_name(), "with torch", torch.__version__)
    with TemporaryDirectory() as cache:
        model, inputs = inputs_for(grains, examples, SETTINGS, Path(cache))
        for part in (agreement, speed):
            if part.__name__ in parts or not parts:
                found = part(model, inputs, examples, *fold)
                print(pd.DataFrame(found).T.round(4).to_string(), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:])
