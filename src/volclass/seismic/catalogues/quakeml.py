"""Events from QuakeML."""

import re
from collections.abc import Iterable
from itertools import chain
from math import isfinite, nan
from pathlib import Path
from urllib.parse import quote, unquote
from xml.etree.ElementTree import Element

import pandas as pd

from volclass.core.clocks import squashed
from volclass.core.errors import InputError
from volclass.seismic.catalogues.classes import CLASS_NAME, is_volcanic
from volclass.seismic.catalogues.headings import CatalogueTable, own_table
from volclass.seismic.catalogues.nordic import volcanic_class
from volclass.seismic.catalogues.seiscomp import OWN_TYPE
from volclass.seismic.xml_files import name_of, read_elements, text_of

OTHER_EVENT = "other event"
"""What SeisComP writes for each type that QuakeML lacks."""
_ORIGIN_FIELDS = {
    "time": "time/value",
    "latitude": "latitude/value",
    "longitude": "longitude/value",
    "depth_m": "depth/value",
    "status": "evaluationStatus",
}
_COLUMNS = ["event", *_ORIGIN_FIELDS, "magnitude", "p_picks", "type", "label"]
_DIRECT_P = {"P", "p", "Pg", "Pb", "Pn", "P1"}
# In the Nordic format, 4 is no weight and 9 is a pick without absolute time.
_NORDIC_UNUSED = {"4", "9"}
# NonLinLoc gives an outlier a tiny weight, not 0. Locators scale their weights differently.
_LEAST_SHARE_OF_TOP_WEIGHT = 0.01
EVENT_ID = "smi:local/event/"
"""How the id begins that we give to an event of a table."""
RESULT_ID = "smi:local/volclass/"
"""How the id of each comment that holds one of our results begins."""


def read_quakeml(documents: Iterable[object], label: str | None = None) -> pd.DataFrame:
    """Text cells for each event, from its preferred origin and magnitude. `event` is its whole id.

    `p_picks` lists its P picks as `STATION=time`, between semicolons. `label` names the field of
    the event that gives its class: an element such as `type`, or the key of a `key=value` comment.
    Without it, the class is looked for in the usual places.
    """
    rows, offered, document = [], {"type"}, None
    for document in documents:
        for event in read_elements(document, "quakeml", "event"):
            offered |= (fields := _fields(event)).keys()
            own = _usual_class(event, fields) if label is None else fields.get(_field_name(label))
            kind = fields.get(_field_name(OWN_TYPE)) or text_of(event, "type")
            rows.append([*_event_row(event), kind, own or ""])
    if label and rows and _field_name(label) not in offered:
        raise InputError(
            f"{name_of(document)} is QuakeML, and no event in it has a field {label!r} to give its "
            f"label. They have: {', '.join(sorted(offered)[:20])}."
        )
    return pd.DataFrame(rows, columns=_COLUMNS, dtype=str)


def quakeml_table(path: Path, cells: pd.DataFrame) -> CatalogueTable:
    """The cells of `read_quakeml` with short ids, numbered from 1."""
    return own_table(path, cells.assign(event=_distinct_ids(cells["event"], cells["time"])))


def short_id(public_id: str) -> str:
    """The id that the agency's other formats use.

    >>> short_id("quakeml:usgs.gov/query?eventid=uw619&format=quakeml"), short_id("smi:nz/24p1")
    ('uw619', '24p1')
    """
    name = unquote(public_id.removeprefix(EVENT_ID).replace("~", "%"))
    if public_id == EVENT_ID + escaped_id(name):
        return name
    query = re.search(r"[?&]ev(?:ent)?id=([^&]+)", public_id, re.IGNORECASE)
    return query[1] if query else public_id.rstrip("/").rpartition("/")[2]


def escaped_id(name: str) -> str:
    """QuakeML's ids allow no percent sign, so a tilde marks each escaped byte."""
    return quote(name, safe="").replace("~", "%7E").replace("%", "~")


def _distinct_ids(public_ids: pd.Series, times: pd.Series) -> pd.Series:
    """Of events that share a short id the earliest keeps it, so a new event renames no old one."""
    owners: dict[str, str] = {}
    for _, _, public_id in sorted(zip(times == "", times, public_ids, strict=True)):
        owners.setdefault(short_id(public_id), public_id)
    short = {public_id: name for name, public_id in owners.items()}
    return public_ids.map(lambda public_id: short.get(public_id, public_id)).astype(str)


def _event_row(event: Element) -> list[str]:
    origin = _preferred(event, "origin", "preferredOriginID")
    magnitude = _preferred(event, "magnitude", "preferredMagnitudeID")
    picks = _p_picks(event, origin)
    time, *place = (text_of(origin, field) for field in _ORIGIN_FIELDS.values())
    return [
        event.get("publicID", ""),
        time or picks.get("") or min(picks.values(), default=""),
        *place,
        text_of(magnitude, "mag/value"),
        ";".join(f"{station}={time}" for station, time in picks.items()),
    ]


def _field_name(text: str) -> str:
    name = squashed(text.rpartition("}")[2])
    return "type" if name in {"eventtype", "etype"} else name


def _fields(event: Element) -> dict[str, str]:
    """The event's own words. Of fields that share a name, the first counts."""
    comments = [(one.get("id", ""), text_of(one, "text")) for one in event.findall("comment")]
    pairs = [
        *((part.tag, (part.text or "").strip() or text_of(part, "text")) for part in event),
        *event.items(),
        *(
            pair.groups()
            for _, text in comments
            for clause in re.split(r"\n|[;,](?=[\w ]+[=:])", text)
            if (pair := re.fullmatch(r"([\w ]+)[=:] *(.+)", clause.strip()))
        ),
        # SeisComP keeps a comment's key in its id.
        *((name, text) for key, text in comments if (name := short_id(key)).isidentifier()),
    ]
    return {_field_name(name): value for name, value in reversed(pairs) if value}


def _usual_class(event: Element, fields: dict[str, str]) -> str:
    """SEISAN's class, a field that is named as one, or a volcanic word. Never a result of ours."""
    comments = [*event.iterfind("comment"), *event.iterfind("origin/comment")]
    texts = [text_of(one, "text") for one in comments if RESULT_ID not in one.get("id", "")]
    # Results of version 0.2 have no ids.
    if "unfamiliar" in fields:
        fields = {name: value for name, value in fields.items() if name != "label"}
        if not any(text.startswith("unfamiliar=") for text in texts):
            fields |= dict(text.split("=", 1) for text in texts if text.startswith("label="))
    lines = [line for text in texts for line in text.splitlines()]
    named = (value for name, value in fields.items() if re.fullmatch(CLASS_NAME, name))
    typed = [value for name, value in fields.items() if name.endswith(("type", "description"))]
    found = chain(map(volcanic_class, lines), named, filter(is_volcanic, [*typed, *texts]))
    return next(filter(None, found), "")


def _preferred(event: Element, tag: str, reference: str) -> Element | None:
    """Where the event prefers none, the first that is not rejected."""
    wanted = text_of(event, reference)
    return min(
        event.findall(tag),
        key=lambda part: (part.get("publicID") != wanted, _is_rejected(part)),
        default=None,
    )


def _is_rejected(part: Element) -> bool:
    return text_of(part, "evaluationStatus") == "rejected"


def _p_picks(event: Element, origin: Element | None) -> dict[str, str]:
    """The first P pick at each station. Where the origin lists arrivals, of those that it used."""
    listed = [] if origin is None else origin.findall("arrival")
    used = {text_of(arrival, "pickID"): arrival for arrival in _with_weight(listed)}
    picks: dict[str, str] = {}
    for pick in event.findall("pick"):
        arrival = used.get(pick.get("publicID", ""))
        if (listed and arrival is None) or _is_rejected(pick):
            continue
        if text_of(pick, "nordic_pick_weight") in _NORDIC_UNUSED:
            continue
        phase = text_of(arrival, "phase") or text_of(pick, "phaseHint")
        stream, time = pick.find("waveformID"), text_of(pick, "time/value")
        if phase in _DIRECT_P and stream is not None and time:
            station = stream.get("stationCode", "")
            picks[station] = min(time, picks.get(station, time))
    return picks


def _with_weight(arrivals: list[Element]) -> list[Element]:
    """Those that counted in the location. One that states no weight did."""
    weights = list(map(_time_weight, arrivals))
    floor = _LEAST_SHARE_OF_TOP_WEIGHT * max(filter(isfinite, weights), default=0)
    return [one for one, weight in zip(arrivals, weights, strict=True) if not weight <= floor]


def _time_weight(arrival: Element) -> float:
    """`weight` and `timeUsed` are SeisComP's spellings."""
    if text_of(arrival, "timeUsed") in {"false", "0"}:
        return 0
    try:
        return float(text_of(arrival, "timeWeight") or text_of(arrival, "weight"))
    except ValueError:
        return nan
