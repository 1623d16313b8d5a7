import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from volclass.learn.comparison.search import draw_splits


@given(st.lists(st.integers(0, 30), min_size=1, max_size=80), st.integers(0, 99))
def test_units_stay_whole_and_a_fifth_of_the_scorable_ones_is_held_out(numbers, seed):
    units = pd.Series(numbers)
    scorable = ((units % 3 != 0) | (units == units[0])).to_numpy()
    for split in draw_splits(units, units.to_numpy() % 2, scorable, 3, seed):
        assert set(units[split]).isdisjoint(units[~split])
        assert scorable[split].all()
        assert units[split].nunique() == max(1, round(units[scorable].nunique() / 5))


def test_each_class_gives_up_a_fifth_and_every_grain_gets_its_turn():
    labels = np.repeat([0, 1, 2], [50, 15, 5])
    splits = draw_splits(pd.Series(range(70)), labels, np.ones(70, bool), 500, 0)
    assert {tuple(np.bincount(labels[split])) for split in splits} == {(10, 3, 1)}
    np.testing.assert_allclose(splits.mean(axis=0), 0.2, atol=0.07)
