import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from volclass.seismic.station_terms import combine_stations, estimate_station_terms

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
