"""Earthquake catalogues and trigger lists, in whatever form an observatory keeps them."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import tzinfo
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd

from volclass.core.cells import CellError, parse_times, without_thousands
from volclass.core.clocks import named_zone, squashed
from volclass.core.errors import InputError, row_error
from volclass.seismic.catalogues.headings import (
    CatalogueTable,
    Heading,
    how_to_name,
    read_catalogue_table,
)
from volclass.seismic.catalogues.quakeml import OTHER_EVENT, quakeml_table, read_quakeml
from volclass.seismic.catalogues.times import origin_times
from volclass.seismic.settings import CatalogueColumn
from volclass.seismic.xml_files import CatalogueSource, is_xml, name_of

log = logging.getLogger(__name__)

_NO_MAGNITUDE = [-9, -9.9, -9.99, -99, -99.9, -999, -9999, 9.9, 9.99, 99, 99.9, 99.99, 999]
_NO_DEPTH = [-99, -99.9, -999, -999.9, -9999, 999, 999.9, 9999]
# The letters of the positive and the negative side. O is oeste, ouest or ovest, and L is leste.
_SIDES = {"latitude": ("N|LU", "S|LS"), "longitude": ("E|L|BT", "W|O|BB")}
_SIDE_COLUMNS = {"latitude": "north_south", "longitude": "east_west"}
_NUMBER = r"\d+(?:[.,]\d+)?"
_DECORATED = r"[^\d.,+-]"
_SCALE = r"\(?M[A-Za-z_]{0,5}(?:\([A-Za-z]+\))?\)?|SR"
_SCALE_NAME = re.compile(r"m(?:[lwbsdc]\w{0,4})?")
_WITHDRAWN = re.compile(
    r"(?:event|evento|evenement)?(?:(?:notexisting|non?e[xs]ist|ine[xs]ist|duplica[td]|doublon"
    r"|duplikat|rejected|rechazad|rejeitad|rejete|rifiutat|scartat|descartad|ditolak|deleted"
    r"|elimina[dt]|borrad|cancell?(?:ed|at|ad)|ann?ull?(?:ad|at|e)|supprime|dihapus|dibatalkan"
    r"|withdrawn|fake)(?:[aeo]|ente?|ant)?)"
)
_REVISION = pd.Timedelta(minutes=1)
_LIMITS = {
    "latitude": (-90, 90),
    "longitude": (-180, 180),
    "depth_km": (-10, 800),
    "magnitude": (-6, 10),
}


def read_catalogue(
    given: CatalogueSource, columns: Mapping[str, str] | None = None, timezone: str | None = None
) -> pd.DataFrame:
    """Read QuakeML, a `Catalog`, FDSN text or a table, and say what was dropped or assumed.

    `columns` maps our names to headings, and `timezone` is that of times that name none.
    The result is that of `events_in`. Values are not yet checked: see `merge_catalogues`.
    """
    path, columns = name_of(given), dict(columns or {})
    mappable = get_args(CatalogueColumn)
    if unknown := set(columns) - set(mappable):
        raise InputError(f"{min(unknown)} cannot be mapped, only {', '.join(mappable)}.")
    zone = named_zone(timezone) if timezone else None
    if is_xml(given):
        source, zone = quakeml_table(path, read_quakeml(given, columns.pop("label", ""))), None
        if ignored := [name for name, heading in columns.items() if heading]:
            source.notes.append(f"QuakeML has no headings, so {', '.join(ignored)} is not mapped.")
        if others := source.text("type").eq(OTHER_EVENT).sum():
            source.notes.append(
                f"{others:,} are typed `{OTHER_EVENT}`, as QuakeML has no volcanic types and no "
                "`duplicate`. The agency's text format may have them."
            )
    else:
        source = read_catalogue_table(given, columns)
        source.notes.extend(_columns_not_found(source))
    events = events_in(source, zone)
    for note in source.notes:
        log.warning(f"{path}: {note}")
    return events


def merge_catalogues(
    sources: Sequence[CatalogueSource],
    columns: Mapping[str, str] | None = None,
    timezone: str | None = None,
) -> pd.DataFrame:
    """The rows of each in turn, or `InputError` at the first that cannot be right."""
    if not sources:
        raise InputError("No catalogue was given.")
    parts = []
    for source in sources:
        parts.append(read_catalogue(source, columns, timezone))
        check_catalogue(without_repeats(parts[-1]), name_of(source))
    events = pd.concat(parts, ignore_index=True)
    if len(parts) > 1 and (ids := without_repeats(events)["event"]).duplicated().any():
        raise InputError(f"The catalogues use the id {ids.mode()[0]} for different events.")
    return events


def events_in(source: CatalogueTable, zone: tzinfo | None = None) -> pd.DataFrame:
    """The events that the agency has not withdrawn, indexed by row.

    The columns are `event` (text), `time` (UTC), `latitude`, `longitude`, `depth_km` and
    `magnitude` (NaN where unknown), `label` ("" unless mapped), `p_picks` and `type`.
    """
    source = _without_withdrawn(source)
    times = origin_times(source, zone)
    latitude, longitude = coordinates(source)
    return pd.DataFrame(
        {
            "event": source.text("event") if source.heading("event") else ids_from_times(times),
            "time": times,
            "latitude": latitude,
            "longitude": longitude.mask(longitude.between(180, 360, "right"), longitude - 360),
            "depth_km": _depths_km(source),
            "magnitude": _magnitudes(source),
            "label": source.text("label") if "label" in source.mapped else "",
            "p_picks": _p_picks(source),
            "type": _types(source),
        }
    )


def without_repeats(events: pd.DataFrame) -> pd.DataFrame:
    """The last row of each event that is listed again or revised.

    Rows that share an id but lie minutes apart are not one event: they stay, and fail the checks.
    """
    ids = events["event"]
    shared = events[ids.isin(ids[ids.duplicated() & ids.ne("")])]
    next_time = shared.groupby("event")["time"].shift(-1)
    return events.drop(shared.index[(next_time - shared["time"]).abs() <= _REVISION])


def ids_from_times(times: pd.Series) -> pd.Series:
    """Ids such as 20090320T000244.170, which stay the same when rows are added."""
    text = np.datetime_as_string(times.dt.tz_localize(None).to_numpy(), unit="ms")
    return pd.Series(text, index=times.index, dtype=str).str.replace(r"[-:]", "", regex=True)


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


def coordinates(source: CatalogueTable) -> tuple[pd.Series, pd.Series]:
    """Latitude and longitude, in degrees north and east."""
    found = {axis: source.heading(axis) for axis in _SIDES}
    cells = {axis: source.text(axis) for axis in _SIDES}
    if not any(found.values()) and (both := source.heading("position")):
        pair = r"^(.*?[\dA-Z°])(?: *[/;] *|,? +|,)([^\sA-Z°].*)$"
        for group, axis in enumerate(_SIDES, start=1):
            found[axis] = both
            cells[axis] = source.cells(both).str.replace(pair, rf"\{group}", regex=True)
    if len(lacking := [axis for axis in _SIDES if not found[axis]]) == 1:
        raise InputError(
            f"{source.table.path} has only one of latitude and longitude under a heading that is "
            f"recognised. Name the other as {how_to_name(lacking[0])}."
        )
    latitude, longitude = (_degrees(source, axis, found[axis], cells[axis]) for axis in _SIDES)
    return latitude, longitude


def bare_lengths(
    source: CatalogueTable, cells: pd.Series, in_metres: bool
) -> tuple[pd.Series, pd.Series]:
    """Depths or elevations without units and thousands marks, and which of them are in metres."""
    metres = pd.Series(in_metres, index=cells.index)
    if cells.str.contains(_DECORATED).any():
        metres = cells.str.contains(r"(?i)\d ?m$") | metres & ~cells.str.contains(r"(?i)km")
        # A letter after the depth says how the locator fixed it.
        cells = cells.str.replace(r"(?i)(\d) ?(?:km|m)? ?(?:[fg*]|\(f\w*\))?$", r"\1", regex=True)
    if metres.any():
        cells = cells.mask(metres, without_thousands(cells, source.text("latitude")))
    return cells, metres


def _degrees(
    source: CatalogueTable, axis: str, heading: Heading | None, cells: pd.Series
) -> pd.Series:
    if heading is None:
        return _unknown(source)
    source.note_choice(axis, heading, source.candidates(axis))
    if side := source.heading(_SIDE_COLUMNS[axis]):
        letters = source.cells(side)
        cells = cells.mask(letters.str.isalpha() & cells.str.contains(r"\d$"), cells + letters)
    if cells.str.contains(_DECORATED).any():
        degrees, has_side = _lettered_degrees(source, axis, heading, cells)
    else:
        degrees, has_side = source.numbers(heading, cells), pd.Series(False, index=cells.index)
    if not heading.is_south_or_west(axis):
        return degrees
    # Some write 152 under "°W" and some -152, but both in one column cannot mean the same.
    if (minus := degrees.lt(0) & ~has_side).any() and (degrees.gt(0) & ~has_side).any():
        problem = f"{heading.text} names a hemisphere, but its values have both signs."
        raise source.table.error(int(minus.idxmax()), f"{problem} Take it out of the heading.")
    return degrees.where(has_side, -degrees.abs())


def _lettered_degrees(
    source: CatalogueTable, axis: str, heading: Heading, cells: pd.Series
) -> tuple[pd.Series, pd.Series]:
    """Such as 7.54 LS, W 152.7 or 19°25'30"N; and where a letter gave the side."""
    positive, negative = _SIDES[axis]
    side = f"{positive}|{negative}"
    parts = (
        cells.str.upper()
        .str.replace("\N{MINUS SIGN}", "-")
        .str.extract(
            rf"^({side})? ?([+-])?({_NUMBER})(?:[°º: ]+({_NUMBER})(?:['′’: ]+({_NUMBER}))?)?"
            rf"[°º'′’\"″” ]*({side})?$"
        )
        .fillna("")
    )
    letter = parts[0] + parts[5]
    is_negative = letter.str.fullmatch(negative)
    minutes, seconds = (source.numbers(heading, parts[part]).fillna(0) for part in (3, 4))
    # What is malformed or contradicts itself goes on whole, to be refused as no number.
    sound = parts[2].ne("") & (parts[0].eq("") | parts[5].eq("")) & (minutes < 60) & (seconds <= 60)
    sound &= ~(parts[1].eq("-") & letter.ne("") & ~is_negative)
    sound &= parts[3].eq("") | parts[2].str.isdigit()
    degrees = source.numbers(heading, parts[2].where(sound, cells)) + minutes / 60 + seconds / 3600
    return degrees.mask(sound & (is_negative | parts[1].eq("-")), -degrees), letter.ne("")


def _depth_headings(source: CatalogueTable) -> dict[str, list[Heading]]:
    """The columns that may give `depth_km`, and those that may give `depth_m`."""
    if named := [name for name in ("depth_km", "depth_m") if name in source.mapped]:
        return {name: source.candidates(name) for name in named}
    found = source.candidates("depth")
    in_metres = [heading for heading in found if heading.unit("depth") == "m"]
    return {"depth_km": [one for one in found if one not in in_metres], "depth_m": in_metres}


def _depths_km(source: CatalogueTable) -> pd.Series:
    depths = _unknown(source)
    for name, found in _depth_headings(source).items():
        if not found:
            continue
        source.note_choice(name, found[0], found)
        cells, metres = bare_lengths(source, source.cells(found[0]), name == "depth_m")
        numbers = source.numbers(found[0], cells)
        depths = depths.fillna(numbers.mask(numbers.isin(_NO_DEPTH)).mask(metres, numbers / 1000))
    return depths


def _magnitudes(source: CatalogueTable) -> pd.Series:
    """From the likeliest column that has any, since scales must not be mixed."""
    found = source.candidates("magnitude")
    for heading in found:
        cells = source.table.cells[heading.text]
        if cells.str.contains(_DECORATED).any():
            cells = cells.str.replace(rf"(?i)^(?:{_SCALE}) ?[=:]? ?([\d.+-])", r"\1", regex=True)
            cells = cells.str.replace(rf"(?i)(\d) ?(?:{_SCALE})$", r"\1", regex=True)
        numbers = source.numbers(heading, cells)
        if (numbers := numbers.mask(numbers.isin(_NO_MAGNITUDE))).notna().any():
            source.note_choice("magnitude", heading, found)
            return numbers
    return _unknown(source)


def _unknown(source: CatalogueTable) -> pd.Series:
    return pd.Series(np.nan, index=source.table.cells.index)


def _columns_not_found(source: CatalogueTable) -> list[str]:
    placed = source.heading("position") or source.heading("latitude") or source.heading("longitude")
    found = {
        "event": source.heading("event"),
        "latitude": placed,
        "longitude": placed,
        "depth_km": source.heading("depth") or "depth_m" in source.mapped,
        "magnitude": source.heading("magnitude"),
    }
    missing = [name for name in found if not found[name] and name not in source.mapped]
    if not missing:
        return []
    note = f"No column was found for {', '.join(missing)}."
    if "event" in missing:
        note += " Each id is the event's time."
    headings = ", ".join(map(str, source.table.cells))[:300]
    return [f"{note} If one is among [{headings}], name it as {how_to_name(missing[-1])}."]


def _types(source: CatalogueTable) -> pd.Series:
    """A column headed just "type" may hold the magnitude's."""
    for heading in source.candidates("type"):
        types = source.table.cells[heading.text]
        kinds = map(squashed, set(types.unique()) - {""})
        if "type" in source.mapped or not all(map(_SCALE_NAME.fullmatch, kinds)):
            return types
    return pd.Series("", index=source.table.cells.index, dtype=str)


def _without_withdrawn(source: CatalogueTable) -> CatalogueTable:
    """Where an event is listed again, its last row decides."""
    cells = source.table.cells
    statuses = [cells[heading.text] for heading in source.candidates("status")]
    found = [
        words[words.isin([one for one in words.unique() if _WITHDRAWN.fullmatch(squashed(one))])]
        for words in (_types(source), *statuses)
    ]
    if (reasons := pd.concat(found)).empty:
        return source
    reasons, ids = reasons[~reasons.index.duplicated()], source.text("event")
    last_ids = ids[~ids.duplicated(keep="last") & ids.ne("")]
    gone = ids.isin(last_ids[last_ids.index.isin(reasons.index)]) | cells.index.isin(reasons.index)
    counts = ", ".join(f"{n:,} {word}" for word, n in reasons.str.lower().value_counts().items())
    source.notes.append(f"Dropped {len(reasons):,} that the agency withdrew: {counts}.")
    return replace(source, table=replace(source.table, cells=cells[~gone]))


def _p_picks(source: CatalogueTable) -> pd.Series:
    """`STATION=time` between semicolons, with every time checked and spelt as ISO 8601."""
    table, listed = source.table, source.text("p_picks")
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
