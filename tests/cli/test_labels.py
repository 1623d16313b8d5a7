import subprocess
import sys

import pandas as pd
import pytest

from volclass.api import labels
from volclass.core.errors import InputError

RATINGS = "event,rater,glass,rock\n01,a,90,0\n01,b,80,10\n02,a,10,70\n02,b,0,100\n03,a,50,50\n"


@pytest.fixture
def ratings(tmp_path):
    (tmp_path / "ratings.csv").write_text(RATINGS)
    return tmp_path / "ratings.csv"


def volclass(*arguments):
    command = [sys.executable, "-m", "volclass", "labels", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def test_agreement_has_its_fixed_columns(ratings):
    output = ratings.with_name("icc.csv")
    assert volclass("agreement", ratings, "--scale", "0,100", "-o", output).returncode == 0
    assert list(pd.read_csv(output)) == [
        *("batch", "class", "events", "raters", "icc_single", "icc_average"),
        *("icc_single_low", "icc_single_high", "icc_average_low", "icc_average_high"),
    ]


def test_soft_writes_what_the_function_returns(ratings):
    output = ratings.with_name("labels.parquet")
    options = "--scale", "0,100", "--temperature", "1", "--exclude-rater", "b"
    assert "3 of 3 items have one rater" in volclass("soft", ratings, *options, "-o", output).stderr
    written = pd.read_parquet(output)
    assert written.equals(labels.soft(ratings, (0, 100), temperature=1, exclude_raters=["b"]))
    assert list(written) == ["batch", "event", "glass", "rock"]
    # One rater's 10 and 70, to the power 2 × 0.3 / 1: 1 / (1 + 7 ** 0.6).
    assert written.set_index("event")["glass"]["02"] == pytest.approx(0.23730, abs=1e-5)


def test_the_removed_method_names_its_cure(ratings):
    options = "--scale", "0,100", "--method", "centred", "-o", ratings.with_name("labels.csv")
    done = volclass("soft", ratings, *options)
    assert done.returncode == 1 and "Leave the method out to get weighted" in done.stderr


def test_votes_print_their_alpha(ratings):
    ratings.write_text("event,rater,label\n1,a,x\n1,b,x\n2,a,x\n2,b,y\n3,a,y\n3,b,y\n")
    done = volclass("agreement", ratings, "-o", ratings.with_name("icc.csv"))
    # Two of six ordered pairs differ, where chance gives 18 of 30.
    assert "alpha over all classes: 0.44" in done.stdout


def test_several_files_are_one_study(ratings):
    header, *rows = RATINGS.splitlines(keepends=True)
    files = [ratings.with_name(f"{rater}.csv") for rater in "ab"]
    for file in files:
        file.write_text("".join([header, *(row for row in rows if f",{file.stem}," in row)]))
    output = ratings.with_name("labels.parquet")
    assert volclass("soft", *files, "--scale", "0,100", "-o", output).returncode == 0
    pd.testing.assert_frame_equal(pd.read_parquet(output), labels.soft(ratings, (0, 100)))


def test_the_ratings_are_never_overwritten(ratings):
    done = volclass("soft", ratings, "--scale", "0,100", "-o", ratings)
    assert done.returncode == 1 and done.stderr.startswith("Error: ")
    assert ratings.read_text() == RATINGS


@pytest.mark.parametrize(
    ("text", "message"),
    [("event,rater,A,B\n", "no scores"), ("event,rater,A\n1,a,0\n", "needs two or more")],
)
def test_a_file_that_can_give_no_label_is_refused(ratings, text, message):
    ratings.write_text(text)
    with pytest.raises(InputError, match=message):
        labels.soft(ratings)
