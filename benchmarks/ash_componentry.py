"""Componentry of mixtures with known shares, beside counting by hand.

Run: python benchmarks/ash_componentry.py MODEL LABELLED_FOLDER

Each mixture draws, with replacement, from one sample that the model did not see. If the model was
trained on the folder, its held-out predictions are used, so its backbone should be a frozen one.
"""

import argparse
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

from volclass.api.models import open_classifier
from volclass.ash.componentry import checked_shares, model_shares
from volclass.ash.index import index_images
from volclass.ash.settings import DEFAULT_COMPONENTRY
from volclass.ash.shares import change_p_value
from volclass.ash.sources import set_images
from volclass.ash.verdicts import advice
from volclass.counting.tally import ROUND
from volclass.learn.adaptation import SampleLearner
from volclass.learn.confusion import confusion_draws, one_against_rest
from volclass.models.card import ModelFolder

WATCH = DEFAULT_COMPONENTRY.watch
WATCHED_SHARES = (0, 0.02, 0.05, 0.2, 0.5)
SMALLEST_POOL = 4  # Fewer grains than this do not stand for a class in a sample.
KEYS = [""] * 4


@dataclass(frozen=True)
class Grains:
    truths: np.ndarray
    probabilities: np.ndarray
    vectors: np.ndarray
    groups: np.ndarray
    """The same number for pictures or copies of one grain, which the learner keeps in one fold."""

    def take(self, rows):
        return Grains(*(array[rows] for array in vars(self).values()))


def unseen_samples(model, folder):
    """The classes, and for each sample its grains and the confusion that is known without it."""
    classifier, files = open_classifier("ash", model), set_images(folder)
    classes, held_out = pd.Index(classifier.card.classes), classifier.held_out()
    items = index_images(folder, list(files)).items
    items = items[items.get("sharpest_view", items["item"]).ne("0") & items["label"].isin(classes)]
    found = classifier.classify([files[item].read for item in items["item"]], vectors=True)
    items = items.iloc[found.ids].reset_index(drop=True)
    probabilities, vectors = found.probabilities.to_numpy(), np.array([*found.vectors.values()])
    if trained_on_it := items["item"].isin(held_out["item"]).all():
        unseen = ModelFolder(classifier.folder).held_out().widest()
        probabilities = unseen.probabilities[
            pd.Index(unseen.rows["item"]).get_indexer(items["item"])
        ]
    groups = pd.factorize(items.get("grain", items["item"]))[0]
    grains = Grains(classes.get_indexer(items["label"]), probabilities, vectors, groups)
    return list(classes), [
        (
            grains.take(rows),
            confusion_draws(held_out[held_out["sample"].ne(name) | (not trained_on_it)], classes),
        )
        for name, rows in items.groupby("sample").indices.items()
    ]


def mixtures(classes, samples, count, size, halves=0):
    """Each with its true shares and its confusion.

    With `halves`, the first so many grains come from one half of the sample, and the rest from the
    other.
    """
    rng, watch = np.random.default_rng(2027), classes.index(WATCH)
    samples = [pair for pair in samples if np.sum(pair[0].truths == watch) >= SMALLEST_POOL]
    for number in range(count):
        sample, confusion = samples[number % len(samples)]
        others = np.bincount(sample.truths, minlength=len(classes)) >= SMALLEST_POOL
        others[watch], watched = False, rng.choice(WATCHED_SHARES)
        shares = others * rng.exponential(size=len(classes))
        shares *= (1 - watched) / shares.sum()
        shares[watch] = watched
        truths, rows = rng.choice(len(classes), size, p=shares), np.zeros(size, int)
        for truth in np.unique(truths):
            pool = rng.permutation(np.flatnonzero(sample.truths == truth))
            early, late = (pool[::2], pool[1::2]) if halves else (pool, pool)
            drawn = np.r_[rng.choice(early, halves), rng.choice(late, size - halves)]
            rows[truths == truth] = drawn[truths == truth]
        yield sample.take(rows), shares, confusion


def learner_for(way, grains, rng):
    if way == "by hand":
        return None
    if way == "frozen embeddings, no model":
        grains = replace(grains, probabilities=np.ones_like(grains.probabilities))
    if way == "the model, each half predicted from the other":
        grains = replace(
            grains, groups=rng.integers(2, size=grains.groups.max() + 1)[grains.groups]
        )
    if way == "a useless model":
        grains = grains.take(rng.permutation(len(grains.truths)))
    return SampleLearner(grains.vectors, grains.probabilities, grains.groups)


def estimate(classes, grains, learner, checked):
    labels = np.where(np.arange(len(grains.truths)) < checked, grains.truths, -1)
    adapted = learner and learner.adapt(np.arange(checked), labels[:checked])
    return checked_shares(KEYS, classes, labels, adapted and adapted.cross_fitted)


def scores(found, truths):
    """In percent. Coverage is of shares above zero, since an interval always covers zero."""
    share, low, high, detected = (
        np.array([one.shares[column] for one in found])
        for column in ("share", "low", "high", "detected")
    )
    truths, watch = np.array(truths), found[0].shares.index.get_loc(WATCH)
    covered, absent = (low <= truths) & (truths <= high), truths[:, watch] == 0
    pairs = pd.Series([one.evidence[WATCH] for one in found]).groupby(truths[:, watch])
    changes = [change_p_value(*two) < 0.05 for _, equal in pairs for two in pairwise(equal)]
    in_percent = {
        "share given": np.isfinite(share).mean(),
        "RMS error": np.sqrt(np.square(np.ma.masked_invalid(share - truths)).mean()),
        "largest bias": abs(np.ma.masked_invalid(share - truths).mean(axis=0)).max(),
        "coverage": covered[truths > 0].mean(),
        f"of {WATCH}": covered[~absent, watch].mean(),
        "width": (high - low).mean(),
        "absent but claimed": detected[absent, watch].mean(),
        "equal but changed": np.mean(changes),
    }
    return {"labels": np.mean([one.checked for one in found])} | {
        name: 100 * float(value) for name, value in in_percent.items()
    }


def counted(classes, drawn, ways, checked=0):
    """With so many checks, or else round by round until the page says to stop."""
    rng, found, truths = np.random.default_rng(0), {way: [] for way in ways}, []
    for grains, shares, _ in drawn:
        truths.append(shares)
        for way in ways:
            learner = learner_for(way, grains, rng)
            for labels in [checked] if checked else range(ROUND, len(grains.truths) + 1, ROUND):
                result = estimate(classes, grains, learner, labels)
                if checked or advice(result, DEFAULT_COMPONENTRY).reached:
                    break
            found[way].append(result)
    table = pd.DataFrame({way: scores(results, truths) for way, results in found.items()}).T
    if checked:
        table["as by hand"] = checked * (table.at["by hand", "RMS error"] / table["RMS error"]) ** 2
    return table.drop(columns="share given")


def unchecked(classes, drawn):
    found, truths = [], []
    for grains, shares, confusion in drawn:
        counts = np.bincount(grains.probabilities.argmax(axis=1), minlength=len(classes))
        rates = [one_against_rest(confusion, at, counts) for at in range(len(classes))]
        found.append(model_shares(KEYS, classes, counts, rates, 0))
        truths.append(shares)
    return pd.DataFrame({"the model alone": scores(found, truths)}).T


def learning(samples, checked, repeats):
    """Macro-F1 and accuracy on the rest of each sample, pooled, before and after some checks."""
    rng, rows = np.random.default_rng(0), []
    for _ in range(repeats):
        parts = []
        for sample, _ in samples:
            known = rng.permutation(len(sample.truths))[:checked]
            learner = SampleLearner(sample.vectors, sample.probabilities)
            after = learner.adapt(known, sample.truths[known]).best
            labels = np.c_[sample.truths, sample.probabilities.argmax(axis=1), after.argmax(axis=1)]
            parts.append(labels[~np.isin(sample.groups, sample.groups[known])])
        truths, *labels = np.vstack(parts).T
        f1 = [f1_score(truths, label, average="macro") for label in labels]
        rows.append([*f1, *(np.mean(truths == label) for label in labels)])
    table = pd.DataFrame(rows, columns=["before", "after", "accuracy before", "accuracy after"])
    return table.assign(gain=table["after"] - table["before"]).agg(["mean", "std"])


def report(classes, samples, count):
    ways = ["by hand", "the model", "frozen embeddings, no model", "a useless model"]
    ways.append("the model, each half predicted from the other")

    def drawn(count, size=500, halves=0):
        return mixtures(classes, samples, count, size, halves)

    for title, table in {
        "500 grains, 50 checked": lambda: counted(classes, drawn(count), ways, 50),
        "The same, with every check from one half of the sample and all else from the other": (
            lambda: counted(classes, drawn(count // 4, halves=50), ways[:2], 50)
        ),
        "500 grains, until told to stop": lambda: counted(classes, drawn(count // 4), ways[:2]),
        "500 grains, none checked": lambda: unchecked(classes, drawn(count // 10)),
    }.items():
        print(f"\n{title}\n{table().round(1).to_string()}", flush=True)
    print(f"\nMacro-F1 after 30 checks\n{learning(samples, 30, 100).round(3).to_string()}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--mixtures", type=int, default=1200)
    options = parser.parse_args()
    report(*unseen_samples(options.model, options.folder), options.mixtures)


if __name__ == "__main__":
    main()
