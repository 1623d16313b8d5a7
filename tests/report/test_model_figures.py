import numpy as np
import pandas as pd
import pytest

from volclass.core.plotting import to_png
from volclass.report.model_figures import beeswarm_figure


def swarms(features, weights):
    """For a linear model, whose SHAP values are its weights times the centred features."""
    effects = ((features - features.mean()).fillna(0) * weights).to_numpy()
    figure = beeswarm_figure(features, np.stack([effects, -effects], axis=1), ["LP", "VT"])
    assert to_png(figure).startswith(b"\x89PNG")
    return figure.axes


@pytest.fixture
def features():
    return pd.DataFrame(np.random.default_rng(0).normal(size=(90, 88))).add_prefix("f")


def test_each_dot_is_in_its_features_row_and_red_where_that_is_high(features):
    features.loc[0, "f3"] = np.nan
    weights = np.r_[0, 0, 0, 81, 27, 9, 3, 1, np.zeros(80)]
    for axes, sign in zip(swarms(features, weights), [1, -1], strict=True):
        names = [label.get_text() for label in axes.get_yticklabels()]
        assert names == ["f7", "f6", "f5", "f4", "f3"]
        [dots] = axes.collections
        x, y = np.asarray(dots.get_offsets()).T
        top, values = y.round() == 4, features["f3"]
        assert x[top] == pytest.approx(sign * 81 * (values - values.mean()).fillna(0))
        red, _, blue, alpha = dots.get_facecolors()[top].T
        assert red[values.idxmax()] > 0.8 and blue[values.idxmin()] > 0.8
        assert alpha[0] == 1


def test_dots_with_one_value_do_not_hide_each_other(features):
    [dots] = swarms(features, np.zeros(88))[0].collections
    assert len(np.unique(dots.get_offsets(), axis=0)) == 5 * len(features)
