import io

import matplotlib as mpl
import numpy as np
from matplotlib.image import imread

from volclass.core.plotting import INK, new_figure, styled, to_png

# As a formula this is an error.
NAME = r"$\nonsense{$"
USERS = {"font.size": 30, "xtick.color": "red", "axes.facecolor": "black", "text.usetex": True}


@styled()
def bars():
    figure = new_figure(3, 2)
    # The ticks of categories are made as the figure is drawn.
    figure.subplots().bar(["VT", "LP", NAME], [1, 2, 3])
    return figure


def test_the_users_settings_and_ours_leave_each_other_alone():
    plain = to_png(bars())
    with mpl.rc_context(USERS):
        before = dict.copy(mpl.rcParams)
        assert to_png(bars()) == plain
        assert dict.copy(mpl.rcParams) == before


def test_a_figure_that_the_user_saves_later_keeps_its_look_and_its_text():
    figure, saved = bars(), io.BytesIO()
    with mpl.rc_context(USERS):
        figure.savefig(saved, dpi=130)
        figure.savefig(io.BytesIO(), format="svg", bbox_inches="tight")
    saved.seek(0)
    assert np.array_equal(imread(saved), imread(io.BytesIO(bars()._repr_png_())))
    last = figure.axes[0].get_xticklabels()[-1]
    assert (last.get_text(), last.get_color()) == (NAME, INK)
