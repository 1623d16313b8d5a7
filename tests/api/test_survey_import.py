"""Exports of survey tools, as `volclass survey import` takes them."""

import pandas as pd
import pytest

from volclass.api import survey
from volclass.core.errors import InputError

SCORES = ["5,1", "4,2", "4,2"]


@pytest.fixture
def load(make_project):
    project = make_project()

    def run(lines, event="e1", more="", **options):
        export, columns = project.root / "export.csv", project.root / "map.yaml"
        export.write_bytes("\r\n".join(lines).encode())
        columns.write_text(
            f"events: [{event}]\nclasses: [VT, LP]\nscore: 'Q [{{class}}]'\nscale: [1, 5]\n{more}"
        )
        survey.import_answers(export, columns, project=project.root, **options)
        return pd.read_csv(project.root / f"data/ratings/{options.get('study', 'imported')}.csv")

    return run


def form(heading, stamps):
    return [f"{heading},Q [VT],Q [LP]", *map(",".join, zip(stamps, SCORES, strict=True))]


@pytest.mark.parametrize("separator", [",", ";"])
def test_a_line_break_in_a_heading_shifts_no_column(load, separator):
    rows = [["When", "How sure?\n1 to 5", "Q\n[VT]", "q [lp]", "Why"], ["", "3", "5", "1", "a\nb"]]
    lines = ["A title", *(separator.join(f'"{cell}"' for cell in row) for row in rows)]
    ratings = load(lines, more='role: "How sure?\\n1 to 5"')
    assert ratings[["VT", "LP", "role"]].to_numpy().tolist() == [[1, -1, 3]]


@pytest.mark.parametrize(
    ("heading", "stamps"),
    [
        ("Marca temporal", ["2/1/2026 10:00:07", "2/1/2026 10:05:00", "2/1/2026 11:20:00"]),
        ("ID de réponse", ["1", "2", "3"]),
        ("id", ["1", "2", "3"]),
    ],
)
def test_respondents_of_two_forms_are_different_raters(load, heading, stamps):
    load(form(heading, stamps))
    assert load(form(heading, stamps), event="e2")["rater"].nunique() == 6


def test_another_time_zone_and_language_give_the_same_names(load):
    london = [f"2026/01/02 {clock} PM GMT" for clock in ("10:00:07", "10:31:00", "11:20:41")]
    nepal = [f"03.01.2026 {clock}" for clock in ("03.45.07", "04.16.00", "05.05.41")]
    first = load(form("Timestamp", london))
    pd.testing.assert_frame_equal(load(form("Zeitstempel", nepal)), first)
    pd.testing.assert_frame_equal(load(form("Zeitstempel", nepal), study="afresh"), first)


def test_raters_keep_their_names_when_an_export_names_them_otherwise(load):
    first = load(form("id", ["1", "2", "3"]))
    later = load([*form("ResponseId", ["R_a", "R_b", "R_c"]), "R_d,1,5"])
    assert list(later["rater"][:3]) == list(first["rater"]) and later["rater"].nunique() == 4


def test_another_form_on_the_same_events_overwrites_nothing(load):
    load(["Q [VT],Q [LP]", "5,1"])
    with pytest.raises(InputError, match="answers that this export lacks"):
        load(["Q [VT],Q [LP]", "1,5"])


def test_answers_in_words_become_scores(load):
    lines = ["Q [VT],Q [LP]", "5 - certain,1 (no)", "Likely (4),NO  sé", "seguro,2"]
    with pytest.raises(InputError, match=r"row 4: Q \[VT\] is 'seguro'.*`answers`"):
        load(lines)
    ratings = load(lines, more="answers: {Seguro: 5, No sé: null}")
    assert ratings[["VT", "LP"]].fillna(9).to_numpy().tolist() == [[1, -1], [0.5, 9], [1, -0.5]]


def test_a_dataframe_and_a_dict_give_what_their_files_do(load, tmp_path):
    from_files = load(["id,Q [VT],Q [LP]", "1,5,1", "2,4,"], event="7")
    root = tmp_path / "project"
    columns = {"events": [7], "classes": ["VT", "LP"], "score": "Q [{class}]", "scale": (1, 5)}
    survey.import_answers(pd.read_csv(root / "export.csv"), columns, study="held", project=root)
    pd.testing.assert_frame_equal(pd.read_csv(root / "data/ratings/held.csv"), from_files)
    with pytest.raises(InputError, match="score must hold"):
        survey.import_answers(from_files, columns | {"score": "Q"}, project=root)
    with pytest.raises(InputError, match=r"lost\.yaml is not a file"):
        survey.import_answers(from_files, "lost.yaml", project=root)


def test_a_number_that_leads_any_words_is_the_score(load):
    lines = ["Q [VT],Q [LP]", "1 - no,5 - sí", "5 - certain (>90%),2 no", "4: about 75%,3. A"]
    assert load(lines)[["VT", "LP"]].to_numpy().tolist() == [[-1, 1], [1, -0.5], [0.5, 0]]


@pytest.mark.parametrize(
    "answer", ["Not at all", "Not likely", "None", "1 to 5", "1 or 2", "1 (or 2)", "3 out of 10"]
)
def test_other_words_never_pass_for_a_blank_or_a_score(load, answer):
    with pytest.raises(InputError, match=r"row 3: Q \[LP\] is .*`answers`"):
        load(["Q [VT],Q [LP]", "5,1", f"5,{answer}"])
