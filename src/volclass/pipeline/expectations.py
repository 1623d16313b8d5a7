"""Great Expectations at the door: a table that breaks a rule stops the run."""

import json
import logging
from collections.abc import Iterator, Mapping
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from volclass.core.errors import InputError
from volclass.core.files import read_json, write_text
from volclass.pipeline.folder import Project
from volclass.pipeline.validation import KEPT_IN

_ROWS_SHOWN = 10
# The pages would load scripts and styles from other sites, which a laptop may not reach.
_OFFLINE = """<head>
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body {font: 15px/1.4 system-ui, sans-serif; margin: 1em auto; max-width: 70em}
table {border-collapse: collapse; margin: .5em 0}
td, th {border: 1px solid #ccc; padding: .3em .6em; text-align: left; vertical-align: top}
nav, img, footer, .modal, .collapse, [data-toggle=collapse], .col-lg-2 {display: none !important}
td .fa-check-circle::before {content: "Passed"; font-style: normal}
td .fa-times::before {content: "Failed"; font-style: normal; font-weight: bold; color: #b00020}
</style>"""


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
    given = dict(parameters or {})
    run = partial(_run, _load_rules(project.root, suite_path, given), suite_name, given)
    outcome = run(_context(), table)
    problems = list(_problems(outcome, table, source, suite_path))
    if record := KEPT_IN.get():
        name = source.relative_to(project.root) if source.is_relative_to(project.root) else source
        record.save(results=record.results | {f"{suite_name}: {name}": outcome.describe_dict()})
        if problems:
            # The pages take a cell for markup.
            run(context := _context(), table.replace("<", "&lt;", regex=True))
            problems.append(f"Data Docs: {_write_data_docs(context, record.data_docs).as_uri()}")
    if problems:
        raise InputError("\n".join(dict.fromkeys(problems)))


def validate_stations(project: Project, epochs: pd.DataFrame, source: Path) -> None:
    """Check what `read_stations` gave. A row is known by its codes, as StationXML has no rows."""
    codes = epochs["network"].str.cat(epochs[["station", "location", "channel"]], sep=".")
    days = (epochs["end"] - epochs["start"]).dt.total_seconds() / 86400
    table = epochs.assign(epoch_days=days).set_axis(codes.str.strip("."))
    validate(project, "stations", table, source)


def _context() -> Any:
    # It takes seconds to load, and a project of waveforms alone has no table to check.
    import great_expectations as gx
    from great_expectations.data_context.types.base import ProgressBarsConfig

    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    return context


def _run(
    rules: list[dict[str, Any]],
    name: str,
    parameters: dict[str, Any],
    context: Any,
    table: pd.DataFrame,
) -> Any:
    import great_expectations as gx

    asset = context.data_sources.add_pandas("inputs").add_dataframe_asset(name)
    suite = context.suites.add(gx.ExpectationSuite(name=name, expectations=deepcopy(rules)))
    batches = asset.add_batch_definition_whole_dataframe("all")
    definition = gx.ValidationDefinition(name=name, data=batches, suite=suite)
    return context.validation_definitions.add(definition).run(
        batch_parameters={"dataframe": table.reset_index(drop=True)},
        expectation_parameters=parameters,
    )


def _problems(outcome: Any, table: pd.DataFrame, source: Path, suite_path: Path) -> Iterator[str]:
    for result in outcome.results:
        if result.success or (rule := result.expectation_config) is None:
            continue
        broken = f"{rule.description or ''} [{rule.type} in {suite_path.as_posix()}]".lstrip()
        columns = rule.kwargs.get("column_list") or [rule.kwargs.get("column")]
        if absent := [column for column in columns if column and column not in table]:
            yield f"{source} has no column {absent[0]}. {broken}"
            continue
        positions = result.result.get("partial_unexpected_index_list") or []
        for position in positions[:_ROWS_SHOWN]:
            place = table.index[position]
            where = place if isinstance(place, str) else f"row {place}"
            values = ", ".join(_describe(table.iloc[position], name) for name in columns if name)
            yield f"{source}, {where}: {values}. {broken}"
        if (more := result.result.get("unexpected_count", 0) - _ROWS_SHOWN) > 0:
            yield f"{more} more rows break that rule."
        if not positions:
            yield f"{source}: found {result.result.get('observed_value')}. {broken}"


def _write_data_docs(context: Any, folder: Path) -> Path:
    """Give the page of the validation's result."""
    site = {
        "class_name": "SiteBuilder",
        "show_how_to_buttons": False,
        "store_backend": {
            "class_name": "TupleFilesystemStoreBackend",
            "base_directory": str(folder),
        },
        "site_index_builder": {"class_name": "DefaultSiteIndexBuilder"},
    }
    context.add_data_docs_site("failure", site)
    context.build_data_docs(["failure"])
    for page in folder.rglob("*.html"):
        write_text(page.read_text(encoding="utf-8").replace("<head>", _OFFLINE, 1), page)
    return max((folder / "validations").rglob("*.html"))


def _describe(row: pd.Series, column: str) -> str:
    value = row[column]
    # In a long table of scores, the user knows the column by its class.
    name = row["class"] if column == "score" and "class" in row else column
    if pd.isna(value) or value == "":
        return f"{name} is empty"
    return f"{name} is {value:g}" if isinstance(value, float) else f"{name} is {value}"


def _load_rules(root: Path, path: Path, parameters: Mapping[str, Any]) -> list[dict[str, Any]]:
    import great_expectations as gx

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
        for name, value in parameters.items() if rule.get("description") else ():
            rule["description"] = rule["description"].replace(f"{{{name}}}", str(value))
    return list(rules)
