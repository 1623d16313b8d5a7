import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from volclass.learn.splits import assign_folds, assign_roles, near_duplicates, time_blocks


@given(seed=st.integers(0, 10_000), groups=st.integers(3, 30), folds=st.integers(3, 8))
def test_no_group_straddles_a_fold_or_a_role(seed, groups, folds):
    rng = np.random.default_rng(seed)
    group, labels = np.arange(90) % groups, rng.integers(3, size=90)
    fold = assign_folds(labels, group, folds, seed)
    role = assign_roles(np.eye(3)[labels], np.eye(3)[labels], fold)
    spread = pd.DataFrame({"fold": fold, "role": role}).groupby(group).nunique()
    assert (spread == 1).all().all()
    assert len(set(fold)) == min(groups, folds)
    assert set(role) == {"train", "validation", "test"}


def test_the_only_fold_with_a_class_stays_in_training():
    labels = np.eye(3)[[0, 1, 2] * 5 + [0, 1] * 15]
    roles = assign_roles(labels, labels, np.repeat([0, 1, 2, 3], [15, 10, 10, 10]))
    assert set(roles[:15]) == {"train"}


def test_near_copies_are_found_and_nothing_else():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(200, 20))
    pairs = near_duplicates(np.vstack([rows, rows[:5] + rng.normal(0, 0.05, (5, 20))]))
    assert {tuple(sorted(pair)) for pair in pairs} == {(i, 200 + i) for i in range(5)}


def test_time_blocks_do_not_interleave():
    times = pd.Series(pd.to_datetime(np.random.default_rng(0).permutation(120), unit="D"))
    spans = times.groupby(time_blocks(times, 12)).agg(["min", "max"])
    assert len(spans) == 12
    assert (spans["min"].iloc[1:].to_numpy() > spans["max"].iloc[:-1].to_numpy()).all()


def test_events_whose_windows_overlap_share_a_block():
    times = pd.Series(pd.to_datetime([300, 0, 100, 105, 200, 400], unit="s"))
    assert time_blocks(times, 3).str[-1].tolist() == list("311223")
    assert time_blocks(times, 3, window_s=20).str[-1].tolist() == list("311123")
