import numpy as np
import pytest

from volclass.seismic.seismicity import fit_gutenberg_richter


@pytest.mark.parametrize("b_value", [0.8, 1.0, 1.6])
def test_a_known_law_is_recovered(b_value):
    rng = np.random.default_rng(0)
    complete = 0.75 + rng.exponential(1 / (b_value * np.log(10)), 20_000)
    missed = rng.uniform(0, 0.7, 3000)
    fit = fit_gutenberg_richter(np.concatenate([complete, missed, [np.nan]]).round(1))
    assert fit.mc == pytest.approx(0.8)
    assert fit.b_value == pytest.approx(b_value, abs=3 * fit.b_error)
    # Aki's error is b over the root of the count.
    assert fit.b_error == pytest.approx(b_value / np.sqrt(20_000), rel=0.1)


@pytest.mark.parametrize("magnitudes", [[], [1.0] * 99, [1.0, 2.0] * 5])
def test_too_little_gives_no_fit(magnitudes):
    assert fit_gutenberg_richter(np.array(magnitudes)) is None
