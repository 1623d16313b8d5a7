from itertools import product

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from volclass.core.items import duplicate_groups

NAMES = st.sampled_from(["", "1", "2", "nan"])


def test_a_grain_s_name_holds_only_within_its_sample():
    items = pd.DataFrame({"sample": list("aabb"), "grain": ["1", "1", "1", ""]}, [9, 9, 3, 1])
    assert duplicate_groups(items).tolist() == [0, 0, 1, 2]
    assert duplicate_groups(items, within=()).tolist() == [0, 0, 0, 1]
    assert duplicate_groups(items, np.array([[3, 2]])).tolist() == [0, 0, 1, 1]


def test_missing_names_join_nothing_and_no_items_give_no_groups():
    items = pd.DataFrame({"grain": [None, np.nan, ""], "content": [np.nan, "", None]})
    assert duplicate_groups(items).tolist() == [0, 1, 2]
    assert duplicate_groups(items.head(0)).tolist() == []


@given(st.lists(st.tuples(NAMES, NAMES, NAMES), min_size=1, max_size=7))
def test_groups_are_the_transitive_closure_of_showing_the_same_thing(rows):
    same = np.eye(len(rows))
    for (i, one), (j, other) in product(enumerate(rows), repeat=2):
        same[i, j] += bool(one[1] and one[:2] == other[:2]) or bool(one[2] and one[2] == other[2])
    groups = duplicate_groups(pd.DataFrame(rows, columns=["sample", "grain", "content"]))
    assert (np.equal.outer(groups, groups) == (np.linalg.matrix_power(same, len(rows)) > 0)).all()
