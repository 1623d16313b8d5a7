import io

import matplotlib as mpl
import numpy as np
from matplotlib.image import imread

from volclass.core.plotting import INK, date_axis, new_figure, styled, to_png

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


def test_a_time_axis_that_ends_at_midnight_names_the_day_of_its_data():
    axes = (figure := new_figure()).subplots()
    axes.set_xlim(np.array(["2009-03-20T17:20", "2009-03-21T00:10"], "datetime64[s]"))
    date_axis(axes)
    to_png(figure)
    first, *middle, last = (tick.get_text() for tick in axes.get_xticklabels())
    assert (first, last) == ("18:00\n2009-03-20", "00:00\n2009-03-21")
    assert not any("2009" in text for text in middle)
