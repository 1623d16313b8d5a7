import pytest

from volclass.core.errors import InputError
from volclass.survey.forms import ColumnMap, read_wide

QUALTRICS = """\
Status,IPAddress,ResponseId,RecipientEmail,Q1_1,Q1_2,Q2_1,Q2_2,Q1_note,Q2_note,Q8,Q9_1
Response Type,IP Address,Response ID,Recipient Email,A - VT,A - LP,B - VT,"B,
then - LP",Note,Note,Years,Trace
{ids}
IP Address,198.51.100.7,R_a,a@example.org,100,0,25,50,sharp,,5-10 years,8
Survey Preview,,R_b,,1,1,1,1,,,,
IP Address,198.51.100.8,R_c,c@example.org,75,-99,,,-99,,,
IP Address,198.51.100.9,R_d,d@example.org,,,,,,,,
""".format(ids=",".join(['"{""ImportId"":""QID""}"'] * 12))
GOOGLE = """\
Timestamp,Email Address,Class [VT],Class [LP],Why?,Class [VT],Class [LP],Why?
1/2/2025 10:00:00,a@example.org,10,0,sharp,2.5,5,
1/2/2025 10:00:00,c@example.org,7.5,,,,,
"""
LIMESURVEY = (
    '\ufeff"id";"submitdate";"seed";"E1[SQ001]";"E1[SQ002]";"E2[SQ001]";"E2[SQ002]";"C1";"C2"\r\n'
    '"1";"2025-01-02";"77";"1.0000000000";"-1.0000000000";"-0.5000000000";"0.0000000000";"sharp";""'
    '\r\n"2";"";"78";"0.5000000000";"";"";"";"";""\r\n\r\n'
)
QUALTRICS_MAP = {
    "score": "Q{event}_{class}",
    "classes": {"1": "VT", "2": "LP"},
    "scale": [0, 100],
    "comment": "Q{event}_note",
    "years_experience": "Q8",
    "usefulness": {"trace": "Q9_1"},
}
GOOGLE_MAP = {"score": "Class [{class}]", "classes": ["VT", "LP"], "scale": [0, 10]}
LIME_MAP = {"score": "E{event}[{class}]", "classes": {"SQ001": "VT", "SQ002": "LP"}}


def read(tmp_path, text, columns):
    (tmp_path / "export.csv").write_text(text, newline="")
    return read_wide(tmp_path / "export.csv", ColumnMap(events=["a", "b"], **columns))


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        (QUALTRICS, QUALTRICS_MAP),
        ("\n".join(row for row in QUALTRICS.split("\n") if "ImportId" not in row), QUALTRICS_MAP),
        (GOOGLE, GOOGLE_MAP | {"comment": "Why?"}),
        (LIMESURVEY, LIME_MAP | {"comment": "C{event}"}),
    ],
    ids=["qualtrics", "legacy qualtrics", "google forms", "limesurvey"],
)
def test_each_tools_export_gives_the_same_ratings(tmp_path, text, columns):
    ratings = read(tmp_path, text, columns)
    assert ratings[["event", "VT", "LP", "comment", "finished"]].fillna(9).to_numpy().tolist() == [
        ["a", 1, -1, "sharp", 1],
        ["a", 0.5, 9, "", 0],
        ["b", -0.5, 0, "", 1],
    ]
    assert ratings["rater"].factorize()[0].tolist() == [0, 1, 0]
    assert not any(private in ratings.to_csv() for private in ("@", "198.51", "R_a"))


def test_the_background_repeats_on_each_of_a_raters_rows(tmp_path):
    about = read(tmp_path, QUALTRICS, QUALTRICS_MAP).loc[[0, 2]]
    assert (
        about[["years_experience", "usefulness_trace"]].to_numpy().tolist()
        == [["5-10 years", 8]] * 2
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"scale": [-1, 1]}, "row 4: Q1_1 is 100, outside the scale -1 to 1"),
        ({"comment": "Q{event}_notes"}, "no column 'Q1_notes'.*closest are 'Q1_note'"),
        ({"score": "X{event}_{class}"}, "no column for X1_1"),
    ],
)
def test_a_wrong_map_is_named(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, QUALTRICS, QUALTRICS_MAP | change)


def test_a_repeated_heading_must_count_the_events_exactly(tmp_path):
    with pytest.raises(InputError, match="more columns headed"):
        read(tmp_path, GOOGLE.replace("Email Address", "Class [VT]"), GOOGLE_MAP)
