import re
from pathlib import Path

import pandas as pd
import pytest

from volclass.core.errors import InputError
from volclass.core.files import read_json, write_json
from volclass.labels.ratings import read_ratings
from volclass.pipeline.expectations import validate, validate_stations
from volclass.pipeline.records import CheckedRatings
from volclass.pipeline.stages import run_stage
from volclass.seismic.stations import read_stations

TABLE = pd.DataFrame({"depth_km": [1.0, 900.0]}, index=[2, 7])
SHALLOW = {
    "type": "expect_column_values_to_be_between",
    "kwargs": {"column": "depth_km", "max_value": 50},
    "description": "Events are shallow.",
}


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (
            SHALLOW,
            r"events.csv, row 7: depth_km is 900. Events are shallow. \[expect_column_values",
        ),
        (SHALLOW | {"type": "expect_column_values_to_be_betwen"}, "rule 1 has an unknown type"),
        (SHALLOW | {"kwargs": {"column": "depth_km", "max_valu": 50}}, "rule 1 .* wrong argument"),
        (SHALLOW | {"kwargs": {"column": "deep", "max_value": 50}}, "has no column deep"),
    ],
)
def test_a_broken_or_misspelt_rule_stops_the_run(make_project, rule, message):
    project = make_project()
    write_json({"expectations": [rule]}, project.root / "expectations/mine.json")
    with pytest.raises(InputError, match=message):
        validate(project, "mine", TABLE, Path("events.csv"))


def drop_rule(project, suite, column):
    rules = read_json(path := project.root / f"expectations/{suite}.json")["expectations"]
    kept = [rule for rule in rules if column not in str(rule["kwargs"])]
    assert len(kept) < len(rules)
    write_json({"expectations": kept}, path)


def study(make_project, last_row):
    project = make_project(ratings={"s": {"path": "ratings.csv", "rates": "none"}})
    rows = ["event,rater,LP,VT,selection", "e1,a,1,-1,", "e2,a,-1,1,", last_row]
    (project.root / "ratings.csv").write_text("\n".join(rows))
    return project


@pytest.mark.parametrize(
    ("last_row", "column", "lp_scores"),
    [
        ("e3,a,35,0,", "score", [1, -1, 1]),
        ("e1,a,0.5,,", "class", [0.5, -1]),
        ("e3,,0,0,", "rater", [1, -1]),
        ("e3,a,0,0,extra", "selection", [1, -1, 0]),
    ],
)
def test_a_rule_that_is_taken_out_of_the_suite_is_gone(make_project, last_row, column, lp_scores):
    project = study(make_project, last_row)
    with pytest.raises(InputError, match=r"row 4: .* in expectations/ratings\.json"):
        run_stage(project, "ratings", "s")
    with pytest.raises(InputError, match=r"rows? (2 and )?4"):
        read_ratings(project.root / "ratings.csv")
    drop_rule(project, "ratings", column)
    run_stage(project, "ratings", "s")
    table = CheckedRatings.of(project, "s").ratings().table
    assert list(table["LP"]) == lp_scores and table["VT"][0] == -1
    (result,) = read_json(project.root / "data/validation/studies/s/results.json").values()
    assert result["success"] and result["expectations"]


def test_a_failure_opens_as_data_docs_that_fetch_and_run_nothing(make_project, browser):
    project = study(make_project, "e3,a,0,0,<b id=own>bold</b>")
    with pytest.raises(InputError) as failure:
        run_stage(project, "ratings", "s")
    (result,) = read_json(project.root / "data/validation/studies/s/results.json").values()
    assert result["statistics"]["unsuccessful_expectations"] == 1
    page, requests = browser.new_page(), []
    page.route(
        re.compile("^http"), lambda route: (requests.append(route.request.url), route.abort())
    )
    page.goto(str(failure.value).rpartition("Data Docs: ")[2])
    text = page.inner_text("body")
    assert "Failed" in text and "The selection is audit or uncertain" in text
    assert "<b id=own>bold</b>" in text and not page.locator("#own").count() and not requests


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("XX,AAA,1,2,16410,,", r"XX\.AAA: elevation_m is 16410"),
        ("XX,AAA,1,2,1641,2021-01-03,2021-01-01", r"XX\.AAA: epoch_days is -2"),
    ],
)
def test_stations_have_a_suite(make_project, row, message):
    file = (project := make_project()).root / "stations.csv"
    good = "network,station,latitude,longitude,elevation_m,start,end\nXX,BBB,1,2,-2500,,\n"
    file.write_text(good)
    validate_stations(project, read_stations(file), file)
    file.write_text(good + row)
    with pytest.raises(InputError, match=message):
        validate_stations(project, read_stations(file), file)
