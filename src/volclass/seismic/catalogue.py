"""Earthquake catalogues and trigger lists, in whatever form an observatory keeps them."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from volclass.core.cells import CellError, is_empty, parse_times
from volclass.core.errors import InputError, row_error
from volclass.core.tables import Table, heading_key, read_table
from volclass.seismic.quakeml import read_quakeml
from volclass.seismic.xml_files import is_xml

DATES_ALONE = (
    "dates but no time of day. If the clock has a column, name it as `time` in a column map, and "
    "the day's as `date`."
)
_SPELLINGS = {
    "event": ["event_id", "publicid", "id", "evid", "event_name", "event_number"],
    "time": [
        # What says that it is UTC goes before what may be local.
        *("origin_time_utc", "time_utc", "datetime_utc", "utc_datetime", "utc_time", "time_ut"),
        *("time_gmt", "hora_utc", "utc", "time", "origin_time", "datetime", "time_hh_mm_ss"),
        *("ot", "otime", "timestamp", "event_time", "onset_time", "onset", "trigger_time"),
        *("on_time", "start_time", "origin", "hora", "date_utc", "date", "fecha", "year"),
    ],
    "date": ["date_utc", "utc_date", "fecha_utc", "date", "origin_date", "event_date", "fecha"],
    "latitude": ["lat", "latitude_deg", "lat_deg", "latitude_n", "lat_n", "evla", "latitud"],
    "longitude": [
        *("lon", "long", "lng", "longitude_deg", "lon_deg", "longitude_e", "lon_e", "evlo"),
        "longitud",
    ],
    "depth_km": ["depth", "dep", "dep_km", "z_km", "depth_km_bsl", "evdp", "profundidad"],
    "depth_m": ["depth_metres", "depth_meters", "dep_m", "z_m"],
    "magnitude": [
        *("mag", "magnitud", "mlnz20", "ml", "mlv", "mw", "md", "m", "local_magnitude"),
        "magnitude_ml",
    ],
}
_CLOCK_SPELLINGS = {
    "month": ["mon", "mo"],
    "day": ["dy"],
    "hour": ["hr", "hh"],
    "minute": ["min", "mi"],
    "second": ["sec", "seconds", "ss"],
}
_NO_MAGNITUDE = [-9, -9.9, -9.99, -99, -99.9, -999, -9999, 9.9, 9.99, 99, 99.9, 99.99, 999]
_NO_DEPTH = [-99, -99.9, -999, -999.9, -9999, 999, 999.9, 9999]
_REVISION = pd.Timedelta(minutes=1)
_LIMITS = {
    "latitude": (-90, 90),
    "longitude": (-180, 180),
    "depth_km": (-10, 800),
    "magnitude": (-6, 10),
}


def read_catalogue(path: Path, columns: Mapping[str, str] | None = None) -> pd.DataFrame:
    """Read QuakeML, FDSN text, CSV, xlsx or Parquet. `columns` maps our names to headings.

    The result is indexed by row and has `event` (text), `time` (UTC), `latitude`, `longitude`,
    `depth_km` and `magnitude` (NaN where unknown), `p_picks` and `label`, which is ""
    unless `columns` names it. Values are not yet checked: see `check_catalogue`.
    """
    path, columns = Path(path), dict(columns or {})
    if unknown := set(columns) - {*_SPELLINGS, "label"}:
        raise InputError(f"{min(unknown)} cannot be mapped, only {', '.join(_SPELLINGS)} or label.")
    table = read_quakeml(path) if is_xml(path) else _read_rows(path, columns)
    events = pd.DataFrame({"time": _origin_times(table)})
    named = "event" in table
    events.insert(0, "event", table.cells["event"] if named else _ids_from_times(events["time"]))
    longitude = _numbers(table, "longitude")
    depth_km = _numbers(table, "depth_km", _NO_DEPTH).fillna(_numbers(table, "depth_m") / 1000)
    label = table.cells["label"] if "label" in columns else None
    return events.assign(
        latitude=_numbers(table, "latitude"),
        longitude=longitude.mask(longitude.between(180, 360, "right"), longitude - 360),
        depth_km=depth_km,
        magnitude=_numbers(table, "magnitude", _NO_MAGNITUDE),
        label="" if label is None else label.mask(is_empty(label), ""),
        p_picks=_p_picks(table) if "p_picks" in table else "",
    )


def without_repeats(events: pd.DataFrame) -> pd.DataFrame:
    """The last row of each event that is listed again or revised.

    Rows that share an id but lie minutes apart are not one event: they stay, and fail the checks.
    """
    ids = events["event"]
    shared = events[ids.isin(ids[ids.duplicated() & ids.ne("")])]
    next_time = shared.groupby("event")["time"].shift(-1)
    return events.drop(shared.index[(next_time - shared["time"]).abs() <= _REVISION])


def check_catalogue(events: pd.DataFrame, path: Path) -> None:
    """Raise `InputError` at the first row that cannot be right."""
    rules = [
        ("event", events["event"].eq(""), "but every event needs an id"),
        ("time", events["time"].isna(), "but every event needs a time"),
        ("event", events["event"].duplicated(), "which an earlier row uses for another time"),
    ]
    for column, other in [("latitude", "longitude"), ("longitude", "latitude")]:
        rules.append((column, events[column].isna() & events[other].notna(), f"but {other} is not"))
    for column, (low, high) in _LIMITS.items():
        outside = events[column].lt(low) | events[column].gt(high)
        rules.append((column, outside, f"outside {low} to {high}"))
    for column, broken, rule in rules:
        if broken.any():
            row = int(broken.idxmax())
            value = events.at[row, column]
            shown = "empty" if pd.isna(value) or value == "" else value
            raise row_error(path, row, f"{column} is {shown}, {rule}.")


def _read_rows(path: Path, columns: Mapping[str, str]) -> Table:
    if first_time := _bare_first_time(path):
        cells = read_table(path, {"time": [first_time]}, required=["time"]).cells
        cells = pd.concat([pd.DataFrame({"time": [first_time]}, index=[1]), cells])
        return Table(path, cells, {"time": "time"})
    # Under its own name, one of our columns would also match the heading that the map overrules.
    renamed = {f"{heading} (as {name})": name for name, heading in columns.items()}
    mapped = {alias: [columns[name]] for alias, name in renamed.items()}
    usual = {name: found for name, found in _SPELLINGS.items() if name not in columns}
    required = [*mapped, "time"] if "time" in usual else [*mapped]
    table = read_table(path, mapped | usual | _CLOCK_SPELLINGS, required)
    cells = table.cells.drop(columns=list(columns), errors="ignore").rename(columns=renamed)
    headings = {**table.headings, **{new: table.headings[old] for old, new in renamed.items()}}
    if ("latitude" in cells) != ("longitude" in cells):
        raise InputError(
            f"{path} has only one of latitude and longitude under a heading that is recognised. "
            "Name the other in a column map."
        )
    return replace(table, cells=cells, headings=headings)


def _bare_first_time(path: Path) -> str:
    """The first line of a list of times that has no heading, else ""."""
    if not path.is_file():
        return ""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        line = file.readline(100).strip()
    return line if re.fullmatch(r"\d{4}[-/]\d\d[-/]\d\d[T ][\d:.+Z-]+", line) else ""


def _origin_times(table: Table) -> pd.Series:
    """From one column, from a date and a time of day, or from a column for each unit."""
    cells = table.cells
    text = cells["time"]
    if heading_key(table.headings["time"]) == "year":
        if missing := [unit for unit in _CLOCK_SPELLINGS if unit not in table]:
            raise InputError(f"{table.path} has a year but no column for {', '.join(missing)}.")
        text = text + "-" + cells["month"] + "-" + cells["day"]
    elif "date" in table:
        day = cells["date"].str.removesuffix(" 00:00:00")
        text = text.mask(text.str.match(r"\d{1,2}:\d\d"), day + " " + text)
    times = replace(table, cells=cells.assign(time=text)).times("time")
    if not are_dates(times):
        return times
    if all(unit in table for unit in ("hour", "minute", "second")):
        hours, minutes, seconds = (table.numbers(unit) for unit in ("hour", "minute", "second"))
        clock = pd.to_timedelta(((hours * 60 + minutes) * 60 + seconds).round(6), unit="s")
        return (times + clock).dt.as_unit("us")
    has_clock = any(cells[name].str.match(r"\d{1,2}:\d\d").any() for name in cells)
    if has_clock or "hour" in table or ("event" not in table and times.duplicated().any()):
        raise InputError(f"{table.path}: {table.headings['time']} has {DATES_ALONE}")
    return times


def are_dates(times: pd.Series) -> bool:
    known = times.dropna()
    return not known.empty and bool((known == known.dt.normalize()).all())


def _p_picks(table: Table) -> pd.Series:
    """`STATION=time` between semicolons, with every time checked and spelt as ISO 8601."""
    listed = table.cells["p_picks"]
    picks = listed[listed != ""].str.split(";").explode().astype(str)
    if picks.empty:
        return listed
    parts = picks.str.partition("=")
    if (broken := parts[2].eq("")).any():
        raise table.error(int(broken.idxmax()), "p_picks is not STATION=time between semicolons.")
    try:
        times = parse_times(parts[2].str.strip().reset_index(drop=True))
    except CellError as error:
        raise table.error(int(picks.index[error.row]), f"a pick {error}") from None
    spelt = parts[0].str.strip() + "=" + times.dt.strftime("%Y-%m-%dT%H:%M:%S.%fZ").fillna("").array
    return spelt.groupby(level=0).agg(";".join).reindex(listed.index, fill_value="").astype(str)


def _ids_from_times(times: pd.Series) -> pd.Series:
    """Ids such as 20090320T000244.170, which stay the same when rows are added."""
    text = np.datetime_as_string(times.dt.tz_localize(None).to_numpy(), unit="ms")
    return pd.Series(text, index=times.index, dtype=str).str.replace(r"[-:]", "", regex=True)


def _numbers(table: Table, column: str, placeholders: list[float] | None = None) -> pd.Series:
    if column not in table:
        return pd.Series(np.nan, index=table.cells.index)
    numbers = table.numbers(column)
    return numbers.mask(numbers.isin(placeholders or []))
