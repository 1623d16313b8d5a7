"""How often the 95% interval of a class's count holds the true count.

    python benchmarks/count_coverage.py [MODEL_FOLDER ...]

The simulation gives each period its own class mix, and shifts the classifier's log odds in it. A
model folder's held-out predictions are replayed: each group is counted from the other groups'
confusion. Beside ours stands what an analyst would write: the labelled count ± 2 √count.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax

from volclass.learn.class_counts import period_confusions, true_counts
from volclass.models.card import ModelFolder

CLASSES = ["VT", "HYB", "LP", "OT"]
TRIALS = 100


def scored(truth, label, classes, confusions):
    true, labelled = (of.value_counts().reindex(classes, fill_value=0) for of in (truth, label))
    found = true_counts(labelled, confusions)
    return pd.DataFrame(
        {
            "covered": true.between(found["low"], found["high"]),
            "width": (found["high"] - found["low"]) / len(truth),
            "plain covered": (labelled - true).abs() <= 2 * np.sqrt(labelled),
        }
    )


def simulated(rng, skill, drift, labels, events):
    log_odds = skill * np.eye(4) + rng.normal(0, 0.5, (4, 4))

    def period(size, evenness):
        truth = rng.choice(4, size, p=rng.dirichlet([evenness] * 4))
        rates = softmax(log_odds + rng.normal(0, drift, (4, 4)), axis=1)
        label = (rng.random((size, 1)) > rates[truth].cumsum(axis=1)[:, :3]).sum(axis=1)
        return pd.DataFrame({"truth": np.take(CLASSES, truth), "label": np.take(CLASSES, label)})

    known = pd.concat([period(labels // 10, 3).assign(group=n) for n in range(10)])
    confusions = period_confusions(known.assign(duplicate_group=range(len(known))), CLASSES)
    new = period(events, 0.7)
    return scored(new["truth"], new["label"], CLASSES, confusions)


def replayed(folder):
    held_out = ModelFolder(folder).held_out().widest()
    rows, classes = held_out.top_classes(), list(held_out.classes)
    for group, own in rows.groupby("group"):
        confusions = period_confusions(rows[rows["group"] != group], classes)
        yield scored(own["truth"], own["label"], classes, confusions)


if __name__ == "__main__":
    rng, results = np.random.default_rng(1), {}
    for skill, drift, labels in [(2.5, 0, 300), (2.5, 0.7, 300), (2.5, 0.7, 80), (4.5, 0.3, 1000)]:
        for events in (10, 100, 2000):
            name = f"log odds {skill} ± {drift}, {labels} labels, {events} events"
            trials = [simulated(rng, skill, drift, labels, events) for _ in range(TRIALS)]
            results[name] = pd.concat(trials).mean()
    for folder in map(Path, sys.argv[1:]):
        results[str(folder)] = pd.concat(replayed(folder)).mean()
    print(pd.DataFrame(results).T.round(3).to_string())
