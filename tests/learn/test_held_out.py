import numpy as np
import pandas as pd
import pytest
from volclass.learn.evaluation import evaluate

from volclass.learn.examples import Examples
from volclass.learn.held_out import mistakes, score_splits
from volclass.learn.neighbours import Neighbours, fit_neighbours

LOGITS = np.random.default_rng(0).normal(0, 2, (100, 2))


def examples(labels):
    fold = np.arange(100) // 20
    names = [f"item{row}" for row in range(100)]
    items = pd.DataFrame({"item": names, "grain": names, "group": fold, "fold": fold})
    items["role"] = np.take(["validation", "test", "train", "train", "train"], fold)
    targets = pd.DataFrame(np.eye(2)[labels], columns=["a", "b"])
    return Examples(items, targets, targets.copy())


def test_no_fit_sees_the_rows_that_it_predicts():
    calls = []

    def spy(train, rows):
        calls.append((set(train), set(rows)))
        return LOGITS[rows]

    evaluate(examples(LOGITS.argmax(axis=1)), spy, ["cv"])
    assert len(calls) == 6
    assert all(not train & rows for train, rows in calls)
    assert calls[-1] == (set(range(40, 100)), set(range(40)))


def test_test_labels_move_no_held_out_probability():
    labels = LOGITS.argmax(axis=1)
    flipped = np.where(np.arange(100) // 20 == 1, 1 - labels, labels)
    tables = [
        evaluate(examples(given), lambda _, rows: LOGITS[rows], ["cv"]).predictions
        for given in (labels, flipped)
    ]
    first, second = (table.query("split != 'cv' or role == 'test'")["p:a"] for table in tables)
    assert first.equals(second)
    assert score_splits(tables[0], ["a", "b"], 0)["test_macro_f1"] == 1
    assert score_splits(tables[1], ["a", "b"], 0)["test_macro_f1"] == 0
    assert set(mistakes(tables[1], ["a", "b"])["item"]) == {f"item{row}" for row in range(20, 40)}


def test_items_picked_for_doubt_are_not_scored():
    data = examples(LOGITS.argmax(axis=1))
    data.truth.iloc[:10] = 0
    predictions = evaluate(data, lambda _, rows: LOGITS[rows], []).predictions
    assert predictions["split"].value_counts().to_dict() == {"test": 20, "validation": 10}


def test_only_far_items_are_unfamiliar(tmp_path):
    rng = np.random.default_rng(0)
    known = np.repeat(rng.normal(size=(300, 8)), 2, axis=0)
    fit_neighbours(known, np.zeros(600, int), np.arange(600) // 2, 0).save(tmp_path)
    familiarity, alike = Neighbours.load(tmp_path), rng.normal(size=(500, 8))
    assert familiarity.unfamiliar(alike).mean() == pytest.approx(0.04, abs=0.04)
    assert familiarity.unfamiliar(alike + 4).all()
