import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.seismic.catalogues.observatory import analysed, write
from volclass.api import seismic
from volclass.core.errors import InputError
from volclass.seismic.catalogues.labelled_times import nearest_events

MIDNIGHT = pd.Timestamp("2024-01-01", tz="UTC")


def at(*seconds, **columns):
    return pd.DataFrame({"time": MIDNIGHT + pd.to_timedelta(seconds, "s"), **columns})


def labelled(events, *labels):
    return list(seismic.catalogue(events, (-20, -150), labels=labels)["label"])


@given(st.integers(0, 999), st.floats(-25, 25))
def test_in_a_swarm_each_time_finds_its_own_event_whatever_the_lag(seed, lag_s):
    """The events are 3 s or more apart, and a click is within 1 s."""
    random = np.random.default_rng(seed)
    event_s = random.permutation(np.cumsum(3 + random.exponential(15, 300)))
    chosen = random.choice(300, 100, replace=False)
    found, usual_s = nearest_events(event_s[chosen] + lag_s + random.uniform(-1, 1, 100), event_s)
    assert list(found) == list(chosen) and usual_s == pytest.approx(lag_s, abs=0.5)


def test_a_list_labels_what_it_is_near_and_says_what_it_missed(capsys):
    tags = at(12, 130, 199, 201, 301, 302, tipo=["t", "h", "l", "r", "l", "l"])
    events = at(10, 100, 200, 300, 400, label=["VT", "", "", "", "VT"])
    assert labelled(events, tags) == ["t", "", "", "l", "VT"]
    told = capsys.readouterr().err
    assert "labels 2 of 5 events. 1 of its times are not within 4 s" in told
    assert "1 events got two classes" in told
    assert labelled(events, tags, at(11, clase=["x"]))[0] == "x"
    with pytest.raises(InputError, match="has no classes"):
        labelled(events, at(11))


@pytest.mark.parametrize(
    ("written", "cause"),
    [(lambda s: s - 5 * 3600, "[+]5 h later"), (lambda s: s // 60 * 60, "to the minute only")],
)
def test_a_list_that_could_match_only_by_chance_labels_nothing(written, cause):
    seconds = np.sort(np.random.default_rng(0).choice(86400, 2000, replace=False))
    with pytest.raises(InputError, match=cause):
        labelled(at(*seconds), at(*written(seconds[1000:1100]), label="LP"))


def test_two_classes_at_one_time_are_a_revision_only_under_an_id():
    events, classes = at(10, 100), ["LP", "VT", "VT"]
    assert labelled(events, at(10, 10, 100, label=classes)) == ["", "VT"]
    assert labelled(events, at(10, 10, 100, label=classes, id=["a", "a", "b"])) == ["VT", "VT"]


def test_a_list_of_spans_is_matched_by_their_starts():
    spans = at(11, label="LP", end=MIDNIGHT + pd.Timedelta("100s"))
    assert labelled(at(10, 100), spans.rename(columns={"time": "start"})) == ["LP", ""]


def test_an_unlocated_s_file_is_matched_by_its_pick(tmp_path):
    catalog = analysed(["LP"])
    origin, onset = catalog[0].origins[0], pd.Timestamp(str(catalog[0].picks[0].time))
    origin.time, origin.latitude, origin.longitude = origin.time + 60, None, None
    detections = pd.DataFrame({"time": [onset, onset + pd.Timedelta(seconds=59)]})
    assert labelled(detections, write(catalog, tmp_path / "a.out", "NORDIC")) == ["LP", ""]
