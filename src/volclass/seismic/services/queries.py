"""Events and stations from FDSN services."""

import logging
from collections.abc import Iterator, Mapping
from datetime import date
from itertools import pairwise, product
from math import cos, radians
from pathlib import Path

import pandas as pd

from volclass.core.errors import InputError
from volclass.core.progress import progress
from volclass.seismic.catalogues.headings import read_catalogue_table
from volclass.seismic.catalogues.quakeml import OTHER_EVENT, quakeml_table, read_quakeml, short_id
from volclass.seismic.catalogues.reading import events_in
from volclass.seismic.seismicity import KM_PER_DEGREE
from volclass.seismic.services.fdsn import RefusedError, TooLargeError, fdsn_time, query
from volclass.seismic.settings import SubsetSettings
from volclass.seismic.stations import read_stations
from volclass.seismic.xml_files import is_xml

log = logging.getLogger(__name__)

_YEAR_S = 366 * 86400
# The subset makes the exact cut.
_RADIUS_MARGIN = 1.02
_SEISMOMETERS = "HH?,BH?,EH?,SH?,DH?,CH?,EL?,SL?,EP?,DP?"


def query_events(service: str, start: date, end: date, subset: SubsetSettings) -> pd.DataFrame:
    """The events round the centre from `start` up to `end`, a year or less at a time.

    They come as QuakeML, which may have picks, and which GeoNet does not round as it does its text.
    """
    start_s, end_s = (int(pd.Timestamp(day, tz="UTC").timestamp()) for day in (start, end))
    years = list(pairwise([*range(start_s, end_s, _YEAR_S), end_s]))
    parts: list[pd.DataFrame] = []
    options = {"includearrivals": "true"}
    boxes = _boxes(subset.centre, subset.radius_km)
    for box, year in progress(list(product(boxes, years)), "Events"):
        try:
            parts += _events(service, box | options, *year)
        except RefusedError:
            if not options:
                raise
            # The standard makes it optional. GeoNet refuses it, and sends its picks unasked.
            options = {}
            parts += _events(service, box, *year)
    if not parts:
        raise InputError(f"{service} has no events there from {start} to {end}.")
    # An event on the border between two requests is in both replies.
    source = quakeml_table(Path("The events"), pd.concat(parts).drop_duplicates("event"))
    events = events_in(source)
    for note in source.notes:
        log.warning(f"{service}: {note}")
    return events.sort_values(["time", "event"])


def query_stations(
    service: str, network: str, centre: tuple[float, float], radius_km: float
) -> pd.DataFrame:
    """Every epoch of the seismometers' channels within `radius_km`, with dip and response."""
    channels = {"network": network, "channel": _SEISMOMETERS, "level": "response"}
    parts = []
    for box in _boxes(centre, radius_km):
        with query(service, "station", {**channels, **box}) as reply:
            if reply is not None:
                parts.append(read_stations(reply))
    if not parts:
        raise InputError(f"{service} has no {network} stations within {radius_km:g} km.")
    return pd.concat(parts)


def _events(
    service: str, asked: Mapping[str, str | float], start_s: int, end_s: int
) -> Iterator[pd.DataFrame]:
    request = {**asked, "starttime": fdsn_time(start_s), "endtime": fdsn_time(end_s)}
    try:
        with query(service, "event", request) as reply:
            cells = None if reply is None else read_quakeml([reply], "")
    except TooLargeError:
        if end_s - start_s < 2:
            raise
        middle_s = (start_s + end_s) // 2
        yield from _events(service, asked, start_s, middle_s)
        yield from _events(service, asked, middle_s, end_s)
    else:
        if cells is not None and len(cells):
            yield _with_own_types(service, request, cells)


def _with_own_types(
    service: str, request: Mapping[str, str | float], cells: pd.DataFrame
) -> pd.DataFrame:
    """Types that QuakeML lacks, such as volcano-tectonic and duplicate, are in the text format."""
    if not (vague := cells["type"].eq(OTHER_EVENT)).any():
        return cells
    as_text = {key: value for key, value in request.items() if key != "includearrivals"}
    try:
        with query(service, "event", as_text | {"format": "text"}) as reply:
            if reply is None or is_xml(reply):
                return cells
            listed = read_catalogue_table(reply, {})
    except RefusedError:
        return cells
    pairs = zip(listed.text("event"), listed.text("type"), strict=True)
    types = {name: kind for name, kind in pairs if kind}
    own = cells["event"].map(lambda name: types.get(name, types.get(short_id(name), OTHER_EVENT)))
    return cells.assign(type=cells["type"].mask(vague, own))


def _boxes(centre: tuple[float, float], radius_km: float) -> list[dict[str, float]]:
    """A box round the circle, or two if it crosses the date line.

    A radius is optional in the standard, and GeoNet measures it in plain degrees, which loses the
    east and west of a circle.
    """
    north_deg = _RADIUS_MARGIN * radius_km / KM_PER_DEGREE
    south, north = max(centre[0] - north_deg, -90), min(centre[0] + north_deg, 90)
    east_deg = min(north_deg / cos(radians(max(-south, north))), 180)
    middle = (centre[1] + 180) % 360 - 180
    sides = [(middle + turn - east_deg, middle + turn + east_deg) for turn in (-360, 0, 360)]
    return [
        {
            "minlatitude": round(south, 4),
            "maxlatitude": round(north, 4),
            "minlongitude": round(max(west, -180), 4),
            "maxlongitude": round(min(east, 180), 4),
        }
        for west, east in sides
        if west < 180 and east > -180
    ]
