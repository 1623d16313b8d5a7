"""No command's output takes the place of what a person made."""

import os

import pytest
from typer.testing import CliRunner

from volclass.cli.app import app
from volclass.core.errors import InputError
from volclass.core.files import folder_hashes

RATINGS = "batch,event,rater,VT,LP\nb,1,x,1,-1\nb,2,x,-1,1\nb,1,y,1,-1\nb,2,y,-1,0\n"


def volclass(command):
    return CliRunner().invoke(app, command.split(), catch_exceptions=False)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "items/VT/a.dat": "",
        "items/labels.csv": "file;sample\na.dat;s1\n",
        "bare/a.dat": "",
        "corrected/labels.csv": "image,label,unfamiliar\na.png,lithic,False\n",
        "check/checks.csv": "Checked on Monday\npicture;Label\n001.png;lithic\n",
        "ratings.csv": RATINGS,
        "others.csv": RATINGS,
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    os.link(tmp_path / "ratings.csv", tmp_path / "link.csv")
    return tmp_path


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("seismic classify items -o items/labels.csv", "also an input"),
        ("seismic features items -o items/VT/../labels.csv", "also an input"),
        ("seismic classify items/VT -o items/labels.csv", "holds labels"),
        ("seismic classify bare -o bare/Labels.csv", "also an input"),
        ("ash classify items/VT/a.dat bare/a.dat -o labels.csv", "also an input"),
        ("ash classify items -o corrected/labels.csv", "holds labels"),
        ("ash features items -o check/checks.csv", "holds labels"),
        ("ash componentry items -o others.csv", "holds ratings"),
        ("ash classify items -o x.csv --shares ./X.csv", "two outputs"),
        ("labels soft ratings.csv -o link.csv", "also an input"),
        ("labels agreement ratings.csv -o others.csv", "holds ratings"),
        ("seismic catalogue link.csv --centre 0,0 -o ratings.csv", "also an input"),
        ("labels soft ratings.csv -o items", "is a folder"),
    ],
)
def test_an_output_that_would_destroy_something_is_refused(folder, command, cause):
    before = folder_hashes(folder)
    with pytest.raises(InputError, match=cause):
        volclass(command)
    assert folder_hashes(folder) == before


def test_an_earlier_result_is_replaced_and_one_that_was_corrected_is_kept(folder):
    for method in ("paper", "weighted"):
        volclass(f"labels soft ratings.csv --method {method} -o labels.csv")
    assert not list(folder.glob("*.old"))
    result = (folder / "labels.csv").read_text()
    (folder / "labels.csv").write_text(noted := result.replace("b,1,", "b,one,"))
    assert "labels.csv.1.old" in volclass("labels soft ratings.csv -o labels.csv").output
    assert (folder / "labels.csv").read_text() == result
    assert (folder / "labels.csv.1.old").read_text() == noted


def test_an_option_given_twice_is_not_half_ignored(folder):
    refused = volclass("labels soft ratings.csv -o a.csv -o b.csv")
    assert refused.exit_code == 2 and "--output is given 2 times" in refused.output
