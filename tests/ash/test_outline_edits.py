import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from volclass.ash.masks import filled, outlines
from volclass.ash.outline_edits import edit_outlines
from volclass.core.errors import InputError


def box(left, top, width, height):
    mask = np.zeros((300, 300), np.uint8)
    mask[top : top + height, left : left + width] = 1
    return outlines(mask)[0]


GRAINS = {1: box(20, 20, 60, 40), 2: box(84, 20, 30, 40), 3: box(200, 200, 20, 20)}


def edited(tool, *points):
    gone, made = edit_outlines(tool, np.array(points), GRAINS)
    return gone, [cv2.boundingRect(outline) for outline in made]


def test_each_tool_does_as_its_name_says():
    assert edited("remove", (30, 30)) == ([1], [])
    assert edited("split", (60, 10), (60, 70)) == ([1], [(20, 20, 40, 40), (61, 20, 19, 40)])
    assert edited("join", (70, 40), (90, 40)) == ([1, 2], [(20, 20, 94, 40)])
    assert edited("add", (20, 100), (49, 100), (49, 119), (20, 119)) == ([], [(20, 100, 30, 20)])


def test_an_added_grain_takes_nothing_from_its_neighbour():
    assert edited("add", (20, 55), (49, 55), (49, 99), (20, 99)) == ([], [(20, 60, 30, 40)])


@pytest.mark.parametrize(
    ("tool", "points", "said"),
    [
        ("remove", [(150, 150)], "inside an outline"),
        ("split", [(60, 10), (60, 40)], "right across"),
        ("join", [(30, 30), (40, 40)], "inside another"),
        ("join", [(100, 40), (210, 210)], "too far apart"),
        ("add", [(150, 150)], "right round"),
        ("add", [(180, 180), (240, 180), (240, 240), (180, 240)], "has an outline already"),
    ],
)
def test_a_stroke_that_does_nothing_says_why(tool, points, said):
    with pytest.raises(InputError, match=said):
        edited(tool, *points)


@given(st.integers(25, 75), st.integers(25, 75))
def test_a_split_at_any_angle_loses_only_its_line_and_a_join_mends_it(top, bottom):
    def area(outlines):
        return sum(cv2.countNonZero(filled(outline)) for outline in outlines)

    _, parts = edit_outlines("split", np.array([(top, 19), (bottom, 60)]), GRAINS)
    assert len(parts) == 2 and 2400 - 41 - abs(top - bottom) <= area(parts) < 2400
    _, whole = edit_outlines("join", np.array([(21, 40), (78, 40)]), dict(enumerate(parts)))
    assert 2390 <= area(whole) <= 2400
