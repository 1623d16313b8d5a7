import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.proportion import proportion_confint

from volclass.seismic.rates import Period, bin_edges_s, now_and_before, rate_change

DAY = 86400
BEFORE, NOW = Period(0, 7 * DAY), Period(7 * DAY, 8 * DAY)


def test_without_clustering_the_interval_is_the_exact_one():
    times = np.r_[(np.arange(56) + 0.5) * DAY / 8, 7 * DAY + np.arange(1, 21)]
    change = rate_change(times, NOW, BEFORE)
    shares = np.array(proportion_confint(20, 76, method="beta"))
    assert change.ratio == 2.5
    assert [change.low, change.high] == pytest.approx(7 * shares / (1 - shares))


@pytest.mark.parametrize("a_day", [0.3, 2, 4.5])
def test_choosing_the_periods_by_the_events_brings_few_false_alarms(a_day):
    rng, alarms = np.random.default_rng(0), []
    for _ in range(300):
        times = rng.uniform(0, 400 * DAY, rng.poisson(400 * a_day))
        change = rate_change(times, *now_and_before(Period(0, 400 * DAY), times))
        alarms.append(change.rose or change.fell)
    assert np.mean(alarms) <= 0.05


@pytest.mark.parametrize("cluster", [1, 8])
def test_a_steady_volcano_is_seldom_said_to_change(cluster):
    rng, alarms = np.random.default_rng(0), []
    for _ in range(400):
        parents = rng.uniform(0, 8 * DAY, rng.poisson(80))
        times = np.repeat(parents, rng.geometric(1 / cluster, len(parents)))
        change = rate_change(times + rng.exponential(600, len(times)), NOW, BEFORE)
        alarms.append(change.rose or change.fell)
    assert np.mean(alarms) <= 0.07


def test_a_sparse_catalogue_is_compared_over_longer_periods_until_a_swarm_comes():
    whole, monthly = Period(0, 3000 * DAY), np.arange(15, 3000, 30) * DAY
    assert now_and_before(whole, monthly)[0].length_s == 365 * DAY
    swarm = np.r_[monthly, whole.end_s - np.arange(12)]
    assert now_and_before(whole, swarm)[0].length_s == DAY


@given(st.floats(0, 2e9), st.floats(0, 1e9))
def test_bins_hold_both_ends_and_are_few(start, length):
    edges = bin_edges_s(start, start + length)
    assert edges[0] <= start and start + length < edges[-1] and len(edges) <= 93
