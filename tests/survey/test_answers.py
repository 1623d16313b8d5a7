from pathlib import Path

from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st

from tests.survey.support import app_of, begin, exported
from volclass.survey.answers import Edit, revise, with_revisions
from volclass.survey.database import add_rater, open_store


@given(st.lists(st.tuples(st.sampled_from("ab"), st.integers(1, 5)), min_size=1))
def test_in_any_order_of_arrival_the_first_page_keeps_its_last_change(arrivals):
    """Two pages that never saw each other, with requests that come late and more than once."""
    store = open_store(Path(":memory:"))
    rater = add_rater(store, "code")
    for page, count in arrivals:
        revise(store, rater, ["field"], {"field": Edit(revision=f"{page}.{count}", seen=[""])})
    first = arrivals[0][0]
    last = max(count for page, count in arrivals if page == first)
    assert with_revisions(store, rater, {"field": 0})["field"]["revision"] == f"{first}.{last}"


def test_a_stale_change_is_refused_whole_and_told_what_stands(project):
    client = TestClient(app_of(project))
    item = begin(client)[0]
    client.patch(item, json={"scores": {"LP": 1}})
    change = {"scores": {"LP": None, "VT": 1}, "comment": "late"}
    edit = {"revision": "phone.1", "seen": [""]}
    reply = client.patch(item, json=change | {"edits": {f"{item}/scores": edit}})
    (theirs,) = reply.json().values()
    assert (reply.status_code, theirs["value"]) == (409, {"LP": 1})
    assert exported(project)[["VT", "comment"]].isna().all(axis=None)
    edit["seen"] = [theirs["revision"]]
    assert client.patch(item, json=change | {"edits": {f"{item}/scores": edit}}).status_code == 204
    assert exported(project)[["VT", "comment"]].to_numpy().tolist() == [[1, "late"]]
