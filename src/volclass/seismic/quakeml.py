"""Events from QuakeML."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element

import pandas as pd

from volclass.core.tables import Table
from volclass.seismic.xml_files import read_elements, text_of

_ORIGIN_FIELDS = {
    "time": "time/value",
    "latitude": "latitude/value",
    "longitude": "longitude/value",
    "depth_m": "depth/value",
}
_COLUMNS = ["event", *_ORIGIN_FIELDS, "magnitude", "label", "p_picks"]
_DIRECT_P = {"P", "p", "Pg", "Pb", "Pn", "P1"}


def read_quakeml(path: Path) -> Table:
    """A row for each event, numbered from 1, from its preferred origin and magnitude.

    `label` is the event's type. `p_picks` lists its P picks as `STATION=time`, between semicolons.
    """
    rows = [_event_row(event) for event in read_elements(path, "quakeml", "event")]
    cells = pd.DataFrame(rows, index=range(1, len(rows) + 1), columns=_COLUMNS, dtype=str)
    return Table(path, cells, dict(zip(_COLUMNS, _COLUMNS, strict=True)))


def _event_row(event: Element) -> list[str]:
    origin = _preferred(event, "origin", "preferredOriginID")
    magnitude = _preferred(event, "magnitude", "preferredMagnitudeID")
    picks = _p_picks(event, origin)
    time, *place = (text_of(origin, field) for field in _ORIGIN_FIELDS.values())
    return [
        _short_id(event.get("publicID", "")),
        time or min(picks.values(), default=""),
        *place,
        text_of(magnitude, "mag/value"),
        text_of(event, "type"),
        ";".join(f"{station}={time}" for station, time in picks.items()),
    ]


def _short_id(public_id: str) -> str:
    """The id that the agency's other formats use.

    >>> _short_id("quakeml:usgs.gov/query?eventid=uw619&format=quakeml"), _short_id("smi:nz/24p1")
    ('uw619', '24p1')
    """
    query = re.search(r"[?&]ev(?:ent)?id=([^&]+)", public_id, re.IGNORECASE)
    return query[1] if query else public_id.rstrip("/").rpartition("/")[2]


def _preferred(event: Element, tag: str, reference: str) -> Element | None:
    wanted = text_of(event, reference)
    return next((e for e in event.findall(tag) if e.get("publicID") == wanted), event.find(tag))


def _p_picks(event: Element, origin: Element | None) -> dict[str, str]:
    """The first P pick at each station, by the origin's phases where it lists any."""
    arrivals = [] if origin is None else origin.findall("arrival")
    phases = {text_of(arrival, "pickID"): text_of(arrival, "phase") for arrival in arrivals}
    picks: dict[str, str] = {}
    for pick in event.findall("pick"):
        phase = phases.get(pick.get("publicID", "")) if phases else text_of(pick, "phaseHint")
        stream, time = pick.find("waveformID"), text_of(pick, "time/value")
        rejected = text_of(pick, "evaluationStatus") == "rejected"
        if phase in _DIRECT_P and stream is not None and time and not rejected:
            station = stream.get("stationCode", "")
            picks[station] = min(time, picks.get(station, time))
    return picks
