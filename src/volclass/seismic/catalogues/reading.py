"""Earthquake catalogues and trigger lists, in whatever form an observatory keeps them."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import tzinfo
from itertools import groupby
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd

from volclass.core.cells import CellError, parse_times
from volclass.core.clocks import named_zone, squashed
from volclass.core.errors import InputError, row_error
from volclass.core.tables import TableSource
from volclass.seismic.catalogues.classes import is_volcanic
from volclass.seismic.catalogues.headings import (
    CatalogueTable,
    how_to_name,
    read_catalogue_table,
)
from volclass.seismic.catalogues.quakemigrate import quakemigrate_table
from volclass.seismic.catalogues.quakeml import OTHER_EVENT, quakeml_table, read_quakeml
from volclass.seismic.catalogues.sources import (
    Format,
    catalogue_files,
    format_of,
    quakeml_documents,
)
from volclass.seismic.catalogues.swarm import headless_table, without_second_channels
from volclass.seismic.catalogues.times import origin_times
from volclass.seismic.catalogues.values import bare_lengths, coordinates, depths_km, magnitudes  # noqa: F401
from volclass.seismic.settings import CatalogueColumn
from volclass.seismic.xml_files import CatalogueSource, name_of

log = logging.getLogger(__name__)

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
    given: "CatalogueSource | list[CatalogueSource]",
    columns: Mapping[str, str] | None = None,
    timezone: str | None = None,
    wants_labels: bool = False,
) -> pd.DataFrame:
    """Read a catalogue in any format, a folder or a list, and say what was dropped or assumed.

    `columns` maps our names to headings, and `timezone` is that of times that name none.
    The result is that of `events_in`, with a `public_id` if it was read as QuakeML. The
    values of one file are not yet checked: see `check_catalogue`. If it `wants_labels`, any
    column of classes or types gives them, and not only one with the usual volcanic names.
    """
    columns, mappable = dict(columns or {}), get_args(CatalogueColumn)
    if unknown := set(columns) - set(mappable):
        raise InputError(f"{min(unknown)} cannot be mapped, only {', '.join(mappable)}.")
    zone = named_zone(timezone) if timezone else None
    if not (listed := given if isinstance(given, list) else [given]):
        raise InputError("No catalogue was given.")
    parts, told = [], set()
    for source, public_ids in _tables(listed, columns, wants_labels):
        events = events_in(source, zone if public_ids is None else None)
        if public_ids is not None:
            events["public_id"] = public_ids
        if "channel" in source.mapped:
            events, count = without_second_channels(events, source.text("channel")), len(events)
            if again := count - len(events):
                source.notes.append(f"{again:,} tags repeat an event at another channel.")
        for note in [note for note in source.notes if note not in told]:
            log.warning(f"{source.table.path}: {note}")
        told.update(source.notes)
        parts.append((source.table.path, events))
    if len(parts) == len(listed) == 1:
        return parts[0][1]
    for path, events in parts if len(parts) > 1 else ():
        check_catalogue(without_repeats(events), path)
    events = pd.concat([events for _, events in parts], ignore_index=True)
    if (ids := without_repeats(events)["event"]).duplicated().any():
        raise InputError(f"The catalogues use the id {ids.mode()[0]} for different events.")
    return events.set_axis(events.index + 1)


def catalogue_name(given: "Sequence[CatalogueSource]") -> Path:
    """What messages call some catalogues together."""
    return Path(f"{name_of(given[0])}" + f" and {len(given) - 1:,} more" * (len(given) > 1))


def _tables(
    given: "Sequence[CatalogueSource]", columns: dict[str, str], wants_labels: bool
) -> Iterator[tuple[CatalogueTable, pd.Series | None]]:
    """Each table, and its events' whole ids. Files of one event each make one table together."""
    files = [file for source in given for file in catalogue_files(source)]
    for kind, alike in groupby(files, format_of):
        some = list(alike)
        name = catalogue_name(given if len(some) == len(files) else some)
        if kind is Format.QUAKEMIGRATE:
            yield quakemigrate_table(name, list(map(name_of, some)), columns), None
        elif kind.has_events:
            cells = read_quakeml(quakeml_documents(some), columns.get("label"))
            source = quakeml_table(name, cells)
            source.notes.extend(_quakeml_notes(source, columns))
            yield source, cells["event"].set_axis(source.table.cells.index)
        else:
            for file in some:
                yield _table(file, columns, wants_labels), None


def _table(file: TableSource, columns: Mapping[str, str], wants_labels: bool) -> CatalogueTable:
    if not isinstance(file, pd.DataFrame) and (source := headless_table(Path(file))):
        return source
    source = read_catalogue_table(file, columns)
    if wants_labels:
        heading = source.heading("label") or source.heading("type")
        return replace(source, mapped={"label": heading.text if heading else ""})
    source.notes.extend(_columns_not_found(source))
    # A column of classes may also grade locations, or hold a model's results.
    if "label" not in columns and "unfamiliar" not in source.table:
        for heading in source.candidates("label"):
            if any(map(is_volcanic, source.cells(heading).unique())):
                source.notes.append(
                    f"Classes are from {heading.text}. For none, pass --column label="
                )
                return replace(source, mapped={**source.mapped, "label": heading.text})
        if (kind := source.heading("type")) and any(map(is_volcanic, _types(source).unique())):
            source.notes.append(f"To take its types as classes, pass --column label={kind.text}")
    return source


def _quakeml_notes(source: CatalogueTable, columns: Mapping[str, str]) -> Iterator[str]:
    if ignored := [name for name, heading in columns.items() if heading and name != "label"]:
        yield f"QuakeML has no headings, so {', '.join(ignored)} is not mapped."
    if others := (source.text("type").eq(OTHER_EVENT) & source.text("label").eq("")).sum():
        yield (
            f"{others:,} are typed `{OTHER_EVENT}`, as QuakeML has no volcanic types and no "
            "`duplicate`. The agency's text format may have them."
        )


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
            # Rows of XML, or of a folder, are hard to count.
            named = f" The event is {events.at[row, 'event']}." * ("public_id" in events)
            raise row_error(path, row, f"{column} is {shown}, {rule}.{named}")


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
