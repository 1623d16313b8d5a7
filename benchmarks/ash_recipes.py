"""Compare recipes for the ash network on samples that they never saw.

    python benchmarks/ash_recipes.py FOLDER ae,bk,fm frozen default

FOLDER is labelled ash with a `sample` column. Each group of letters is one fold of samples with
one-letter names; join longer names with +. Every recipe is paired with the first.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from volclass.ash.framing import frame_grain
from volclass.ash.images import decode_grain
from volclass.learn.examples import Examples
from volclass.learn.metrics import macro_f1, resampled_f1
from volclass.learn.settings import VitSettings
from volclass.learn.vision.frames import Frames, pack_frame
from volclass.learn.vision.network import Network
from volclass.learn.vision.recipe import Recipe
from volclass.learn.vision.weights import fetch_weights
from volclass.pipeline.params.presets import PAPER_VIT

RECIPES = {
    "frozen": {"epochs": 0},
    "default": {},
    "plain": {
        "size_px": 224, "epochs": 8, "learning_rate": 1e-4,
        "head_first": False, "pooling": "class_token",
    },
    "paper": PAPER_VIT,
}


def held_out_logits(folder, examples, folds, settings):
    grains = (decode_grain((folder / file).read_bytes()) for file in examples.items["file"])
    frames = Frames([pack_frame(frame_grain(grain, settings.size_px)) for grain in grains])
    weights = fetch_weights(settings.backbone, Path())
    vectors = Network(weights, settings).vectors(frames if settings.head_first else frames[:1])
    recipe = Recipe(weights, settings, examples, frames, vectors, seed=1)
    logits = np.full(examples.targets.shape, np.nan)
    for samples in folds:
        held_out = examples.items["sample"].isin(samples).to_numpy()
        logits[held_out] = recipe.fit_and_predict(*map(np.flatnonzero, (~held_out, held_out)))
    return logits


def main(folder, folds, names):
    items = pd.read_csv(folder / "labels.csv", dtype=str)
    targets = pd.get_dummies(items["label"], dtype=float)
    folds = [fold.split("+") if "+" in fold else list(fold) for fold in folds.split(",")]
    scored = items["sample"].isin(np.concatenate(folds)) & (items.get("sharpest_view", "1") == "1")
    truth, ones, first = targets[scored].to_numpy(), np.ones(scored.sum()), None
    print(f"{scored.sum()} grains. Recipe, macro-F1, 95% limits, gain over the first, CPU seconds:")
    for name in names:
        started = time.process_time()
        examples = Examples(items, targets, targets)
        logits = held_out_logits(folder, examples, folds, VitSettings(**RECIPES[name]))[scored]
        draws = resampled_f1(truth, logits, ones, items.loc[scored, ["sample", "grain"]], seed=1)
        first = draws if first is None else first
        limits, gain = (np.quantile(d, [0.025, 0.975]).round(2) for d in (draws, draws - first))
        seconds = time.process_time() - started
        print(
            f"{name:8} {macro_f1(truth, logits, ones):.3f} {limits} {gain} {seconds:.0f}",
            flush=True,
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:])
