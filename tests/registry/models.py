"""Model folders with held-out predictions of a known quality."""

import numpy as np
import pandas as pd

from volclass.learn.held_out import HeldOut
from volclass.models.card import Card
from volclass.registry.challenge import Contender

ITEMS = 200
LABELS = np.array(["a", "b"])[np.arange(ITEMS) % 2]


def model(mistakes, truth=LABELS, said=None, first_item=0, role="train", split="cv", **card):
    """The first `mistakes` of its 200 predictions are wrong, so macro-F1 is 1 - mistakes / 200."""
    if said is None:
        said = np.where(np.arange(ITEMS) < mistakes, np.roll(LABELS, 1), LABELS)
    classes = sorted({*truth, *said})
    names = [f"item {number}" for number in first_item + np.arange(ITEMS)]
    rows = pd.DataFrame({"item": names, "content": names, "duplicate_group": names})
    rows = rows.assign(role=role, split=split)
    one_hot = (1.0 * np.equal.outer(labels, classes) for labels in (truth, said))
    fields = {
        "kind": "ash",
        "model": "xgboost",
        "family": "xgboost",
        "settings": {},
        "data_set": "grains",
        "data_hash": str(mistakes),
        "seed": 0,
        "synthetic": False,
        "items": ITEMS,
        "class_items": {name: int((truth == name).sum()) for name in classes},
        "grouped_by": "sample",
        "temperature": 1,
        "metrics": {},
    }
    return Contender(Card(classes=classes, **fields | card), HeldOut(rows, classes, *one_hot))


def relabelled(changes):
    return np.array([changes.get(place, label) for place, label in enumerate(LABELS)])
