import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from volclass.seismic.station_terms import (
    combine_stations,
    combine_with_ties,
    estimate_station_terms,
)

TERMS = {"A": 0.3, "B": -0.1, "C": -0.2}


def recorded(sources, channels_of, terms=TERMS):
    rows = [
        (str(event), channel, source + terms[channel], 1.0)
        for event, source in enumerate(sources)
        for channel in channels_of(event)
    ]
    return pd.DataFrame(rows, columns=["event", "channel", "index", "weight"]).set_index(
        ["event", "channel"]
    )


@given(st.lists(st.floats(-2, 2), min_size=30, max_size=30))
def test_terms_are_recovered_through_a_chain_and_a_change_of_station_changes_nothing(sources):
    # A and C never share an event, and the last ten events have one station each.
    features = recorded(sources, lambda event: ["AB", "BC", "ABC"[event % 3]][event // 10])
    terms = estimate_station_terms(features)
    np.testing.assert_allclose(terms["index"], list(TERMS.values()), atol=1e-5)
    np.testing.assert_allclose(combine_stations(features, terms)["index"], sources, atol=1e-5)


def test_too_few_shared_events_give_no_term():
    features = recorded(range(20), lambda event: "ABC" if event < 3 else "AB")
    assert list(estimate_station_terms(features).index) == ["A", "B"]
    assert estimate_station_terms(recorded(range(20), lambda event: "A")).empty


def test_a_window_with_no_say_moves_neither_terms_nor_events():
    features = recorded(range(20), lambda event: "ABC")
    features.loc[[(str(event), "C") for event in range(10)]] = [99, 0]
    features.loc[[(str(event), "B") for event in range(5)], "weight"] = 0.3
    terms = estimate_station_terms(features)
    np.testing.assert_allclose(terms["index"], list(TERMS.values()), atol=1e-5)
    np.testing.assert_allclose(combine_stations(features, terms)["index"], range(20), atol=1e-5)


def handed_over(event):
    return ["A", "AB", "B", "BC", "C"][event // 8]


@given(st.lists(st.floats(-2, 2), min_size=40, max_size=40), st.sampled_from(["A", "B", "C", ""]))
def test_new_sensors_are_tied_to_a_models_own_through_a_chain(sources, known):
    terms = pd.DataFrame({"index": TERMS}).loc[list(known)]
    found = combine_with_ties(recorded(sources, handed_over), terms)["index"]
    np.testing.assert_allclose(found, np.add(sources, 0 if known else TERMS["A"]), atol=1e-9)


@given(st.integers(0, 1000), st.integers(1, 59))
def test_later_events_change_no_earlier_one(seed, count):
    rng = np.random.default_rng(seed)
    later = rng.choice(["A", "B", "AB", "AB", "AB"], 60)
    features = recorded(rng.normal(size=60), lambda event: "AB" if event < 5 else later[event])
    features["index"] += rng.normal(0, 0.1, len(features))
    terms = pd.DataFrame({"index": {"A": 0.3}})
    earlier = combine_with_ties(features.loc[list(map(str, range(count)))], terms)
    pd.testing.assert_frame_equal(earlier, combine_with_ties(features, terms).head(count))
