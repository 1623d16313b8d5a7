import numpy as np
import pandas as pd

from volclass.labels.confounding import station_note


def test_labels_that_owe_nothing_to_the_station_seldom_get_a_warning():
    random, warned = np.random.default_rng(0), 0
    for count in random.integers(10, 60, 100):
        labels = pd.Series(random.choice(["VT", "LP", "HYB"], count, p=[0.1, 0.6, 0.3]))
        warned += bool(station_note(labels, pd.Series(random.choice(list("ABC"), count))))
    assert warned <= 2


def test_one_station_or_one_class_gets_none():
    mixed, same = pd.Series(["a", "b"] * 20), pd.Series(["a"] * 40)
    assert station_note(mixed, same) == station_note(same, mixed) == ""
    assert "20 of 20" in station_note(mixed, mixed)
