"""Great Expectations at the door: a table that breaks a rule stops the run."""

import json
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import great_expectations as gx
import pandas as pd
from great_expectations.data_context.types.base import ProgressBarsConfig

from volclass.core.errors import InputError
from volclass.core.files import read_json
from volclass.pipeline.folder import Project

_ROWS_SHOWN = 10


def validate(
    project: Project,
    suite_name: str,
    table: pd.DataFrame,
    source: Path,
    parameters: Mapping[str, Any] | None = None,
) -> None:
    """Check `table` against `expectations/<suite_name>.json`.

    The index of `table` is the row in `source` or, for items that no row lists, a file's name.
    A rule's `description` may name any of the `parameters` as {name}.
    """
    suite_path = Path("expectations", f"{suite_name}.json")
    suite = _load_suite(project.root, suite_path)
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("inputs").add_dataframe_asset(suite_name)
    batch = asset.add_batch_definition_whole_dataframe("all").get_batch(
        {"dataframe": table.reset_index(drop=True)}
    )
    outcome = batch.validate(suite, expectation_parameters=dict(parameters or {}))
    problems = []
    for result in outcome.results:
        if result.success or (rule := result.expectation_config) is None:
            continue
        description = rule.description or ""
        for name, value in (parameters or {}).items():
            description = description.replace(f"{{{name}}}", str(value))
        broken = f"{description} [{rule.type} in {suite_path.as_posix()}]".lstrip()
        columns = rule.kwargs.get("column_list") or [rule.kwargs.get("column")]
        if absent := [column for column in columns if column and column not in table]:
            problems.append(f"{source} has no column {absent[0]}. {broken}")
            continue
        positions = result.result.get("partial_unexpected_index_list") or []
        for position in positions[:_ROWS_SHOWN]:
            place = table.index[position]
            where = place if isinstance(place, str) else f"row {place}"
            values = ", ".join(_describe(table.iloc[position], name) for name in columns if name)
            problems.append(f"{source}, {where}: {values}. {broken}")
        if (more := result.result.get("unexpected_count", 0) - _ROWS_SHOWN) > 0:
            problems.append(f"{more} more rows break that rule.")
        if not positions:
            problems.append(f"{source}: found {result.result.get('observed_value')}. {broken}")
    if problems:
        raise InputError("\n".join(dict.fromkeys(problems)))


def _describe(row: pd.Series, column: str) -> str:
    value = row[column]
    # In a long table of scores, the user knows the column by its class.
    name = row["class"] if column == "score" and "class" in row else column
    if pd.isna(value) or value == "":
        return f"{name} is empty"
    return f"{name} is {value:g}" if isinstance(value, float) else f"{name} is {value}"


def _load_suite(root: Path, path: Path) -> gx.ExpectationSuite:
    try:
        rules = read_json(root / path)["expectations"]
    except (json.JSONDecodeError, KeyError, TypeError) as error:
        raise InputError(f"{path} is not an expectation suite: {error}") from None
    # The suite's constructor logs and drops a rule that it cannot build; a typo must not pass.
    logging.getLogger("great_expectations").setLevel(logging.CRITICAL)
    for number, rule in enumerate(rules, start=1):
        try:
            built = gx.ExpectationSuite(name="rule", expectations=[dict(rule)]).expectations
        except (TypeError, ValueError):
            built = []
        if not built:
            raise InputError(f"{path}: rule {number} has an unknown type or a wrong argument.")
    return gx.ExpectationSuite(name=path.stem, expectations=rules)
