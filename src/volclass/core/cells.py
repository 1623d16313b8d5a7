"""Numbers and times as people spell them. What is ambiguous is an error, never a guess."""

import re
from datetime import UTC, tzinfo

import numpy as np
import pandas as pd

from volclass.core.clocks import AMBIGUOUS_ZONES, CLOCK, plain, respelled

_EMPTY = ["", "-", "--", "na", "n/a", "#n/a", "nan", "nat", "null", "none"]
_GROUPED = r"[+-]?[1-9]\d{0,2}(?:,\d{3})+"
_NUMERIC_DATE = r"^(\d{1,2})([/.-])(\d{1,2})[/.-](\d{4}|\d{2}),?($|[ T].*)"
_WHOLE_DATE = (
    r"^\d{4}[/.-](?:0?[1-9]|1[0-2])[/.-]\d|^\d{8}|\d[ /.-]*[A-Z][a-z]{2}[ /.,-]*\d{2,4}(?:$|[^\d:])"
    r"|[A-Z][a-z]{2}[ /-]\d\d?(?:[a-z]{2})?[ ,/-].*\d{4}"
)
_UNKNOWN = re.compile(
    r"[-–—?*./_ ]+|#?[ns][ ./]{0,2}[acdir]\.?|unk|nil|null?[oa]?|nihil|kosong|vacio|vazio|missing"
    r"|(?:no|not|non|nao|sin|sem|sans|senza|pas|tidak|tdk|tak|belum)[ _.-]+[a-z][a-z ._'-]*"
    r"|(?:unknown|unde[ft]|unavail|unloc|descon[oh]|sconosc|inconnu|ignot|inde[ft]|indispon|pend"
    r"|ningun|nessun|aucun|nenhum|en revis|ochekkt|othekkt)[a-z]*\.?"
)
_OWN_ZONE = r"\d[T ]\d[\d:.]*(?: ?[ap]m)? ?(?:Z|[+-]\d\d(?::?\d\d)?)$"
_AMBIGUOUS_ZONE = rf"(?i) ?\(?\b(?:{'|'.join(AMBIGUOUS_ZONES)}|(?:hora |heure )?locale?)\)?$"
_LIKE_THIS = "Write it like 2024-03-20 14:05:09."


class CellError(ValueError):
    """A cell that cannot be read; the message follows the column's name."""

    def __init__(self, cells: pd.Series, bad: pd.Series, problem: str) -> None:
        self.row = int(bad.idxmax())
        super().__init__(f"is {cells[self.row][:60]!r}, {problem}")


class DateOrderError(CellError):
    """Dates such as 01/02/2024 and no others."""


class ZoneError(CellError):
    """A time that cannot be put into UTC."""


def is_empty(cells: pd.Series) -> pd.Series:
    """Where a cell is blank or says that there is no value."""
    return cells.str.lower().isin(_EMPTY)


def says_unknown(cells: pd.Series) -> pd.Series:
    """Where a cell has words in place of a number or a time, in any of the usual languages.

    >>> says_unknown(pd.Series(["no calculable", "n.d.", "Inconnue", "deep"])).tolist()
    [True, True, True, False]
    """
    wordy = cells[~cells.str.contains(r"\d")].unique()
    return cells.isin([text for text in wordy if _UNKNOWN.fullmatch(plain(text))])


def parse_numbers(cells: pd.Series, decimal_comma: bool = False) -> pd.Series:
    """Floats, NaN where unknown. With `decimal_comma`, 1,234 is known to be a little over 1.

    >>> parse_numbers(pd.Series(["0,5", "-1", ""])).tolist()
    [0.5, -1.0, nan]
    """
    if cells.str.fullmatch(r"(?:-?[0-9]{1,20}(?:\.[0-9]+)?)?").all():
        return cells.mask(cells == "").astype("float64[pyarrow]").astype(float)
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
    if (bad := ~says_unknown(cells[~empty & ~np.isfinite(numbers)])).any():
        raise CellError(cells, bad, "which is not a number.")
    return numbers


def without_thousands(metres: pd.Series, degrees: pd.Series) -> pd.Series:
    """Without the mark between thousands, which is the one that `degrees` do not use for decimals.

    >>> without_thousands(pd.Series(["35.000", "980,5"]), pd.Series(["4,9"])).tolist()
    ['35000', '980,5']
    """
    mark = "." if degrees.str.contains(",").any() else ","
    grouped = metres.str.fullmatch(rf"-?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?:[^{mark}\d]\d+)?")
    return metres.mask(grouped, metres.str.replace(mark, "")) if grouped.any() else metres


def parse_times(
    cells: pd.Series, zone: tzinfo | None = None, day_first: bool | None = None
) -> pd.Series:
    """UTC times, NaT where unknown. A time that names no zone is in `zone`, or else in UTC.

    `day_first` settles dates such as 01/02/2024, where no other date in the column does.

    >>> str(parse_times(pd.Series(["20/03/2009 07.02.44 WIB"]))[0])
    '2009-03-20 00:02:44+00:00'
    """
    text = cells.mask(is_empty(cells))
    if (bare := text.str.fullmatch(r"\d{1,7}(?:[.,]\d+)?|\d{1,2}[:h]\d\d[^/]*")).any():
        raise CellError(cells, bare, f"which has no date. {_LIKE_THIS}")
    times = _parsed(text.mask(text.isin(["now", "today"])), "ISO8601")
    other = text[text.notna() & times.isna()]
    if not (other := other[~says_unknown(other)]).empty:
        if not zone and (unclear := other.str.contains(_AMBIGUOUS_ZONE)).any():
            raise ZoneError(cells, unclear, "whose zone is not the same the world over.")
        if (hourless := other.str.contains(r"(?:^|[ T])\d\d:\d\d[.,]\d$")).any():
            raise CellError(cells, hourless, "from which a spreadsheet has dropped the hour.")
        spelled = respelled(other.str.replace(_AMBIGUOUS_ZONE, "", regex=True))
        spelled = _year_first(cells, spelled, day_first)
        times[other.index], text[other.index] = _spelled_times(spelled), spelled
        if (bad := times[other.index].isna()).any():
            raise CellError(cells, bad, f"which is not a time. {_LIKE_THIS}")
    if zone in (None, UTC):
        return times
    local = times[times.notna() & ~text.str.contains(_OWN_ZONE)].dt.tz_localize(None)
    placed = local.dt.tz_localize(zone, ambiguous="NaT", nonexistent="NaT").dt.tz_convert(UTC)
    if (bad := placed.isna()).any():
        problem = f"which came twice or never in {zone}, as the clocks changed. Add its offset."
        raise CellError(cells, bad, problem)
    times[placed.index] = placed
    return times


def with_century(dates: pd.Series) -> pd.Series:
    """Dates that begin with a year, where one of two digits is between 1969 and 2068."""
    dates = dates.str.replace(r"^((?:69|[7-9]\d)(?:$|[/.-]))", r"19\1", regex=True)
    return dates.str.replace(r"^(\d\d(?:$|[/.-]))", r"20\1", regex=True)


def names_zone(cell: str) -> bool:
    """Whether a time says how far it is from UTC."""
    return bool(respelled(pd.Series([cell])).str.contains(_OWN_ZONE).any())


def is_clock(cells: pd.Series) -> pd.Series:
    """Where a cell is a time of day without a date."""
    return cells.str.match(CLOCK) & ~cells.str.match(r"\d\d?\.\d\d\.\d\d,? \d")


def _parsed(text: pd.Series, layout: str) -> pd.Series:
    return pd.to_datetime(text, format=layout, utc=True, errors="coerce").dt.as_unit("us")


def _spelled_times(text: pd.Series) -> pd.Series:
    # Locating programs round 59.996 s up, and do not carry the minute.
    leap = pd.to_timedelta(text.str.contains(r":\d\d:60").astype(int), unit="s")
    text = text.str.replace(r"(:\d\d):60", r"\1:59", regex=True)
    # The parser would take a missing year or day from today, and a third colon as a zone.
    whole = text.str.contains(_WHOLE_DATE) & ~text.str.contains(r"\d:\d+:\d+:")
    return (_parsed(text.where(whole), "mixed") + leap).dt.as_unit("us")


def _year_first(cells: pd.Series, text: pd.Series, day_first: bool | None) -> pd.Series:
    """Rewrite 20/03/2009 or 3/20/09 as 2009-03-20, in the order that the column proves."""
    numeric = text[text.str.match(_NUMERIC_DATE)]
    if numeric.empty:
        return text
    first, mark, second, year, rest = (
        numeric.str.replace(_NUMERIC_DATE, rf"\{group}", regex=True) for group in range(1, 6)
    )
    first_is_day, second_is_day = (part.astype("int64[pyarrow]") > 12 for part in (first, second))
    if first_is_day.any() and second_is_day.any():
        raise CellError(cells, second_is_day, f"but others have the day first. {_LIKE_THIS}")
    if first_is_day.any() or second_is_day.any():
        day_first = bool(first_is_day.any())
    elif day_first is None and (mark == ".").all():
        day_first = True
    elif day_first is None and (differ := first.str.lstrip("0") != second.str.lstrip("0")).any():
        raise DateOrderError(
            cells,
            differ,
            "and the column does not show whether day or month comes first. "
            "Write dates like 2024-03-20.",
        )
    day, month = (first, second) if day_first else (second, first)
    year = with_century(year)
    return text.mask(text.index.isin(numeric.index), year + "-" + month + "-" + day + rest)
