"""Numbers and times as people spell them. What is ambiguous is an error, never a guess."""

import numpy as np
import pandas as pd

_EMPTY = ["", "-", "--", "na", "n/a", "#n/a", "nan", "nat", "null", "none"]
_GROUPED = r"[+-]?[1-9]\d{0,2}(?:,\d{3})+"
_NUMERIC_DATE = r"^(\d{1,2})([/.-])(\d{1,2})[/.-](\d{4}|\d{2})\b,?"
_RESPELLINGS = [
    (r"(:\d\d),(\d)", r"\1.\2"),
    (r"^(\d{8})(\d{6}(?:\.\d+)?)$", r"\1T\2"),
    # The parser reads UTC-8 as POSIX does, as eight hours ahead.
    (r"(?i)\s*\(?(?:UTC|UT|GMT) ?([+-]\d[\d:]*)\)?$", r" \1"),
]
# Locating programs round 59.996 s up, and do not carry the minute.
_SIXTY = r"(?<=:\d\d):60"


class CellError(ValueError):
    """A cell that cannot be read; the message follows the column's name."""

    def __init__(self, cells: pd.Series, bad: pd.Series, problem: str) -> None:
        self.row = int(bad.idxmax())
        super().__init__(f"is {cells[self.row][:60]!r}, {problem}")


def is_empty(cells: pd.Series) -> pd.Series:
    """Where a cell is blank or says that there is no value."""
    return cells.str.lower().isin(_EMPTY)


def parse_numbers(cells: pd.Series, decimal_comma: bool = False) -> pd.Series:
    """Floats, NaN where empty. With `decimal_comma`, 1,234 is known to be a little over 1.

    >>> parse_numbers(pd.Series(["0,5", "-1", ""])).tolist()
    [0.5, -1.0, nan]
    """
    empty = is_empty(cells)
    text = cells.mask(empty).str.replace("\N{MINUS SIGN}", "-")
    commas = text.str.contains(",", regex=False)
    if commas.any():
        text = text.mask(text.str.fullmatch(_GROUPED + r"\.\d+"), text.str.replace(",", ""))
        commas = text.str.contains(",", regex=False)
        if commas.any() and not decimal_comma and text[commas].str.fullmatch(_GROUPED).all():
            raise CellError(cells, commas, "where the comma may mark decimals or thousands.")
        text = text.str.replace(",", ".")
    readable = text.str.fullmatch(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
    numbers = text.where(readable).astype("float64[pyarrow]").astype(float)
    if (bad := ~empty & ~np.isfinite(numbers)).any():
        raise CellError(cells, bad, "which is not a number.")
    return numbers


def parse_times(cells: pd.Series) -> pd.Series:
    """UTC times, NaT where empty. A time without a zone is taken as UTC.

    >>> str(parse_times(pd.Series(["20/03/2009 00:02:44"]))[0])
    '2009-03-20 00:02:44+00:00'
    """
    text = cells.mask(is_empty(cells))
    if (bare := text.str.fullmatch(r"\d{1,7}(?:[.,]\d+)?|\d{1,2}:\d\d.*")).any():
        raise CellError(cells, bare, "which has no date. Write it like 2024-03-20 14:05:09.")
    times = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce").dt.as_unit("us")
    if (other := text.notna() & times.isna()).any():
        spelled = _year_first(text[other])
        for pattern, plain in _RESPELLINGS:
            spelled = spelled.str.replace(pattern, plain, regex=True)
        leap = pd.to_timedelta(spelled.str.contains(_SIXTY).astype(int), unit="s")
        spelled = spelled.str.replace(_SIXTY, ":59", regex=True)
        dated = spelled.where(spelled.str.contains(r"\d{4}|\d[ -][A-Za-z]{3,}[ -]\d\d"))
        parsed = pd.to_datetime(dated, format="mixed", utc=True, errors="coerce")
        times[other] = (parsed + leap).dt.as_unit("us")
    if (bad := text.notna() & times.isna()).any():
        raise CellError(cells, bad, "which is not a time. Write it like 2024-03-20 14:05:09.")
    return times


def _year_first(text: pd.Series) -> pd.Series:
    """Rewrite 20/03/2009 or 3/20/09 as 2009-03-20, in the order that the column proves."""
    parts = text.str.extract(_NUMERIC_DATE).dropna()
    if parts.empty:
        return text
    first, second, year = (parts[part].astype(int) for part in (0, 2, 3))
    day_first = (first > 12).any() or (parts[1] == ".").all()
    month_first = (second > 12).any()
    if day_first == month_first and (first != second).any():
        raise CellError(
            text,
            second > 12 if month_first else first != second,
            "and the column does not show whether day or month comes first. "
            "Write dates like 2024-03-20.",
        )
    day, month = (first, second) if day_first else (second, first)
    year = year.mask(year < 69, year + 2000).mask(year.between(69, 99), year + 1900)
    dates = year.astype(str) + "-" + month.astype(str) + "-" + day.astype(str)
    # A thirteenth month must fail, where the parser would swap it with the day.
    rewritten = dates + text[parts.index].str.replace(_NUMERIC_DATE, "", regex=True)
    return text.mask(text.index.isin(parts.index), rewritten.where(month <= 12, ""))
