"""Origin times, from whichever columns and clocks a catalogue has."""

from datetime import UTC, tzinfo

import pandas as pd

from volclass.core.cells import (
    CellError,
    DateOrderError,
    ZoneError,
    is_clock,
    names_zone,
    parse_times,
    says_unknown,
    with_century,
)
from volclass.core.errors import InputError
from volclass.seismic.catalogues.headings import CatalogueTable, Heading, how_to_name

DATES_ALONE = (
    "dates but no time of day. If the clock has a column, name it as "
    f"{how_to_name('time')}, and the day's as `date`."
)
_NAME_ZONE = "Name the zone, as --timezone America/Bogota or UTC-5 (`timezone` in params.yaml)."
_MIDNIGHT = r"[ T]00:00(?::00(?:\.0+)?)?Z?$"
# A spreadsheet stores a time of day on its first day.
_DAY_ZERO = r"^(?:1899-12-3[01]|1900-01-01)[ T]"
_HOUR = pd.Timedelta(hours=1)


def origin_times(source: CatalogueTable, zone: tzinfo | None) -> pd.Series:
    """From one column, from a date and a time of day, or from a column for each unit."""
    clocks = sorted(source.candidates("time"), key=lambda clock: _vagueness(source, clock))
    by_unit = _clock_by_unit(source, clocks)
    if by_unit is None and clocks:
        times = _from_clock(source, clocks, zone)
    else:
        heading, days = _days(source, None)
        if by_unit is None or _has_clock(days):
            times = _parsed(source, [heading], days, zone)
        else:
            return _parsed(source, [by_unit[0], heading], _joined(days, by_unit[1]), zone)
    if are_dates(times if zone is None else times.dt.tz_convert(zone)):
        cells = source.table.cells
        any_clock = any(cells[name].str.match(r"\d{1,2}[:h]\d\d").any() for name in cells)
        own_clock = clocks and is_clock(_clock_cells(source, clocks[0])).any()
        repeats = not source.heading("event") and times.duplicated().any()
        if (any_clock and not own_clock) or repeats or source.heading("hour"):
            dates = source.heading("date") or source.heading("year") or clocks[0]
            raise InputError(f"{source.table.path}: {dates.text} has {DATES_ALONE}")
    return times


def are_dates(times: pd.Series) -> bool:
    known = times.dropna()
    return not known.empty and bool((known == known.dt.normalize()).all())


def _has_clock(days: pd.Series) -> bool:
    return bool(days.str.replace(_MIDNIGHT, "", regex=True).str.contains(":").any())


def _first(cells: pd.Series) -> str:
    return next((cell for cell in cells.head(100) if any(map(str.isdigit, cell))), "")


def _vagueness(source: CatalogueTable, clock: Heading) -> tuple[bool, int]:
    """What says its zone goes before what says nothing, and that before a local clock."""
    first = _first(source.table.cells[clock.text])
    # A duration may be headed "time" too.
    is_time = len(first) > 7 or is_clock(pd.Series([first])).any()
    if clock.zone:
        return not is_time, int(clock.zone != UTC)
    return not is_time, 3 if clock.is_local else 2


def _from_clock(source: CatalogueTable, clocks: list[Heading], zone: tzinfo | None) -> pd.Series:
    clock = clocks[0]
    cells = _clock_cells(source, clock)
    if not is_clock(cells.head(100)).any():
        # The time's column has its dates, but a date's column may have whole times in UTC.
        zoned = next((date for date in source.candidates("date") if date.zone), None)
        may_replace = not clock.zone and "time" not in source.mapped
        if zoned and may_replace and _has_clock(source.cells(zoned)):
            clock, cells = zoned, source.cells(zoned)
        return _parsed(source, [clock], cells, zone)
    date, days = _days(source, clock)
    if date.zone and date.zone != clock.zone and (clock.zone or clock.is_local):
        raise _other_zones(source, date, clock)
    local = _local_clock_of(source, date, clocks)
    times = _parsed(source, [clock, date], _joined(days, cells), zone)
    if local is None:
        return times
    # The date is the local one, and the two clocks show whether UTC has passed midnight.
    stated = _parsed(source, [clock, date], _joined(days, _clock_cells(source, local)), zone)
    ahead = (stated - times).dt.round("15min")
    offset = (ahead + 10.5 * _HOUR) % (24 * _HOUR) - 10.5 * _HOUR
    if (offset > 12.75 * _HOUR).any():
        raise _other_zones(source, date, clock)
    return times + (ahead - offset).fillna(0 * _HOUR)


def _local_clock_of(source: CatalogueTable, date: Heading, clocks: list[Heading]) -> Heading | None:
    """The clock that goes with the date, where that is not the chosen one."""
    clock, *others = clocks
    if date.zone or not clock.zone or "date" in source.mapped:
        return None
    others = [other for other in others if is_clock(_clock_cells(source, other)).any()]
    if not others:
        if date.is_local:
            raise _other_zones(source, date, clock)
        return None
    order = list(source.table.cells)
    follows = order.index(clock.text) == order.index(date.text) + 1
    is_own = follows and not date.is_local and bool(others[0].is_local or others[0].zone)
    owner = clock if is_own else others[0]
    if not date.is_local:
        source.notes.append(
            f"{date.text} was taken as the date of {owner.text}. If it is not, name the time and "
            "the date that go together with --column."
        )
    return None if is_own else owner


def _other_zones(source: CatalogueTable, date: Heading, clock: Heading) -> InputError:
    return InputError(
        f"{source.table.path}: {date.text} and {clock.text} are in different zones, so the day is "
        f"in doubt. Name a time and a date that go together, as {how_to_name('time')}. {_NAME_ZONE}"
    )


def _days(source: CatalogueTable, clock: Heading | None) -> tuple[Heading, pd.Series]:
    """The dates, by choice those of the `clock`'s zone."""

    def mismatch(date: Heading) -> tuple[bool, bool, bool]:
        alike = clock is not None and (date.zone, date.is_local) == (clock.zone, clock.is_local)
        return not alike, not date.zone, date.is_local

    year, month = source.heading("year"), source.heading("month")
    # In Indonesian one word is both the date and the day of the month.
    day = source.heading("day") or source.heading("date")
    dates = source.candidates("date") + source.candidates("day")
    if dates := [date for date in dates if len(_first(source.cells(date))) > 2]:
        date = min(dates, key=mismatch)
        return date, source.cells(date)
    if not (year and month and day):
        if empty := source.heading("date"):
            return empty, source.cells(empty)
        raise InputError(
            f"{source.table.path} has no column for the date, nor one each for year, month and "
            f"day. Name it as {how_to_name('date')}."
        )
    years = source.cells(year)
    if (short := years.str.fullmatch(r"\d{1,3}")).any():
        raise source.table.error(int(short.idxmax()), f"{year.text} needs all four digits.")
    return year, years + "-" + source.cells(month) + "-" + source.cells(day)


def _clock_cells(source: CatalogueTable, clock: Heading) -> pd.Series:
    cells = source.cells(clock)
    if second := source.heading("second"):
        seconds = source.cells(second).str.replace(r"^(\d(?:$|[.,]))", r"0\1", regex=True)
        lacking = cells.str.fullmatch(r"[^:]*\d:\d\d") & seconds.str.match(r"[0-6]\d")
        cells = cells.mask(lacking, cells + ":" + seconds)
    if not (source.heading("date") or source.heading("year")):
        return cells
    cells = cells.str.replace(_DAY_ZERO, "", regex=True)
    if cells.str.fullmatch(r"\d{6}(?:[.,]\d+)?").any():
        # A spreadsheet drops the zeros in front.
        cells = cells.str.replace(r"^(\d{1,5}(?:[.,]\d+)?)$", r"00000\1", regex=True)
    return cells.str.replace(r"^0*(\d\d)(\d\d)(\d\d(?:[.,]\d+)?)$", r"\1:\2:\3", regex=True)


def _clock_by_unit(
    source: CatalogueTable, clocks: list[Heading]
) -> tuple[Heading, pd.Series] | None:
    """The time of day from a column each for hour, minute and second."""
    minute, second = source.heading("minute"), source.heading("second")
    # In most languages one word is both the hour and the time.
    hours = [clock for clock in clocks if len(_first(source.table.cells[clock.text])) < 3]
    hour = source.heading("hour") or next(iter(hours), None)
    if not (hour and minute and second) or len(clocks) > len(hours):
        return None
    h, m, s = (source.numbers(unit, source.cells(unit)) for unit in (hour, minute, second))
    if (bad := ~(h.between(0, 23) & m.between(0, 59) & s.between(0, 60.999)) & h.notna()).any():
        problem = f"{hour.text}, {minute.text} and {second.text} are not a time of day."
        raise source.table.error(int(bad.idxmax()), problem)
    micros = (s * 1e6).round()
    whole = (h, m, micros // 1e6)
    hh, mm, ss = (part.astype("Int64").astype(str).str.zfill(2) for part in whole)
    fraction = (micros % 1e6).astype("Int64").astype(str).str.zfill(6)
    return hour, (hh + ":" + mm + ":" + ss + "." + fraction).fillna("")


def _joined(days: pd.Series, clocks: pd.Series) -> pd.Series:
    days = days.str.replace(_MIDNIGHT, "", regex=True)
    dated = is_clock(clocks) & days.ne("") & ~says_unknown(days)
    return clocks.mask(dated, days + " " + clocks)


def _parsed(
    source: CatalogueTable, headings: list[Heading], cells: pd.Series, zone: tzinfo | None
) -> pd.Series:
    """The first of `headings` is the clock's, and the last the date's."""
    clock, date = headings[0], headings[-1]
    for column in ["half_of_day"] if clock.zone else ["half_of_day", "zone"]:
        if source.heading(column):
            words = source.text(column).str.replace(r"^([+-]\d)", r"UTC\1", regex=True)
            words = words.str.replace(r"^(\d)", r"UTC+\1", regex=True)
            cells = cells.mask(cells.ne(""), (cells + " " + words).str.strip())
    if date.year_first:
        cells = with_century(cells)
    stated = next((heading.zone for heading in headings if heading.zone), None)
    if not (zone := stated or zone) and not names_zone(first := _first(cells)):
        if local := next((heading for heading in headings if heading.is_local), None):
            raise InputError(f"{source.table.path}: {local.text} seems not to be UTC. {_NAME_ZONE}")
        # The FDSN's text format, which is always in UTC, writes a T.
        if ":" in first and first[10:11] != "T":
            source.notes.append(f"{clock.text} was taken as UTC. Is it local? {_NAME_ZONE}")
    try:
        try:
            return parse_times(cells, zone, date.day_first)
        except DateOrderError:
            if not any(heading.in_day_first_language for heading in headings):
                raise
            source.notes.append(
                f"{date.text} was read with the day first, as is usual in its language. "
                "If the month comes first, add (mm/dd/yyyy) to the heading."
            )
            return parse_times(cells, zone, day_first=True)
    except CellError as error:
        cure = {
            ZoneError: f" {_NAME_ZONE}",
            DateOrderError: " Or add (dd/mm/yyyy) or (mm/dd/yyyy) to the heading.",
        }.get(type(error), "")
        names = " with ".join(dict.fromkeys([date.text, clock.text]))
        raise source.table.error(error.row, f"{names} {error}{cure}") from None
