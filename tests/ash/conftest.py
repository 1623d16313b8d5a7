import numpy as np
import pytest

from volclass.ash.pictures import resized
from volclass.demo.particles import draw_particle


@pytest.fixture(scope="session")
def grains():
    rng = np.random.default_rng(5)
    return [draw_particle(rng, kind) for kind in ["altered", "free_crystal", "lithic"] * 12]


@pytest.fixture(scope="session")
def large_grain(grains):
    return resized(grains[2], 2)
