"""Writing tables."""

from pathlib import Path

import pandas as pd

from volclass.core.errors import InputError
from volclass.core.files import replacing

_FORMULA = r"^(?![+-]?[\d.]+$)([=+\-@\t\r])"
_SIGNED_PHI = r"(?i)^([+-][\d.]+) ?(?:phi|φ)[ _]?([+-]?[\d.]+) ?(?:phi|φ)"
FRACTION_COLUMNS = ("size_fraction", "sample")
"""A sample takes its name from a folder or scan, which is often named after the fraction."""
_PATH_COLUMNS = ("image", "file", "scan")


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


def unsigned_fractions(names: pd.Series) -> pd.Series:
    """Size fractions, spelt so that they begin with no sign, which a spreadsheet would calculate.

    >>> unsigned_fractions(pd.Series(["-1phi0phi", "-2φ-1φ", "-250+125um", "0phi1phi"])).tolist()
    ['phi-1phi0', 'phi-2phi-1', '(-250+125um)', '0phi1phi']
    """
    names = names.str.replace(_SIGNED_PHI, r"phi\1phi\2", regex=True)
    return names.str.replace(r"^([+-]\d.*[^\d.].*)$", r"(\1)", regex=True)


def _defused(table: pd.DataFrame) -> pd.DataFrame:
    """With no text that a spreadsheet would run as a formula. An apostrophe is the last resort."""
    safe = table.copy()
    for column in table.select_dtypes(["object", "str", "category"]):
        text = table[column].astype("str")
        if text.str.match(r"[=+\-@\t\r]").any():
            if column in FRACTION_COLUMNS:
                text = unsigned_fractions(text)
            elif column in _PATH_COLUMNS:
                text = text.str.replace(r"^([=+\-@])", r"./\1", regex=True)
            safe[column] = text.str.replace(_FORMULA, r"'\1", regex=True)
    return safe.set_axis(
        table.columns.astype(str).str.replace(_FORMULA, r"'\1", regex=True), axis=1
    )
