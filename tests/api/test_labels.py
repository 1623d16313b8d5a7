"""A path, several, or a DataFrame all give the same numbers."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from tests.labels.support import noisy_scores, study
from volclass.api import labels
from volclass.core.errors import InputError

WIDE = study(noisy_scores(0, missing=0.1), noisy_scores(1, raters=3)).table
LONG = WIDE.melt(["batch", "event", "rater"], ["VT", "LP", "OT"], "class", "score")
VOTES = pd.DataFrame(
    {
        "event": list("111222333444"),
        "rater": list("abc" * 4),
        "label": ["VT", "VT", None, "VT", "OT", "VT", "LP", "LP", "OT", "LP", "HYB", "LP"],
    }
)
layouts = pytest.mark.parametrize("table", [WIDE, LONG, VOTES], ids=["wide", "long", "votes"])
functions = pytest.mark.parametrize("function", [labels.agreement, labels.soft])


@layouts
@functions
def test_a_data_frame_gives_the_numbers_of_its_file(function, table, tmp_path):
    table.to_csv(path := tmp_path / "ratings.csv", index=False)
    expected, untouched = function(path), table.copy()
    for same in str(path), [path], table, table.set_index(["event", "rater"]), pd.read_csv(path):
        assert_frame_equal(function(same), expected)
    assert_frame_equal(table, untouched)


@layouts
@functions
def test_parts_give_the_numbers_of_the_whole(function, table, tmp_path):
    first, second, third = (table.iloc[rows] for rows in np.array_split(range(len(table)), 3))
    first.to_csv(tmp_path / "first.csv", index=False, sep=";", decimal=",")
    second.to_parquet(tmp_path / "second.parquet")
    parts = iter([tmp_path / "first.csv", str(tmp_path / "second.parquet"), third])
    assert_frame_equal(function(parts), function(table))


def test_a_class_keeps_its_first_spelling():
    tables = [
        VOTES[:1].assign(label="Free crystal"),
        VOTES[1:3].assign(label=["free_crystal", "x"]),
    ]
    assert list(labels.soft(tables)) == ["batch", "event", "Free crystal", "x"]


@pytest.mark.parametrize("excluded", ["10", ["10"], [10]])
def test_one_rater_can_be_excluded_by_name_or_number(excluded):
    expected = labels.soft(WIDE[WIDE["rater"] != "10"])
    assert_frame_equal(labels.soft(WIDE, exclude_raters=excluded), expected)


def test_an_answer_in_two_files_names_both(tmp_path):
    VOTES[:2].to_csv(tmp_path / "one.csv")
    VOTES[1:].assign(label="LP").to_csv(tmp_path / "two.csv")
    with pytest.raises(InputError, match=r"one.csv and .*two.csv: rater b rated event 1 more"):
        labels.soft(sorted(tmp_path.iterdir()))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([], "one or more tables"),
        ([WIDE, VOTES], "all of votes or all of scores"),
        (WIDE.assign(LP=35), "The DataFrame, row 2: LP is 35"),
        ([WIDE[:0], WIDE[:0]], "no scores"),
    ],
)
def test_bad_tables_are_refused_with_the_cause(given, message):
    with pytest.raises(InputError, match=message):
        labels.soft(given)
