"""Where each sensor stood and when, which way it pointed, and how it responded."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import pi
from xml.etree.ElementTree import Element

import numpy as np
import pandas as pd

from volclass.core.cells import CellError, parse_times
from volclass.core.errors import InputError
from volclass.core.tables import Table, TableSource
from volclass.seismic.catalogues.headings import (
    CatalogueTable,
    Heading,
    headings_for,
    own_table,
    read_headed_table,
)
from volclass.seismic.catalogues.values import bare_lengths, coordinates
from volclass.seismic.xml_files import StationSource, is_xml, name_of, read_elements, text_of

log = logging.getLogger(__name__)

_PLACE = ("Latitude", "Longitude", "Elevation")
_CODES = ["network", "station", "location", "channel"]
_RESPONSE = ["units", "zeros", "poles"]
_SENSITIVITY = {"sensitivity": "Value", "sensitivity_hz": "Frequency"}
_COLUMNS = [
    *(*_CODES, "latitude", "longitude", "elevation", "start", "end", "dip"),
    *(*_RESPONSE, *_SENSITIVITY),
]
_SAC_NAMES = {"latitude": "stla", "longitude": "stlo"}
_RADIANS_PER_UNIT = {"LAPLACE (RADIANS/SECOND)": 1, "LAPLACE (HERTZ)": 2 * pi}
_THOUSANDS = r"-?[1-9][.,]\d{3}"


def comparable_codes(
    network: str, station: str, location: str, channel: str
) -> tuple[str, str, str, str]:
    """In upper case, with NET.STA taken apart, and with the 0 that a spreadsheet drops from 00."""
    prefix, _, station = station.rpartition(".")
    location = re.sub(r"^(\d)$", r"0\1", location.replace("--", ""))
    return (prefix or network).upper(), station.upper(), location.upper(), channel.upper()


def roots(cell: str) -> tuple[complex, ...]:
    """The zeros or poles in a cell.

    >>> roots("(-19.8+20.2j) 0")
    ((-19.8+20.2j), 0j)
    """
    return tuple(map(complex, cell.split()))


def read_stations(source: StationSource) -> pd.DataFrame:
    """Read StationXML, an `Inventory`, FDSN text or a table, as one row for each epoch.

    The columns are `network, station, location, channel, latitude, longitude, elevation_m, start,
    end, dip, units, zeros, poles, sensitivity, sensitivity_hz`. An empty network or channel stands
    for any, and NaT for no limit. `units` are the sensor's input, `sensitivity` is in counts for
    one of those, and `roots` reads the zeros and poles.
    """
    if is_xml(source):
        cells = pd.DataFrame(_xml_epochs(source), columns=_COLUMNS, dtype=str)
        listed = own_table(name_of(source), cells)
        elevations_m = listed.table.numbers("elevation")
    else:
        listed = _read_table(source)
        elevations_m = _elevations_m(listed)
    if listed.table.cells.empty:
        raise InputError(f"{name_of(source)} lists no stations.")
    codes = list(map(comparable_codes, *map(listed.text, _CODES)))
    latitude, longitude = coordinates(listed)
    epochs = pd.DataFrame(codes, listed.table.cells.index, _CODES).assign(
        latitude=latitude,
        longitude=longitude,
        elevation_m=elevations_m,
        start=_times(listed, "start"),
        end=_times(listed, "end"),
        dip=_numbers(listed, "dip"),
        **{name: listed.text(name) for name in _RESPONSE},
        **{name: _numbers(listed, name) for name in _SENSITIVITY},
    )
    _check(epochs, listed.table)
    # Three components cannot all be level: programs write 0 where they were given no dip.
    dips = epochs["dip"].eq(0).groupby([epochs[code] for code in _CODES[:3]])
    alike = epochs.groupby(_CODES[:3])["channel"].transform("nunique")
    epochs["dip"] = epochs["dip"].mask(dips.transform("all") & alike.ge(3))
    return epochs.fillna({"elevation_m": 0}).drop_duplicates(ignore_index=True)


def unplaced_stations(codes: Sequence[tuple[str, str, str, str]]) -> pd.DataFrame:
    """Rows like those of `read_stations`, of which nothing but the codes is known."""
    table = pd.DataFrame(codes, columns=_CODES, dtype=str)
    always = pd.Series(pd.NaT, table.index, "datetime64[us, UTC]")
    unknown = dict.fromkeys(["latitude", "longitude", "dip", *_SENSITIVITY], np.nan)
    table = table.assign(**unknown, elevation_m=0.0, start=always, end=always)
    return table.assign(**dict.fromkeys(_RESPONSE, ""))


def _read_table(source: TableSource) -> CatalogueTable:
    def lacks(row: Sequence[str]) -> list[str]:
        missing = [] if headings_for("station", row) else ["station"]
        for axis, in_sac in _SAC_NAMES.items():
            if not any(headings_for(name, row) for name in (axis, in_sac, "position")):
                missing.append(axis)
        return missing

    listed = read_headed_table(source, lacks, {})
    # SAC's names are mapped here, since in a catalogue they must not pass for the epicentre.
    found = {axis: listed.heading(in_sac) for axis, in_sac in _SAC_NAMES.items()}
    return replace(listed, mapped={axis: one.text for axis, one in found.items() if one})


def _elevations_m(listed: CatalogueTable) -> pd.Series:
    """An elevation of 1.641 is 1641 m among decimal commas. Elsewhere it may be, or may be km."""
    if not (heading := listed.heading("elevation")):
        path = listed.table.path
        read = {one.text for one in map(listed.heading, [*_COLUMNS, "position"]) if one}
        if names := ", ".join(sorted(set(listed.table.cells) - read))[:300]:
            log.warning(f"{path}: none of {names} is read as `elevation_m`, so it is taken as 0.")
        return pd.Series(0.0, listed.table.cells.index)
    cells, metres = bare_lengths(listed, listed.cells(heading), heading.unit("elevation") != "km")
    doubtful = cells[metres & cells.str.contains("[.,]")]
    if doubtful.size and doubtful.str.fullmatch(_THOUSANDS).all():
        raise listed.table.error(
            int(doubtful.index[0]),
            f"{heading.text} is {doubtful.iloc[0]}, where the mark may be for decimals or "
            "thousands. Write whole metres with no mark, or add (km) to the heading.",
        )
    numbers = listed.numbers(heading, cells)
    return numbers.where(metres, 1000 * numbers)


def _numbers(listed: CatalogueTable, column: str) -> pd.Series:
    return listed.numbers(listed.heading(column) or Heading(column), listed.text(column))


def _times(listed: CatalogueTable, column: str) -> pd.Series:
    heading = listed.heading(column) or Heading(column)
    try:
        return parse_times(listed.text(column), heading.zone, heading.day_first)
    except CellError as error:
        raise listed.table.error(error.row, f"{heading.text} {error}") from None


def _check(epochs: pd.DataFrame, table: Table) -> None:
    if (unnamed := epochs["station"] == "").any():
        raise table.error(int(unnamed.idxmax()), "the station has no code.")
    placed = epochs["latitude"].between(-90, 90) & epochs["longitude"].between(-180, 360)
    if not placed.all():
        row = int(placed.idxmin())
        raise table.error(row, f"{epochs.at[row, 'station']} has no valid latitude and longitude.")
    for row, cell in (epochs["zeros"] + " " + epochs["poles"]).drop_duplicates().items():
        try:
            np.asarray_chkfinite(roots(cell))
        except ValueError:
            raise table.error(row, "its zeros and poles are not numbers like -4.4+4.4j.") from None


def _xml_epochs(source: StationSource) -> Iterator[list[str]]:
    for network in read_elements(source, "FDSNStationXML", "Network"):
        for station in network.findall("Station"):
            codes = [network.get("code", ""), station.get("code", "")]
            for channel in station.findall("Channel"):
                own = [channel.get("locationCode", "").strip(), channel.get("code", "")]
                try:
                    yield codes + own + _described(channel, station)
                except ValueError as error:
                    problem = f"the response of {'.'.join(codes + own)} is damaged: {error}"
                    raise InputError(f"{name_of(source)}: {problem}") from None
            if station.find("Channel") is None:
                yield [*codes, "", "", *_described(station, station)]


def _described(element: Element, station: Element) -> list[str]:
    place = [text_of(element, tag) or text_of(station, tag) for tag in _PLACE]
    times = [element.get("startDate", ""), element.get("endDate", "")]
    units = text_of(element, "Response/Stage/*/InputUnits/Name") or text_of(
        element, "Response/InstrumentSensitivity/InputUnits/Name"
    )
    # A sensor that is given as a list of gains cannot be corrected for, and is not flat.
    units *= element.find("Response/Stage[1]/ResponseList") is None
    response = [units, _analogue(element, "Zero"), _analogue(element, "Pole")]
    overall = [
        text_of(element, f"Response/InstrumentSensitivity/{t}") for t in _SENSITIVITY.values()
    ]
    return [*place, *times, text_of(element, "Dip"), *response, *overall]


def _analogue(channel: Element, tag: str) -> str:
    """The zeros or poles of every analogue stage, in radians per second."""
    values = [
        scale * complex(float(text_of(root, "Real")), float(text_of(root, "Imaginary")))
        for stage in channel.findall("Response/Stage/PolesZeros")
        if (scale := _RADIANS_PER_UNIT.get(text_of(stage, "PzTransferFunctionType").upper()))
        for root in stage.findall(tag)
    ]
    return " ".join(f"({value:.9g})" for value in values)
