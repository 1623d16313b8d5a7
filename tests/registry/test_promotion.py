import numpy as np
import pandas as pd
import pytest

from volclass.core.errors import InputError
from volclass.core.files import folder_hash
from volclass.core.output import write_table
from volclass.inference.card import PREDICTIONS_FILE, Card
from volclass.registry.contest import best_on_validation, judge
from volclass.registry.promotion import challenge, roll_back
from volclass.registry.runs import Candidate, log_once
from volclass.registry.store import open_store


def model(mistakes, classes=("a", "b"), role="validation", **changes):
    """A card, and 100 held-out predictions of which the first `mistakes` are wrong."""
    labels = np.arange(100) % 2
    rows = pd.DataFrame({"content": range(100), "grain": range(100), "role": role, "split": "cv"})
    rows[[f"t:{name}" for name in classes]] = np.eye(2)[labels]
    rows[[f"p:{name}" for name in classes]] = np.eye(2)[labels ^ (np.arange(100) < mistakes)]
    fields = {
        "kind": "ash",
        "model": "xgboost",
        "data_set": "grains",
        "data_hash": "0",
        "seed": 0,
        "synthetic": False,
        "items": 100,
        "grouped_by": "sample",
        "temperature": 1,
        "metrics": {"validation_macro_f1": 1 - mistakes / 100, "validation_log_loss": 1},
    }
    return Card(classes=classes, **fields | changes), rows


@pytest.mark.parametrize(
    ("challenger", "holder", "promoted"),
    [
        (model(21), model(20), True),
        (model(24), model(20), False),
        (model(0, synthetic=True), model(40), False),
        (model(40), model(0, synthetic=True), True),
        (model(40, classes=("c", "d")), model(0), True),
        (model(0, classes=("c", "d"), synthetic=True), model(40), False),
    ],
)
def test_champions_compete_like_with_like(challenger, holder, promoted):
    assert judge(challenger, holder, tolerance=0.02).promote == promoted


def test_the_test_fold_does_not_decide_a_promotion():
    worse_on_test = model(50, role=["test"] * 50 + ["train"] * 50)
    assert judge(worse_on_test, model(0), tolerance=0).promote


@pytest.mark.parametrize(
    ("f1", "data_set", "promoted"),
    [(0.25, "grains", False), (0.7, "grains", True), (0.25, "others", True)],
)
def test_with_no_item_in_common_a_far_worse_model_is_kept_out(f1, data_set, promoted):
    def scored(f1):
        ends = {"": 0, "_low": -0.1, "_high": 0.1}
        return {f"validation_macro_f1{end}": f1 + margin for end, margin in ends.items()}

    card, rows = model(0, data_set=data_set, metrics=scored(f1))
    challenger = card, rows.assign(content=rows["content"] + 100)
    assert judge(challenger, model(0, metrics=scored(0.85)), tolerance=0.02).promote == promoted


def test_the_best_of_the_leading_real_data_set_is_chosen():
    cards = [
        model(0, data_set="demo", synthetic=True)[0],
        model(30)[0],
        model(20, model="vit")[0],
        model(5, data_set="later")[0],
    ]
    assert best_on_validation(cards) is cards[2]


def test_publishing_is_idempotent_and_respects_rollbacks(tmp_path):
    def publish(mistakes):
        folder = tmp_path / f"model{mistakes}"
        card, rows = model(mistakes)
        card.save(folder)
        write_table(rows, folder / PREDICTIONS_FILE)
        candidate = Candidate(folder, folder, card, folder_hash(folder), "code")
        challenge(store, candidate, log_once(store, candidate, tmp_path), tolerance=0.02)
        return int(store.champion("ash").version)

    with open_store(tmp_path) as store:
        assert [publish(mistakes) for mistakes in (30, 30, 20, 40, 20)] == [1, 1, 2, 2, 2]
        assert len(store.client.search_runs([store.experiment_id("ash")])) == 3
        roll_back(store, "ash")
        assert publish(20) == 1
        with pytest.raises(InputError, match="no ash champion before version 1"):
            roll_back(store, "ash")
        assert publish(10) == 4
        store.client.set_registered_model_alias("ash", "champion", "1")
        assert publish(10) == 1
