"""Where each sensor stood, and when."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

import pandas as pd

from volclass.core.errors import InputError
from volclass.core.tables import Table, read_table
from volclass.seismic.xml_files import is_xml, read_elements, text_of

_SPELLINGS = {
    "network": ["net", "network_code"],
    "station": ["sta", "station_code", "code", "name"],
    "location": ["loc", "location_code"],
    "channel": ["cha", "chan", "channel_code"],
    "latitude": ["lat", "stla"],
    "longitude": ["lon", "long", "lng", "stlo"],
    "elevation_m": ["elevation", "elev", "elev_m", "altitude", "stel"],
    "start": ["start_time", "start_date", "on_date"],
    "end": ["end_time", "end_date", "off_date"],
}
_CODES = ["network", "station", "location", "channel"]
# In a SEED code the middle letter is the instrument; HLZ and BLZ are older names of HNZ and BNZ.
_VERTICAL_VELOCITY = re.compile(r"(?![HB]LZ)(?:.[HLPX ]|.|)Z", re.IGNORECASE)


def is_vertical_velocity(channel: str) -> bool:
    """Whether a channel's code, or its whole id, is that of a seismometer's vertical component.

    >>> [is_vertical_velocity(code) for code in ["NZ.FWVZ.10.HHZ", "EHZ", "HNZ", "HHE", "HDF"]]
    [True, True, False, False, False]
    """
    return _VERTICAL_VELOCITY.fullmatch(channel.rpartition(".")[2]) is not None


def station_of(channel: str) -> str:
    """The station's code in a channel's id, NETWORK.STATION.LOCATION.CHANNEL."""
    return channel.split(".")[1]


def comparable_codes(codes: pd.DataFrame) -> pd.DataFrame:
    """In upper case, and with the 0 that a spreadsheet drops from a location such as 00."""
    padded = codes.assign(location=codes["location"].str.replace(r"^(\d)$", r"0\1", regex=True))
    return padded.assign(**{name: padded[name].str.upper() for name in padded})


def read_stations(path: Path) -> pd.DataFrame:
    """Read StationXML, FDSN text or a table, as one row for each epoch.

    The columns are `network, station, location, channel, latitude, longitude, elevation_m, start,
    end`. An empty network or channel stands for any, and NaT for no limit.
    """
    path = Path(path)
    if is_xml(path):
        cells = pd.DataFrame(_xml_epochs(path), columns=list(_SPELLINGS), dtype=str)
        table = Table(path, cells.set_axis(cells.index + 1), {name: name for name in _SPELLINGS})
    else:
        table = read_table(path, _SPELLINGS, required=["station", "latitude", "longitude"])
        cells = table.cells.reindex(columns=list(_SPELLINGS), fill_value="").astype(str)
        table = Table(path, cells, table.headings, table.decimal_comma)
    if cells.empty:
        raise InputError(f"{path} lists no stations.")
    epochs = table.cells[_CODES].assign(
        **{name: table.numbers(name) for name in ("latitude", "longitude", "elevation_m")},
        **{name: table.times(name) for name in ("start", "end")},
    )
    placed = epochs["latitude"].between(-90, 90) & epochs["longitude"].between(-180, 360)
    if not placed.all():
        row = int(placed.idxmin())
        raise table.error(row, f"{epochs.at[row, 'station']} has no valid latitude and longitude.")
    if (unnamed := epochs["station"] == "").any():
        raise table.error(int(unnamed.idxmax()), "the station has no code.")
    network, _, station = (epochs["station"].str.rpartition(".")[part] for part in range(3))
    epochs["network"], epochs["station"] = epochs["network"].mask(network != "", network), station
    epochs["location"] = epochs["location"].replace("--", "")
    epochs[_CODES] = comparable_codes(epochs[_CODES])
    return epochs.fillna({"elevation_m": 0}).drop_duplicates(ignore_index=True)


def _xml_epochs(path: Path) -> Iterator[list[str]]:
    for network in read_elements(path, "FDSNStationXML", "Network"):
        for station in network.findall("Station"):
            codes = [network.get("code", ""), station.get("code", "")]
            for channel in station.findall("Channel"):
                own = [channel.get("locationCode", "").strip(), channel.get("code", "")]
                yield codes + own + _place_and_time(channel)
            if station.find("Channel") is None:
                yield [*codes, "", "", *_place_and_time(station)]


def _place_and_time(element: Element) -> list[str]:
    place = [text_of(element, tag) for tag in ("Latitude", "Longitude", "Elevation")]
    return [*place, element.get("startDate", ""), element.get("endDate", "")]
