"""Earthquake catalogues and trigger lists, in whatever form an observatory keeps them."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import tzinfo
from pathlib import Path

import numpy as np
import pandas as pd

from volclass.core.cells import CellError, parse_times
from volclass.core.errors import InputError, row_error
from volclass.core.progress import say
from volclass.core.words import squashed
from volclass.core.zones import named_zone
from volclass.seismic.catalogue_headings import is_magnitude_scale
from volclass.seismic.catalogue_numbers import depth_headings, depths_km, epicentres, magnitudes
from volclass.seismic.catalogue_table import (
    MAPPABLE,
    CatalogueTable,
    how_to_name,
    read_catalogue_table,
)
from volclass.seismic.catalogue_times import origin_times
from volclass.seismic.quakeml import OTHER_EVENT, quakeml_table, read_quakeml
from volclass.seismic.xml_files import is_xml

_WITHDRAWN = {
    *("notexisting", "nonexistent", "noexiste", "noexistente", "inexistente", "inesistente"),
    *("nonesistente", "inexistant", "duplicate", "duplicado", "duplicato", "doublon", "duplikat"),
    *("rejected", "rechazado", "rejeitado", "rejete", "rifiutato", "scartato", "ditolak"),
    *("deleted", "eliminado", "eliminato", "borrado", "cancellato", "supprime", "dihapus"),
}
_REVISION = pd.Timedelta(minutes=1)
_LIMITS = {
    "latitude": (-90, 90),
    "longitude": (-180, 180),
    "depth_km": (-10, 800),
    "magnitude": (-6, 10),
}


def read_catalogue(
    path: Path, columns: Mapping[str, str] | None = None, timezone: str | None = None
) -> pd.DataFrame:
    """Read QuakeML, FDSN text, CSV, xlsx or Parquet, and say what was dropped or assumed.

    `columns` maps our names to headings, and `timezone` is that of times that name none.
    The result is that of `events_in`. Values are not yet checked: see `check_catalogue`.
    """
    path, columns = Path(path), dict(columns or {})
    if unknown := set(columns) - set(MAPPABLE):
        raise InputError(f"{min(unknown)} cannot be mapped, only {', '.join(MAPPABLE)}.")
    zone = named_zone(timezone) if timezone else None
    if is_xml(path):
        source, zone = quakeml_table(path, read_quakeml(path, columns.pop("label", ""))), None
        if ignored := [name for name, heading in columns.items() if heading]:
            source.notes.append(f"QuakeML has no headings, so {', '.join(ignored)} is not mapped.")
        if others := source.text("type").eq(OTHER_EVENT).sum():
            source.notes.append(
                f"{others:,} are typed `{OTHER_EVENT}`, as QuakeML has no volcanic types and no "
                "`duplicate`. The agency's text format may have them."
            )
    else:
        source = read_catalogue_table(path, columns)
        source.notes.extend(_columns_not_found(source))
    events = events_in(source, zone)
    for note in source.notes:
        say(f"{path}: {note}")
    return events


def events_in(source: CatalogueTable, zone: tzinfo | None = None) -> pd.DataFrame:
    """The events that the agency has not withdrawn, indexed by row.

    The columns are `event` (text), `time` (UTC), `latitude`, `longitude`, `depth_km` and
    `magnitude` (NaN where unknown), `label` ("" unless mapped), `p_picks` and `type`.
    """
    source = _without_withdrawn(source)
    times = origin_times(source, zone)
    latitude, longitude = epicentres(source)
    return pd.DataFrame(
        {
            "event": source.text("event") if source.heading("event") else ids_from_times(times),
            "time": times,
            "latitude": latitude,
            "longitude": longitude,
            "depth_km": depths_km(source),
            "magnitude": magnitudes(source),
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


def _columns_not_found(source: CatalogueTable) -> list[str]:
    placed = source.heading("position") or source.heading("latitude") or source.heading("longitude")
    found = {
        "event": source.heading("event"),
        "latitude": placed,
        "longitude": placed,
        "depth_km": depth_headings(source) or "depth_m" in source.mapped,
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
        kinds = set(types.unique()) - {""}
        if "type" in source.mapped or not all(map(is_magnitude_scale, kinds)):
            return types
    return pd.Series("", index=source.table.cells.index, dtype=str)


def _without_withdrawn(source: CatalogueTable) -> CatalogueTable:
    """Where an event is listed again, its last row decides."""
    cells = source.table.cells
    statuses = [cells[heading.text] for heading in source.candidates("status")]
    found = [
        words[words.isin([word for word in words.unique() if squashed(word) in _WITHDRAWN])]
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


def ids_from_times(times: pd.Series) -> pd.Series:
    """Ids such as 20090320T000244.170, which stay the same when rows are added."""
    text = np.datetime_as_string(times.dt.tz_localize(None).to_numpy(), unit="ms")
    return pd.Series(text, index=times.index, dtype=str).str.replace(r"[-:]", "", regex=True)
