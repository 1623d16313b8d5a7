import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from volclass.seismic.detection.matching import match_detections

ZERO = pd.Timestamp(0, tz="UTC")


def catalogue(times_s, distance_km=np.nan, depth_km=np.nan, p_picks=""):
    times = ZERO + pd.to_timedelta(np.array(times_s, float), "s")
    facts = {"distance_km": distance_km, "depth_km": depth_km, "p_picks": p_picks}
    return pd.DataFrame({"time": times, **facts}).astype({"p_picks": str})


def test_a_deep_event_matches_the_onset_that_its_travel_time_gives():
    # 20 km below the summit is 4 s at 5 km/s.
    assert match_detections(catalogue([100], 0, 18), np.array([99.5, 104.2])).tolist() == [1]
    assert match_detections(catalogue([100]), np.array([99.5, 104.2])).tolist() == [0]
    assert match_detections(catalogue([100]), np.array([104.2])).tolist() == [-1]


def test_a_pick_outweighs_the_time_of_a_triggered_file():
    listed = catalogue([100], p_picks="B=1970-01-01T00:02:01+00:00;A=1970-01-01T00:02:00+00:00")
    assert match_detections(listed, np.array([101.0, 119.8])).tolist() == [1]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(*[st.lists(st.floats(0, 100), max_size=12)] * 2)
def test_no_detection_is_given_to_two_events_or_to_a_distant_one(listed_s, detected_s):
    detected_s = np.sort(detected_s)
    matches = match_detections(catalogue(listed_s), detected_s)
    made = matches >= 0
    assert len(set(matches[made])) == made.sum()
    assert (np.abs(detected_s[matches[made]] - np.array(listed_s)[made]) <= 3.001).all()
    free_s = np.delete(detected_s, matches[made])
    assert (np.abs(free_s[:, None] - np.array(listed_s)[~made]) >= 2.999).all()
