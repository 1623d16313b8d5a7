"""Where each sensor stood and when, which way it pointed, and how it responded."""

import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from math import pi
from xml.etree.ElementTree import Element

import numpy as np
import pandas as pd

from volclass.core.cells import without_thousands
from volclass.core.errors import InputError
from volclass.core.tables import Table, read_table
from volclass.seismic.xml_files import StationSource, is_xml, name_of, read_elements, text_of

log = logging.getLogger(__name__)


def _with_units(headings: str, units: str) -> list[str]:
    return [heading + unit for heading in headings.split() for unit in ["", *units.split()]]


_SPELLINGS = {
    "network": ["net", "network_code", "red", "rete", "réseau", "rede", "jaringan"],
    "station": [
        *("sta", "station_code", "code", "name"),
        *("estación", "estacion", "stazione", "estação", "stasiun"),
    ],
    "location": ["loc", "location_code"],
    "channel": ["cha", "chan", "channel_code", "canal", "canale", "kanal"],
    "latitude": _with_units("latitude lat stla latitud latitudine lintang", "n deg dd"),
    "longitude": _with_units("longitude lon long lng stlo longitud longitudine bujur", "e deg dd"),
    "elevation_m": _with_units(
        "elevation elev altitude alt height stel elevación elevacion altitud altura quota elevação "
        "elevasi ketinggian",
        "m masl msnm mslm mdpl",
    ),
    "start": _with_units("start start_time start_date on_date inicio inizio début mulai", "utc"),
    "end": _with_units("end end_time end_date off_date fin fine fim selesai", "utc"),
    "dip": [],
    "units": ["scale_units", "input_units"],
    "zeros": [],
    "poles": [],
}
_PLACE = ("Latitude", "Longitude", "Elevation")
_CODES = ["network", "station", "location", "channel"]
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
    end, dip, units, zeros, poles`. An empty network or channel stands for any, and NaT for no
    limit. `units` are the sensor's input, and `roots` reads the last two.
    """
    path = name_of(source)
    if is_xml(source):
        cells = pd.DataFrame(_xml_epochs(source), columns=list(_SPELLINGS), dtype=str)
        table = Table(path, cells.set_axis(cells.index + 1), {name: name for name in _SPELLINGS})
    else:
        table = read_table(source, _SPELLINGS, required=["station", "latitude", "longitude"])
        if "elevation_m" not in table and (unread := set(table.cells) - set(_SPELLINGS)):
            names = ", ".join(sorted(unread))[:300]
            log.warning(f"{path}: none of {names} is read as `elevation_m`, so it is taken as 0.")
        cells = table.cells.reindex(columns=list(_SPELLINGS), fill_value="").astype(str)
        table = _without_thousands(replace(table, cells=cells))
    if cells.empty:
        raise InputError(f"{path} lists no stations.")
    codes = [comparable_codes(*row) for row in table.cells[_CODES].to_numpy()]
    epochs = pd.DataFrame(codes, table.cells.index, _CODES).assign(
        **{name: table.numbers(name) for name in ("latitude", "longitude", "elevation_m")},
        **{name: table.times(name) for name in ("start", "end")},
        dip=table.numbers("dip"),
        **{name: table.cells[name] for name in ("units", "zeros", "poles")},
    )
    _check(epochs, table)
    # Three components cannot all be level: programs write 0 where they were given no dip.
    dips = epochs["dip"].eq(0).groupby([epochs[code] for code in _CODES[:3]])
    alike = epochs.groupby(_CODES[:3])["channel"].transform("nunique")
    epochs["dip"] = epochs["dip"].mask(dips.transform("all") & alike.ge(3))
    return epochs.fillna({"elevation_m": 0}).drop_duplicates(ignore_index=True)


def _without_thousands(table: Table) -> Table:
    """An elevation of 1.641 is 1641 m among decimal commas. Elsewhere it may be, or may be km."""
    heights = without_thousands(table.cells["elevation_m"], table.cells["latitude"])
    doubtful = heights[heights.str.contains("[.,]")]
    if doubtful.size and doubtful.str.fullmatch(_THOUSANDS).all():
        raise table.error(
            int(doubtful.index[0]),
            f"{table.headings['elevation_m']} is {doubtful.iloc[0]}, where the mark may be for "
            "decimals or thousands. Write whole metres, with no mark.",
        )
    return replace(table, cells=table.cells.assign(elevation_m=heights))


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
    return [*place, *times, text_of(element, "Dip"), *response]


def _analogue(channel: Element, tag: str) -> str:
    """The zeros or poles of every analogue stage, in radians per second."""
    values = [
        scale * complex(float(text_of(root, "Real")), float(text_of(root, "Imaginary")))
        for stage in channel.findall("Response/Stage/PolesZeros")
        if (scale := _RADIANS_PER_UNIT.get(text_of(stage, "PzTransferFunctionType").upper()))
        for root in stage.findall(tag)
    ]
    return " ".join(f"({value:.9g})" for value in values)
