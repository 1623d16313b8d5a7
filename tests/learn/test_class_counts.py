import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.count_coverage import simulated
from volclass.learn.class_counts import class_counts, period_confusions, true_counts

ONE_IN_TEN_WRONG = np.array([[[0.9, 0.1], [0.1, 0.9]]])


def test_with_a_known_confusion_the_interval_is_the_textbook_one():
    # Rogan and Gladen: N = (260 - 0.1 n) / 0.8 = 200, with sd sqrt(0.09 n) / 0.8 = 11.9.
    found = true_counts(pd.Series({"LP": 260, "VT": 740}), ONE_IN_TEN_WRONG).loc["LP"]
    assert [found["low"], found["high"]] == pytest.approx([177, 223], abs=8)


def test_labels_that_false_alarms_explain_may_be_no_events_at_all():
    assert true_counts(pd.Series({"LP": 100, "VT": 900}), ONE_IN_TEN_WRONG).at["LP", "low"] == 0


def test_events_that_people_labelled_count_as_they_said():
    items = pd.DataFrame({"label": ["LP"] * 49 + ["VT", None]})
    items["labelled_by"] = ["people"] * 9 + ["family"] * 40 + ["model", ""]
    found = class_counts(items, ["LP", "VT"], ONE_IN_TEN_WRONG)
    assert found.loc["LP"].tolist() == [49, 49, 50] and found.at["VT", "high"] == 1


def test_a_model_whose_mistakes_vary_by_period_gets_wider_intervals():
    def width(wrong_by_period):
        rows = [
            (period, truth, "VT" if truth == "VT" or number < wrong else "LP")
            for period, wrong in enumerate(wrong_by_period)
            for truth in ("LP", "VT")
            for number in range(40)
        ]
        held_out = pd.DataFrame(rows, columns=["group", "truth", "label"])
        confusions = period_confusions(held_out.reset_index(names="duplicate_group"), ["LP", "VT"])
        found = true_counts(pd.Series({"LP": 400, "VT": 600}), confusions).loc["LP"]
        return found["high"] - found["low"]

    assert width([0, 16] * 4) > 1.5 * width([8] * 8)


def test_the_interval_holds_the_true_count_when_the_confusion_drifts():
    rng = np.random.default_rng(5)
    found = pd.concat([simulated(rng, 2.5, 0.7, 300, 300) for _ in range(50)]).mean()
    assert found["covered"] >= 0.92 and found["plain covered"] < 0.6


@given(st.lists(st.integers(0, 5000), min_size=2, max_size=5))
def test_an_interval_lies_between_none_and_all(counts):
    confusions = np.random.default_rng(0).dirichlet([1] * len(counts), (20, len(counts)))
    found = true_counts(pd.Series(counts), confusions)
    assert found.eval(f"0 <= low <= high <= {sum(counts)}").all()
