"""Writing tables."""

from pathlib import Path

import pandas as pd

from volclass.core.errors import InputError
from volclass.core.files import replacing

_FORMULA = r"^(?![+-]?[\d.]+$)([=+\-@\t\r])"


def check_table_name(path: Path) -> None:
    if path.suffix.lower() not in {".csv", ".parquet"}:
        raise InputError(f"{path}: the output's name must end in .csv or .parquet.")


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write CSV or Parquet, by the suffix, without the index."""
    check_table_name(path)
    with replacing(path) as draft:
        if path.suffix.lower() == ".parquet":
            table.to_parquet(draft, index=False)
        else:
            _defused(table).to_csv(draft, index=False, date_format="%Y-%m-%dT%H:%M:%S.%fZ")


def _defused(table: pd.DataFrame) -> pd.DataFrame:
    """With an apostrophe before any text that a spreadsheet would run as a formula."""
    safe = table.copy()
    for column in table.select_dtypes(["object", "str", "category"]):
        text = table[column].astype("str")
        if text.str.match(r"[=+\-@\t\r]").any():
            safe[column] = text.str.replace(_FORMULA, r"'\1", regex=True)
    return safe.set_axis(
        table.columns.astype(str).str.replace(_FORMULA, r"'\1", regex=True), axis=1
    )
