"""Events and stations from FDSN services."""

from collections.abc import Iterator
from datetime import date
from itertools import pairwise, product
from math import cos, radians

import pandas as pd

from volclass.core.errors import InputError
from volclass.core.progress import progress
from volclass.seismic.catalogue import read_catalogue
from volclass.seismic.fdsn import TooLargeError, fdsn_time, query
from volclass.seismic.geography import KM_PER_DEGREE
from volclass.seismic.settings import SubsetSettings
from volclass.seismic.stations import read_stations

_YEAR_S = 366 * 86400
# The subset makes the exact cut.
_RADIUS_MARGIN = 1.02


def query_events(service: str, start: date, end: date, subset: SubsetSettings) -> pd.DataFrame:
    """The events round the centre from `start` up to `end`, a year or less at a time.

    They come as QuakeML, which may have picks, and which GeoNet does not round as it does its text.
    """
    start_s, end_s = (int(pd.Timestamp(day, tz="UTC").timestamp()) for day in (start, end))
    years = list(pairwise([*range(start_s, end_s, _YEAR_S), end_s]))
    asked = progress(list(product(_boxes(subset.centre, subset.radius_km), years)), "Events")
    parts = [part for box, year in asked for part in _events(service, box, *year)]
    if not parts:
        raise InputError(f"{service} has no events there from {start} to {end}.")
    # An event on the border between two requests is in both replies.
    return pd.concat(parts).drop_duplicates("event").sort_values(["time", "event"])


def query_stations(
    service: str, network: str, centre: tuple[float, float], radius_km: float
) -> pd.DataFrame:
    """Every epoch of the vertical seismometer channels within `radius_km`."""
    channels = {"network": network, "channel": "HHZ,EHZ,SHZ,BHZ", "level": "channel"}
    parts = []
    for box in _boxes(centre, radius_km):
        with query(service, "station", {**channels, **box}) as reply:
            if reply is not None:
                parts.append(read_stations(reply))
    if not parts:
        raise InputError(f"{service} has no {network} stations within {radius_km:g} km.")
    return pd.concat(parts)


def _events(
    service: str, area: dict[str, float], start_s: int, end_s: int
) -> Iterator[pd.DataFrame]:
    period = {"starttime": fdsn_time(start_s), "endtime": fdsn_time(end_s)}
    try:
        with query(service, "event", {**period, **area}) as reply:
            if reply is not None:
                yield read_catalogue(reply)
    except TooLargeError:
        if end_s - start_s < 2:
            raise
        middle_s = (start_s + end_s) // 2
        yield from _events(service, area, start_s, middle_s)
        yield from _events(service, area, middle_s, end_s)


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
