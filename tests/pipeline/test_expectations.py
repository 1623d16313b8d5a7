from pathlib import Path

import pandas as pd
import pytest

from volclass.core.errors import InputError
from volclass.core.files import write_json
from volclass.pipeline.expectations import validate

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
