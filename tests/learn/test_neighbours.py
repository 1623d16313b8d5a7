import numpy as np
import pytest

from volclass.learn.neighbours import Neighbours, fit_neighbours


def test_only_far_items_are_unfamiliar(tmp_path):
    rng = np.random.default_rng(0)
    known = np.repeat(rng.normal(size=(300, 8)), 2, axis=0)
    fit_neighbours(known, np.zeros(600, int), np.arange(600) // 2, 0).save(tmp_path)
    neighbours, alike = Neighbours.load(tmp_path), rng.normal(size=(500, 8))
    assert neighbours.unfamiliar(alike).mean() == pytest.approx(0.04, abs=0.04)
    assert neighbours.unfamiliar(alike + 4).all()
