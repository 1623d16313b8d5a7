"""Compare recipes for the ash network on samples that they never saw.

    python -m benchmarks.ash_recipes FOLDER a,b,e,f,k,m quick default [--seeds N] [--jobs N]

FOLDER is labelled ash with a `sample` column. Each group of letters is one fold of samples with
one-letter names; join longer names with +. Every recipe is paired with the first. With several
folds, each is calibrated on the others.
"""

import argparse
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from volclass.ash.grains import decode_grain
from volclass.ash.masks import input_image
from volclass.learn.bootstrap import interval, resampled_f1
from volclass.learn.examples import Examples, Inputs, duplicate_weights
from volclass.learn.metrics import fit_temperature, score, softmax
from volclass.learn.settings import GPU_EPOCHS, UNNORMALISED, VitSettings
from volclass.learn.vision.embedding import Embedder
from volclass.learn.vision.images import Images, pack_image
from volclass.learn.vision.weights import fetch_weights
from volclass.models.pretrained import NetworkModel
from volclass.project.presets import PAPER_VIT, QUICK_VIT

RECIPES = {
    "default": {"epochs": 0},
    "quick": QUICK_VIT,
    "fp32": {"epochs": 0, "int8": False},
    "unnormalised": {"epochs": 0, "colour_normalisation": UNNORMALISED},
    "fine-tuned": {"epochs": GPU_EPOCHS},
    "paper": PAPER_VIT,
}


def scaled(grain, gains):
    return (grain * [*gains, 1]).clip(0, 255).astype(np.uint8)


def halved(grain):
    small = cv2.resize(grain, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return decode_grain(cv2.imencode(".png", cv2.cvtColor(small, cv2.COLOR_RGBA2BGRA))[1].tobytes())


CHANGES = {
    "turn": lambda grain, _: np.rot90(grain).copy(),
    "half size": lambda grain, _: halved(grain),
    "exposure": lambda grain, sign: scaled(grain, [1 + 0.1 * sign] * 3),
    "white balance": lambda grain, sign: scaled(grain, [1 + 0.1 * sign, 1, 1]),
}


def inputs_for(grains, examples, settings, cache):
    """The untrained model, and what the `train` stage would give it."""
    fetch_weights(settings.backbone, Path())
    [model] = NetworkModel(settings).candidates(Path(), cache, cache)
    images = Images([pack_image(input_image(grain, settings.size_px)) for grain in grains])
    return model, model.prepare(Inputs(examples.items[[]], images, examples.items))


def fitted(model, inputs, examples, rows):
    weights = duplicate_weights(examples.items["duplicate_group"])[rows]
    return model.fit(inputs.take(rows), examples.targets_of(rows), weights)


def held_out_logits(grains, examples, folds, settings, seed, changes):
    """Logits for each fold's grains as they are, and after each of the `changes`."""
    logits = np.zeros((1 + len(changes), *examples.targets.shape))
    with TemporaryDirectory() as cache:
        model, inputs = inputs_for(grains, examples, settings, Path(cache))
        untuned = Embedder.pretrained(model.weights, model.settings)
        for train, rows in folds:
            learnt = fitted(replace(model, seed=seed), inputs, examples, train)
            logits[0, rows] = learnt.logits(learnt.vectors(inputs.take(rows)))
            for at, change in enumerate(changes.values(), start=1):
                changed = (change(grains[row], (-1) ** row) for row in rows)
                images = [input_image(grain, settings.size_px) for grain in changed]
                logits[at, rows] = learnt.logits((learnt.embed or untuned)(images))
    return logits


def calibrated(logits, truth, folds):
    predicted, scored = np.zeros(logits.shape), np.concatenate([rows for _, rows in folds])
    for _, rows in folds:
        others = np.setdiff1d(scored, rows)
        temperature = fit_temperature(logits[others], truth[others], np.ones(len(others)))
        predicted[rows] = softmax(logits[rows], temperature)
    return predicted


def load(folder, fold_names):
    """The grains, their examples, and each fold's rows to train on and to score."""
    items = pd.read_csv(folder / "labels.csv", dtype=str)
    items["duplicate_group"] = items.get("grain", items["file"])
    targets = pd.get_dummies(items["label"], dtype=float)
    grains = [decode_grain((folder / file).read_bytes()) for file in items["file"]]
    one_view = items.get("sharpest_view", "1") == "1"
    samples = [fold.split("+") if "+" in fold else list(fold) for fold in fold_names.split(",")]
    held_out = [items["sample"].isin(fold) for fold in samples]
    folds = [(np.flatnonzero(~rows), np.flatnonzero(rows & one_view)) for rows in held_out]
    return grains, Examples(items, targets, targets), folds


def summary(logits, examples, folds):
    """The scores, and the bootstrap's draws of macro-F1."""
    rows, truth = np.concatenate([rows for _, rows in folds]), examples.truth.to_numpy()
    arrays = truth[rows], calibrated(logits[0], truth, folds)[rows], np.ones(len(rows))
    clusters = examples.items.loc[rows, ["sample"] * (len(folds) > 3) + ["duplicate_group"]]
    labels = logits[:, rows].argmax(axis=2)
    steady = dict(zip(CHANGES, (labels[1:] == labels[0]).mean(axis=1), strict=False))
    scores = {name: score(*arrays)[name] for name in ("macro_f1", "log_loss", "ece")}
    return {"grains": len(rows)} | scores | steady, resampled_f1(*arrays, clusters, seed=1)


def trial(folder, fold_names, changes, name, seed):
    grains, examples, folds = load(folder, fold_names)
    started = time.process_time()
    logits = held_out_logits(grains, examples, folds, VitSettings(**RECIPES[name]), seed, changes)
    scores, draws = summary(logits, examples, folds)
    scores["CPU s"] = round(time.process_time() - started)
    print(name, seed, pd.Series(scores).round(3).to_dict(), flush=True)
    return scores, draws


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("folds")
    parser.add_argument("recipes", nargs="+", choices=RECIPES)
    parser.add_argument("--seeds", type=int, default=1, help="how many to average over")
    parser.add_argument("--jobs", type=int, default=1, help="how many to run at once")
    parser.add_argument("--changes", action="store_true", help="also see which labels survive them")
    asked = parser.parse_args()
    changes = CHANGES if asked.changes else {}
    runs = [(name, seed) for name in asked.recipes for seed in range(1, asked.seeds + 1)]
    results = iter(
        Parallel(asked.jobs)(delayed(trial)(asked.folder, asked.folds, changes, *r) for r in runs)
    )
    table, first = {}, None
    for name in asked.recipes:
        by_seed, draws = zip(*islice(results, asked.seeds), strict=True)
        scores, draws = pd.DataFrame(by_seed), np.mean(draws, axis=0)
        first = draws if first is None else first
        spread, gain = (interval(d).round(3) for d in (draws, draws - first))
        table[name] = scores.mean().round(3).to_dict() | {"interval": spread, "gain": gain}
    print(pd.DataFrame(table).to_string())


if __name__ == "__main__":
    main()
