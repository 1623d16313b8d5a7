from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from volclass.core.errors import InputError
from volclass.labels.ratings import Ratings, cautions, rated_events, read_ratings, read_study
from volclass.labels.variance import panels


@pytest.fixture
def saved(tmp_path):
    def save(text):
        path = tmp_path / "ratings.csv"
        path.write_text(text, encoding="utf-8")
        return path

    return save


def test_scores_are_mapped_and_ids_stay_text(saved):
    ratings = read_ratings(saved("Event,Rater,free crystal,NA\n007,1,0,75\n7,1,100,\n"), (0, 100))
    assert ratings.classes == ["free crystal", "NA"]
    assert ratings.table[["batch", "event"]].to_numpy().tolist() == [["all", "007"], ["all", "7"]]
    np.testing.assert_array_equal(ratings.table[ratings.classes], [[-1, 0.5], [1, np.nan]])


def test_reserved_columns_are_not_classes(saved):
    header = "batch,event,rater,VT,LP,Selection,Comments,Years experience,Usefulness trace"
    ratings = read_ratings(saved(f"{header}\nb,e,r,1,-1,Uncertain,=odd,12,9\nb,f,r,1,-1,,,12,9\n"))
    assert ratings.classes == ["VT", "LP"]
    assert list(ratings.table["selection"]) == ["uncertain", "audit"]
    assert list(ratings.table.loc[0, ["comment", "usefulness_trace"]]) == ["=odd", 9]


def test_a_raters_confidence_or_a_total_is_no_class(saved):
    wide = read_ratings(saved("event,rater,grain,dust,Confidence,Total\ne,r,1,0,80,1"))
    votes = read_ratings(saved("grain,rater,label,confidence\ne,r,1,5\nf,r,2,3"))
    assert (wide.classes, votes.classes) == (["grain", "dust"], ["1", "2"])


def test_a_rater_is_one_person_in_either_case_unless_both_rated_an_event(saved):
    rows = "e,r1,VT\nf,r1,VT\ng,R1,LP\ne,ab,VT\ne,AB,LP"
    raters = read_ratings(saved(f"event,rater,label\n{rows}")).table["rater"]
    assert raters.value_counts().to_dict() == {"r1": 3, "ab": 1, "AB": 1}
    parts = [pd.DataFrame({"event": [e], "rater": r, "label": "VT"}) for e, r in ["ea", "fA"]]
    assert read_study(parts, (-1, 1)).without(["A"]).table.empty


def test_a_column_that_is_added_later_is_no_class_even_once_saved(saved, tmp_path):
    ratings = read_ratings(saved("event,rater,VT,LP\n1,a,0,1\n"), (0, 1))
    replace(ratings, table=ratings.table.assign(depth_km=3)).save(tmp_path / "ratings.parquet")
    loaded = Ratings.load(tmp_path / "ratings.parquet")
    assert (loaded.classes, loaded.form) == (["VT", "LP"], "one_sided")
    assert loaded.scores.tolist() == [[-1], [1]]


def test_ratings_that_were_stored_without_their_classes_load(saved, tmp_path):
    table = read_ratings(saved("event,rater,comment,usefulness_trace,VT,LP\n1,a,x,7,0,1\n")).table
    table.to_parquet(tmp_path / "ratings.parquet")
    assert Ratings.load(tmp_path / "ratings.parquet").classes == ["VT", "LP"]


def test_the_long_layout_reads_as_the_wide_one(saved):
    wide = read_ratings(saved("event;rater;VT;LP\n1;a;0,5;-1\n2;a;;0,25\n"))
    long = read_ratings(saved("event,rater,class,score\n1,a,VT,.5\n2,a,LP,.25\n1,a,lp,-1\n"))
    assert long.table.equals(wide.table)


def test_a_score_off_the_scale_names_its_row_and_the_cure(saved):
    with pytest.raises(InputError) as error:
        read_ratings(saved("event,rater,VT,LP\n1,a,0,1\n2,a,0,35\n3,a,80,0\n"))
    assert str(error.value).endswith(
        "ratings.csv, row 3: LP is 35, outside the scale -1 to 1.\n"
        "If the sliders ran from 0 to 100, pass --scale 0,100."
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("event,rater,VT\n1,a,0\n2,a,0\n1,a,1\n", "rows 2 and 4: rater a rated event 1 more"),
        ("event,rater,class,score\n1,a,VT,0\n1,a,VT,1\n", "rows 2 and 3: rater a"),
        ("event,rater,VT\n1,,0\n", "row 2: rater is empty"),
        ("batch,event,rater,VT\nb,1,a,0\n,2,a,0\n", "row 3: batch is empty"),
        ("event,rater,VT,when\n1,a,0,Monday\n", "row 2: when is 'Monday'.*\nEvery column is a"),
        ("event,rater,VT,LP\n1,a,0,1\n2,a,no,1\n", "row 3: VT is 'no'"),
        ("event,rater,class,score\n1,a,VT,not likely\n", "row 2: score is 'not likely'"),
        ("event,rater,VT,selection\n1,a,0,random\n", "row 2: selection is 'random'"),
        ("event,rater,class,score\n1,a,event,0\n", "row 2: class is 'event'"),
        ("event,rater,comment\n1,a,hello\n", "one column per class"),
        ("event,VT\n1,0\n", "no column for rater"),
    ],
)
def test_bad_files_are_refused_with_the_cause(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_ratings(saved(text))


@pytest.mark.parametrize("scale", [(1, -1), (0, 0), (0, np.inf), (np.nan, 1)])
def test_a_scale_must_rise(saved, scale):
    with pytest.raises(InputError, match="from a low number to a high one"):
        read_ratings(saved("event,rater,VT\n1,a,0\n"), scale)


def test_ids_may_start_again_in_each_batch(saved):
    ratings = read_ratings(saved("batch,event,rater,VT\nb2,1,1,0.5\nb1,1,1,-0.5\n"))
    assert [(p.batch, p.scores.item()) for p in panels(ratings)] == [("b2", 0.5), ("b1", -0.5)]


def test_rated_events_needs_no_scale_and_skips_unscored_rows(saved):
    assert rated_events(saved("event,rater,A,B\nz,a,,70\ny,a,,\n01,a,5,5\nz,b,1,1\n")) == [
        "z",
        "01",
    ]


def test_only_a_known_rater_can_be_excluded(saved):
    ratings = read_ratings(saved("event,rater,VT\n1,a,0\n1,b,1\n"))
    assert list(ratings.without(["a"]).table["rater"]) == ["b"]
    with pytest.raises(InputError, match="Cannot exclude c"):
        ratings.without(["c"])


def test_a_batch_past_the_limit_is_refused(saved):
    rows = "".join(f"1,r{rater},0\n" for rater in range(501))
    with pytest.raises(InputError, match="501 raters"):
        list(panels(read_ratings(saved(f"event,rater,VT\n{rows}"))))


@pytest.mark.parametrize(
    ("rows", "caution"),
    [
        ("1,a,0,1\n1,b,0.2,0.9\n", "one half of the scale"),
        ("1,a,-1,\n1,b,1,\n", "Nobody rated LP"),
        ("1,a,1,\n1,b,,-1\n", "50% of the scores are empty"),
        ("1,a,1,-1\n", "1 of 1 items have one rater"),
    ],
)
def test_cautions(saved, rows, caution):
    (note,) = cautions(read_ratings(saved(f"event,rater,VT,LP\n{rows}")))
    assert caution in note
