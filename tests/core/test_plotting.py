import io
import re
import zlib

import matplotlib as mpl
import numpy as np
from matplotlib.image import imread

from volclass.core.plotting import FONT, INK, date_axis, new_figure, save_pdf, styled, to_png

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


def test_a_pdfs_text_is_encoded_as_its_font_says(tmp_path):
    save_pdf(bars(), tmp_path / "bars.pdf")
    pdf = (tmp_path / "bars.pdf").read_bytes()
    page = zlib.decompressobj().decompress(re.search(rb"stream\n(.*)", pdf, re.S)[1])
    # By the PDF standard, that encoding takes two bytes for each letter.
    assert b"/Identity-H" in pdf and b"(\x00L" in page


def test_a_pdf_does_not_grow_with_the_dots_of_many_stations(tmp_path):
    def size(events):
        axes = (figure := new_figure(3, 2)).subplots()
        for station in np.random.default_rng(0).random((20, 2, events)):
            axes.plot(*station, ".")
        save_pdf(figure, tmp_path / "dots.pdf")
        return (tmp_path / "dots.pdf").stat().st_size

    assert size(4000) < 2 * size(400)


def test_common_and_rare_letters_look_as_they_do_in_the_whole_font():
    @styled()
    def written(**font):
        (figure := new_figure(4, 1)).subplots().text(0.1, 0.5, "VT ±5 µm −1 Tūroa φ Вулкан", **font)
        return to_png(figure)

    assert written() == written(family=FONT)


def test_a_time_axis_that_ends_at_midnight_names_the_day_of_its_data():
    axes = (figure := new_figure()).subplots()
    axes.set_xlim(np.array(["2009-03-20T17:20", "2009-03-21T00:10"], "datetime64[s]"))
    date_axis(axes)
    to_png(figure)
    first, *middle, last = (tick.get_text() for tick in axes.get_xticklabels())
    assert (first, last) == ("18:00\n2009-03-20", "00:00\n2009-03-21")
    assert not any("2009" in text for text in middle)
