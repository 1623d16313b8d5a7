"""Events and stations from FDSN services."""

from collections.abc import Iterator
from datetime import date
from itertools import pairwise

import pandas as pd

from volclass.core.errors import InputError
from volclass.core.progress import progress
from volclass.seismic.catalogue import read_catalogue
from volclass.seismic.fdsn import TooLargeError, fdsn_time, query
from volclass.seismic.geography import KM_PER_DEGREE
from volclass.seismic.settings import SubsetSettings
from volclass.seismic.stations import read_stations

_YEAR_S = 366 * 86400
# Services measure distance in their own ways; the subset makes the exact cut.
_RADIUS_MARGIN = 1.02


def query_events(service: str, start: date, end: date, subset: SubsetSettings) -> pd.DataFrame:
    """The events round the centre from `start` up to `end`, a year or less at a time.

    They come as QuakeML, which has picks, and which GeoNet does not round as it does its text.
    """
    start_s, end_s = (int(pd.Timestamp(day, tz="UTC").timestamp()) for day in (start, end))
    years = list(pairwise([*range(start_s, end_s, _YEAR_S), end_s]))
    area = _circle(subset.centre, subset.radius_km)
    parts = [part for year in progress(years, "Events") for part in _events(service, area, *year)]
    if not parts:
        raise InputError(f"{service} has no events there from {start} to {end}.")
    # An event on the border between two requests is in both replies.
    return pd.concat(parts).drop_duplicates("event").sort_values(["time", "event"])


def query_stations(
    service: str, network: str, centre: tuple[float, float], radius_km: float
) -> pd.DataFrame:
    """Every epoch of the vertical seismometer channels within `radius_km`."""
    channels = {"network": network, "channel": "HHZ,EHZ,SHZ,BHZ", "level": "channel"}
    with query(service, "station", {**channels, **_circle(centre, radius_km)}) as reply:
        if reply is None:
            raise InputError(f"{service} has no {network} stations within {radius_km:g} km.")
        return read_stations(reply)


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


def _circle(centre: tuple[float, float], radius_km: float) -> dict[str, float]:
    return {
        "latitude": centre[0],
        "longitude": round((centre[1] + 180) % 360 - 180, 6),
        "maxradius": round(_RADIUS_MARGIN * radius_km / KM_PER_DEGREE, 5),
    }
