"""Both soft-label methods beside the plain mean and the votes, against independent gold labels.

Run: python benchmarks/label_accuracy.py FOLDER, where FOLDER holds snow-2008/ and cifar-10s/.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from volclass.labels.ratings import Ratings, read_ratings
from volclass.labels.soft import plain_labels, soft_labels
from volclass.labels.weighted import top_shares
from volclass.models.label_trial import cast_votes

GOLD = {"snow-2008": "gold.csv", "cifar-10s": "cifar10h_counts.csv"}
KEYS = ["batch", "event"]
SMALL_PANELS = 20


def score_methods(ratings: Ratings, gold: pd.DataFrame) -> pd.DataFrame:
    """Top classes that all raters rejected, top-1 agreement, and mean total variation."""
    by_event = ratings.table.groupby(KEYS)[ratings.classes]
    means, rejected = by_event.mean(), by_event.max() == -1
    gold = gold.loc[means.index, ratings.classes]
    labels = {
        method: soft_labels(ratings, method).set_index(KEYS).loc[means.index].to_numpy()
        for method in ("weighted", "paper")
    }
    labels["plain mean"] = plain_labels(ratings).set_index(KEYS).loc[means.index].to_numpy()
    votes = cast_votes(ratings).groupby([ratings.table[key] for key in KEYS]).mean().to_numpy()
    labels["vote shares"], labels["majority"] = votes, top_shares(votes.T).T
    scores = {}
    for method, label in labels.items():
        top = label.argmax(axis=1)
        # Where a panel rejected every class, any label must lead with a rejected one.
        wrongly = rejected.to_numpy()[np.arange(len(top)), top] & ~rejected.all(axis=1)
        scores[method] = {
            "rejected on top": wrongly.sum(),
            "top-1": np.mean(top == gold.to_numpy().argmax(axis=1)),
            "distance": (gold.div(gold.sum(axis=1), axis=0) - label).abs().sum(axis=1).mean() / 2,
        }
    return pd.DataFrame(scores).T


def small_panel(ratings: Ratings, size: int, seed: int) -> Ratings:
    """`size` raters of each batch, at random."""
    raters = ratings.table[["batch", "rater"]].drop_duplicates()
    chosen = raters.groupby("batch").sample(size, random_state=seed)
    return Ratings(ratings.table.merge(chosen), ratings.classes, ratings.form)


def main(folder: Path) -> None:
    tables = {}
    for name, gold_file in GOLD.items():
        ratings = read_ratings(folder / name / "ratings.csv", (0, 100))
        gold = pd.read_csv(folder / name / gold_file, dtype={"event": str}).set_index(KEYS)
        tables[name, "all"] = score_methods(ratings, gold)
        for size in (3, 2):
            panels = (small_panel(ratings, size, seed) for seed in range(SMALL_PANELS))
            tables[name, size] = sum(score_methods(panel, gold) for panel in panels) / SMALL_PANELS
    print(pd.concat(tables, names=["data", "raters", "method"]).round(3).to_string())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
