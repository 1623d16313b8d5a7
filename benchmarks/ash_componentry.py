"""Componentry of mixtures with known shares, beside raw counting.

Run: python benchmarks/ash_componentry.py MODEL [--data LABELLED_FOLDER]

Each mixture draws, with replacement, from one sample that the model did not see. Without --data
those are the model's own held-out samples, each corrected with the confusion on the others only.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from volclass.api.ash import classify
from volclass.api.models import open_classifier
from volclass.ash.componentry import sample_shares
from volclass.ash.index import describe_images
from volclass.ash.shares import change_p_value, confusion_draws

WATCHED_SHARES = (0, 0.02, 0.05, 0.2, 0.5)
# Fewer grains than this do not stand for a class in a sample.
SMALLEST_POOL = 3


def unseen_samples(model, data):
    """For each sample, the model's labels by true class and the confusion that corrects them."""
    classifier = open_classifier("ash", model)
    classes, held_out = classifier.card.classes, classifier.held_out()
    grains = held_out
    if data:
        grains = classify([data], model).grains
        grains = grains.assign(truth=grains["source"].map(describe_images([data])["label"]))
    samples = []
    for sample, rows in grains.groupby("sample"):
        pools = {name: pool.to_numpy() for name, pool in rows.groupby("truth")["label"]}
        pools = {name: pool for name, pool in pools.items() if len(pool) >= SMALLEST_POOL}
        known = held_out if data else held_out[held_out["sample"] != sample]
        samples.append((pools, confusion_draws(known, classes)))
    return classes, samples


def measure(rng, classes, sample, watch, watched_share, grains, checked):
    pools, confusion = sample
    others = [name for name in pools if name != watch]
    truth = pd.Series((1 - watched_share) * rng.dirichlet(np.ones(len(others))), others)
    truth[watch] = watched_share
    truths = rng.choice(truth.index.to_numpy(str), grains, p=truth)
    labels = np.array([rng.choice(pools[name]) for name in truths])
    told = np.where(np.arange(grains) < checked, truths, "")
    shares, evidence = sample_shares(labels, told, classes, confusion)
    return shares.loc[truth.index].assign(truth=truth), evidence[watch]


def summary(rng, classes, samples, watch, watched_share, grains, checked, mixtures):
    drawn = [
        measure(rng, classes, samples[n % len(samples)], watch, watched_share, grains, checked)
        for n in range(mixtures)
    ]
    rows = pd.concat(shares for shares, _ in drawn)
    rows["covered"] = rows["truth"].between(rows["low"], rows["high"])
    watched = rows.loc[watch]
    # Neighbours in the list come from different samples, and have the same watched share.
    changes = [change_p_value(drawn[n - 1][1], drawn[n][1]) < 0.05 for n in range(mixtures)]
    return {
        "raw error": (rows["counted"] - rows["truth"]).abs().mean(),
        "corrected error": (rows["share"] - rows["truth"]).abs().mean(),
        "coverage": rows["covered"].mean(),
        "width": (rows["high"] - rows["low"]).mean(),
        "watched: raw error": (watched["counted"] - watched_share).abs().mean(),
        "corrected": (watched["share"] - watched_share).abs().mean(),
        "covered": watched["covered"].mean(),
        "claimed": watched["detected"].mean(),
        "change claimed": np.mean(changes),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--watch", default="juvenile")
    parser.add_argument("--grains", type=int, default=200)
    parser.add_argument("--mixtures", type=int, default=120, help="for each row")
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    classes, samples = unseen_samples(options.model, options.data)
    samples = [sample for sample in samples if options.watch in sample[0]]
    rng = np.random.default_rng(options.seed)
    for checked in (0, 50):
        rows = {
            f"{share:.0%}": summary(
                rng,
                classes,
                samples,
                options.watch,
                share,
                options.grains,
                checked,
                options.mixtures,
            )
            for share in WATCHED_SHARES
        }
        table = pd.DataFrame(rows).T
        table.loc["mean"] = table.mean()
        print(f"\n{options.grains} grains, {checked} checked; in percent, by {options.watch} share")
        print((100 * table).round(1).to_string())


if __name__ == "__main__":
    main()
