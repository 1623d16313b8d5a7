import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from volclass.ash.masks import input_image
from volclass.demo.particles import draw_particle


@given(st.integers(0, 1000), st.integers(0, 3), st.booleans(), st.integers(0, 30))
def test_turns_mirrors_and_margins_change_no_pixel(seed, turns, mirrored, margin):
    grain = draw_particle(np.random.default_rng(seed), "lithic", np.ones(3))
    moved = np.rot90(grain[::-1] if mirrored else grain, turns)
    moved = np.pad(moved, [(margin, 0), (0, margin), (0, 0)])
    assert np.array_equal(input_image(moved, 56), input_image(grain, 56))
