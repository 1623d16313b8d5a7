import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.formula.api import wls

from volclass.learn.vision.linear_probe import sample_effects


@given(st.integers(0, 1000))
def test_the_squares_are_what_samples_explain_beyond_classes(seed):
    rng = np.random.default_rng(seed)
    labels, weights = rng.integers(3, size=40), rng.uniform(0.2, 1, 40)
    table = pd.DataFrame(
        {"x": rng.normal(size=40), "label": labels, "sample": rng.choice(list("abc"), 40)},
        index=rng.permutation(100)[:40],
    )
    table["cell"] = table["sample"] + table["label"].astype(str)
    by_class, by_cell = (
        wls(f"x ~ C({k})", table, weights=weights).fit().ssr for k in ("label", "cell")
    )
    masses = np.eye(4)[labels] * weights[:, None]
    effects = sample_effects(table[["x"]].to_numpy(), masses, table["sample"])
    assert np.square(effects).sum() == pytest.approx(by_class - by_cell)


def test_a_sample_s_mix_of_classes_is_no_effect():
    labels = np.array([0, 0, 0, 1, 0, 1, 1, 1])
    effects = sample_effects(labels[:, None] * 5.0, np.eye(2)[labels], pd.Series(list("aaaabbbb")))
    assert effects.shape == (4, 1) and not effects.any()
