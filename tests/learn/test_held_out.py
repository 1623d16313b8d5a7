import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from volclass.learn.examples import Examples
from volclass.learn.held_out import HeldOut, evaluate, present_f1

LOGITS = np.random.default_rng(0).normal(0, 2, (100, 2))


def examples(labels):
    fold = np.arange(100) // 20
    names = [f"item{row}" for row in range(100)]
    items = pd.DataFrame({"item": names, "duplicate_group": names, "group": fold, "fold": fold})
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
    results = [
        evaluate(examples(truth), lambda _, rows: LOGITS[rows], ["cv"])[0]
        for truth in (labels, flipped)
    ]
    first, second = (found[found.rows.eval("split != 'cv' or role == 'test'")] for found in results)
    assert np.array_equal(first.probabilities, second.probabilities)
    assert [found.scores(0)["test_macro_f1"] for found in results] == [1, 0]
    assert set(results[1].mistakes()["item"]) == {f"item{row}" for row in range(20, 40)}


def test_items_picked_for_doubt_are_not_scored():
    data = examples(LOGITS.argmax(axis=1))
    data.truth.iloc[:10] = 0
    held_out = evaluate(data, lambda _, rows: LOGITS[rows], [])[0]
    assert held_out.rows["split"].value_counts().to_dict() == {"test": 20, "validation": 10}


def test_a_class_may_be_named_like_a_column(tmp_path):
    found = evaluate(examples(LOGITS.argmax(axis=1)), lambda _, rows: LOGITS[rows], [])[0]
    HeldOut(found.rows, ["item", "role"], found.truth, found.probabilities).save(
        tmp_path / "a.parquet"
    )
    loaded = HeldOut.load(tmp_path / "a.parquet", ["role", "item"])
    assert loaded.rows.equals(found.rows)
    assert np.array_equal(loaded.probabilities[:, ::-1], found.probabilities)


@given(st.lists(st.tuples(*map(st.sampled_from, ["abc", "abcd", "uvw"])), min_size=1))
def test_f1_over_the_classes_present_is_scikit_learn_s(rows):
    truth, label, groups = map(pd.Series, zip(*rows, strict=True))
    options = {"labels": truth.unique(), "sample_weight": [1 / sum(groups == g) for g in groups]}
    expected = f1_score(truth, label, average="macro", **options)
    assert present_f1(truth, label, groups) == pytest.approx(expected)
