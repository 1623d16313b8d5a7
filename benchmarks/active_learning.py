"""Labelling replayed on a labelled set: uncertain rounds beside random labels, and the forecast.

    python benchmarks/active_learning.py PROJECT...

Each PROJECT has one data set, and has run as far as its split. Every fold in turn is held out, and
the labels of the others are revealed in the order in which they would have been asked for.
"""

import sys

import numpy as np
import pandas as pd

from volclass.learn.active import (
    FURTHER_LABELS,
    doubt,
    fit_quickly,
    learning_curve,
    varied_choice,
)
from volclass.learn.metrics import macro_f1, softmax
from volclass.pipeline.folder import Project
from volclass.pipeline.records import Split
from volclass.survey.batches import centred_ranks

REPEATS = 10
AUDIT_SHARE, ROUNDS = 0.4, 3


def by_margin(points, shares, targets, labelled, count):
    ranked = np.sort(shares)
    return np.argsort(ranked[:, -1] - ranked[:, -2])[:count]


def ours(points, shares, targets, labelled, count):
    return varied_choice(points, doubt(shares, targets.sum(axis=0)), labelled, count)


def asked_for(choose, features, targets, points, pool, total):
    labelled = pool[: round(AUDIT_SHARE * total)]
    for left in range(ROUNDS, 0, -1):
        rest = np.setdiff1d(pool, labelled)
        shares = softmax(fit_quickly(features[labelled], targets[labelled]).logits(features[rest]))
        count = (total - len(labelled)) // left
        chosen = choose(points[rest], shares, targets[labelled], points[labelled], count)
        labelled = np.append(labelled, rest[chosen])
    return labelled


def replay(table, targets, folds, total, seed):
    features, points, logits = table.to_numpy(), centred_ranks(table), {}
    for fold in np.unique(folds):
        pool = np.random.default_rng([seed, fold]).permutation(np.flatnonzero(folds != fold))
        arms = {"random": pool[:total], "twice": pool[: 2 * total]}
        arms["more"] = pool[: total + FURTHER_LABELS]
        for choose in (by_margin, ours):
            arms[choose.__name__] = asked_for(choose, features, targets, points, pool, total)
        for arm, rows in arms.items():
            found = fit_quickly(features[rows], targets[rows]).logits(features[folds == fold])
            logits.setdefault(arm, np.zeros(targets.shape))[folds == fold] = found
    scores = {arm: macro_f1(targets, found, np.ones(len(found))) for arm, found in logits.items()}
    rows = np.random.default_rng(seed).permutation(len(folds))[:total]
    curve = learning_curve(features[rows], targets[rows], np.ones(total, bool), folds[rows], seed)
    return scores | {"forecast": curve.gain, "gain": scores["more"] - scores["random"]}


def main(folder):
    project = Project.find(folder)
    split = Split.of(project, name := next(iter(project.params.data_sets)))
    items = split.items[~split.items["duplicate_group"].duplicated()]
    features, targets = split.features.loc[items.index], split.targets.loc[items.index].to_numpy()
    total = 100 if len(items) >= 250 else 60
    for held_out, column in [("whole groups", "fold"), ("at random", "mixed_fold")]:
        folds = items[column].to_numpy()
        runs = pd.DataFrame(replay(features, targets, folds, total, s) for s in range(REPEATS))
        lead = runs["ours"] - runs["twice"]
        print(f"{name}, {total} labels, held out {held_out}:")
        print(runs.drop(columns="more").mean().round(3).to_dict())
        print(f"ours less twice: {lead.mean():+.3f} ± {2 * lead.sem():.3f} (two standard errors)")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        main(argument)
