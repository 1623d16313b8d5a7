"""Componentry of mixtures with known shares, beside counting by hand.

Run: python benchmarks/ash_componentry.py MODEL LABELLED_FOLDER [TABLE...]

Each mixture draws, with replacement, from one sample that the model did not see. If the model was
trained on the folder, its held-out predictions are used, so its backbone should be a frozen one.

Such a mixture is many copies of few grains. An even pick would take about one copy of each, which
no slide allows. So it is measured on simulated probabilities, of grains that all differ.
"""

import argparse
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.metrics import f1_score

from volclass.api.models import open_classifier
from volclass.ash.componentry import checked_shares, model_shares
from volclass.ash.index import index_images
from volclass.ash.settings import DEFAULT_COMPONENTRY
from volclass.ash.shares import change_p_value, even_pick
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
EVEN = ", picked evenly"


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


def simulated(samples):
    """A function that gives new grains of a sample's classes, with Gaussian logits like the real.

    A class's mean in a sample is shrunk by what its few grains would differ by chance.
    """
    logits = [np.log(sample.probabilities) for sample, _ in samples]
    logits = np.vstack([rows - rows.mean(axis=1, keepdims=True) for rows in logits])
    truths = np.concatenate([sample.truths for sample, _ in samples])
    numbers = np.repeat(range(len(samples)), [len(sample.truths) for sample, _ in samples])
    design = np.c_[np.eye(logits.shape[1])[truths], np.eye(len(samples))[numbers]]
    additive = design @ np.linalg.lstsq(design, logits)[0]
    cells = pd.DataFrame(logits - additive).groupby([numbers, truths])
    own, sizes = cells.transform("mean").to_numpy(), cells[0].transform("size").to_numpy()
    within = np.cov((logits - additive - own).T, ddof=cells.ngroups)
    freedom, noise = cells.ngroups - np.linalg.matrix_rank(design), np.trace(within)
    real = max(0, np.square(own).sum() / max(1, freedom) - noise) * cells.ngroups / len(logits)
    means = additive + own * np.sqrt(real * sizes / (real * sizes + noise))[:, None]

    def grains(number, rows, rng):
        noise = rng.multivariate_normal(np.zeros(len(within)), within, len(rows))
        probabilities = softmax(means[numbers == number][rows] + noise, axis=1)
        looks = rng.standard_normal((len(rows), 100), np.float32)  # They tell nothing.
        return Grains(truths[numbers == number][rows], probabilities, looks, np.arange(len(rows)))

    return grains


def mixtures(classes, samples, count, size, halves=0, simulate=False):
    """Each with its true shares and its confusion.

    With `halves`, the first so many grains come from one half of the sample, and the rest from the
    other.
    """
    rng, watch = np.random.default_rng(2027), classes.index(WATCH)
    samples = [pair for pair in samples if np.sum(pair[0].truths == watch) >= SMALLEST_POOL]
    new_grains = simulated(samples)
    for number in np.arange(count) % len(samples):
        sample, confusion = samples[number]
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
        yield new_grains(number, rows, rng) if simulate else sample.take(rows), shares, confusion


def model_view(way, grains, rng):
    """The grains as that way's model sees them."""
    if way == "frozen embeddings, no model":
        return replace(grains, probabilities=np.ones_like(grains.probabilities))
    if way == "the model, each half predicted from the other":
        return replace(grains, groups=rng.integers(2, size=grains.groups.max() + 1)[grains.groups])
    if way.startswith("a useless model"):
        return replace(grains.take(rng.permutation(len(grains.truths))), truths=grains.truths)
    return grains


def estimate(classes, grains, way, checked, rng):
    """With so many checks, or else round by round until the page says to stop."""
    seen = model_view(way, grains, rng)
    learner = way != "by hand" and SampleLearner(seen.vectors, seen.probabilities, seen.groups)
    labels, probabilities = np.full(len(grains.truths), -1), seen.probabilities
    while (left := np.flatnonzero(labels < 0)).size:
        is_even = way.endswith(EVEN)
        rows = left[
            even_pick(probabilities[left], ROUND, rng.random()) if is_even else np.s_[:ROUND]
        ]
        labels[rows] = grains.truths[rows]
        known = np.flatnonzero(labels >= 0)
        if learner and (is_even or len(known) >= checked):
            probabilities = learner.adapt(known, labels[known]).cross_fitted
        if len(known) >= checked:
            result = checked_shares(KEYS, classes, labels, probabilities if learner else None)
            if checked or advice(result, DEFAULT_COMPONENTRY).reached:
                break
    return result


def worth(found, drawn_shares, truths, by_hand):
    """The size of the hand count with the same squared error, and its standard error.

    Two things are known exactly: a hand count's error, and that of the whole mixture's shares.
    Neither is left to chance, and the hand count's luck on the same grains is taken out.
    """
    variance = (truths * (1 - truths)).sum(axis=1)
    errors, by_hand_errors = (
        np.square(np.array([one.shares["share"] for one in way]) - drawn_shares).sum(axis=1)
        + variance / found[0].grains
        for way in (found, by_hand)
    )
    luck = by_hand_errors - variance / found[0].checked
    errors -= luck * np.polyfit(luck, errors - variance * errors.sum() / variance.sum(), 1)[0]
    size = variance.mean() / errors.mean()
    return size, size * np.std(errors - variance / size) / errors.mean() / len(errors) ** 0.5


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
    rng, found = np.random.default_rng(0), {way: [] for way in ["by hand", *ways]}
    truths, drawn_shares = [], []
    for grains, shares, _ in drawn:
        truths.append(shares)
        drawn_shares.append(np.eye(len(classes))[grains.truths].mean(axis=0))
        for way, results in found.items():
            results.append(estimate(classes, grains, way, checked, rng))
    table = pd.DataFrame({way: scores(results, truths) for way, results in found.items()}).T
    if checked:
        known = np.array(drawn_shares), np.array(truths), found["by hand"]
        table[["as by hand", "±"]] = [worth(results, *known) for results in found.values()]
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
        pooled = np.vstack(parts)
        rows.append(
            {
                (score, when): value
                for when, column in (("before", 1), ("after", 2))
                for score, value in {
                    "macro-F1, pooled": macro_f1(pooled, column),
                    "macro-F1, by sample": np.mean([macro_f1(part, column) for part in parts]),
                    "accuracy": np.mean(pooled[:, 0] == pooled[:, column]),
                }.items()
            }
        )
    return pd.Series(np.mean([[*row.values()] for row in rows], axis=0), rows[0].keys()).unstack()


def macro_f1(labels, column):
    """Over the classes that the first column has."""
    return f1_score(
        labels[:, 0], labels[:, column], labels=np.unique(labels[:, 0]), average="macro"
    )


def tables(classes, samples, count):
    """By name, each one's title and the work that gives it."""
    others = ["frozen embeddings, no model", "a useless model"]
    others += ["the model, each half predicted from the other"]
    both = ["the model", f"the model{EVEN}"]

    def run(ways, count, checked=0, **how):
        return lambda: counted(
            classes, mixtures(classes, samples, count, 500, **how), ways, checked
        )

    return {
        "model": ("50 checked", run(["the model"], count, 50)),
        "others": ("50 checked", run(others, count // 10, 50)),
        "halves": (
            "50 checked, all from one half of the sample and all else from the other",
            run(["the model"], count // 20, 50, halves=50),
        ),
        "even": ("50 checked, simulated", run(both, count, 50, simulate=True)),
        "useless": (
            "50 checked, simulated",
            run([f"a useless model{EVEN}"], count // 4, 50, simulate=True),
        ),
        "stop": ("Until told to stop", run(["the model"], count // 25)),
        "even-stop": ("Until told to stop, simulated", run(both[1:], count // 20, simulate=True)),
        "unchecked": (
            "None checked",
            lambda: unchecked(classes, mixtures(classes, samples, count // 80, 500)),
        ),
        "learning": ("After 30 checks, in percent", lambda: 100 * learning(samples, 30, 100)),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("folder", type=Path)
    parser.add_argument("tables", nargs="*", help="such as model or even; by default, all")
    parser.add_argument("--mixtures", type=int, default=10_000)
    options = parser.parse_args()
    every = tables(*unseen_samples(options.model, options.folder), options.mixtures)
    for title, table in (every[name] for name in options.tables or every):
        print(f"\n{title}\n{table().round(1).to_string()}", flush=True)


if __name__ == "__main__":
    main()
