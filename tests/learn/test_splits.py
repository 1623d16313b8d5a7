import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from volclass.learn.examples import Examples
from volclass.learn.splits import (
    KNOWN_SAMPLES,
    assign_folds,
    assign_roles,
    identities,
    near_duplicates,
    scored_on_new,
    time_blocks,
)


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


ITEMS = pd.DataFrame(
    {
        "item": [f"{number}.png" for number in range(6)],
        "content": list("uvwxyz"),
        "grain": list("123456"),
        "duplicate_group": range(6),
        "sample": list("aabbcc"),
        "role": ["train"] * 2 + ["validation"] * 2 + ["test"] * 2,
    }
)


@pytest.mark.parametrize(
    ("seen", "left_out", "caveats"),
    [
        ({"content": "w"}, [2], ()),
        ({"sample": "b", "item": "2.png"}, [2], (KNOWN_SAMPLES,)),
        ({"sample": "c", "grain": "6"}, [5], (KNOWN_SAMPLES,)),
        ({"sample": "other", "grain": "6", "item": "2.png"}, [], ()),
        ({"sample": "a"}, [], ()),
    ],
)
def test_a_grain_is_known_by_its_picture_or_by_a_name_within_its_sample(seen, left_out, caveats):
    truth = pd.DataFrame(np.eye(2)[[0, 1] * 3])
    examples, found = scored_on_new(Examples(ITEMS, truth, truth), identities(pd.DataFrame([seen])))
    assert np.flatnonzero(~examples.truth.any(axis=1)).tolist() == left_out
    assert found == caveats and examples.targets.equals(truth)
