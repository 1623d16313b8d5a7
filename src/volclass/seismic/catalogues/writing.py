"""Classified events as QuakeML: the user's own, with each result added as comments.

QuakeML has no place for volcanic classes, and most tools drop other namespaces. So a result reads
`label=LP`, `probability:LP=0.8100`, `unfamiliar=false`.
"""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote
from xml.sax.saxutils import quoteattr

import pandas as pd
from lxml.etree import Element, QName, SubElement, XMLSyntaxError, iterparse, tostring

from volclass.core.errors import InputError
from volclass.core.files import replacing
from volclass.seismic.catalogues.quakeml import RESULT_ID
from volclass.seismic.catalogues.sources import catalogue_files, quakeml_documents
from volclass.seismic.xml_files import CatalogueSource, name_of, open_xml

_BED = "http://quakeml.org/xmlns/bed/1.2"
_NAMESPACES = {None: _BED, "q": "http://quakeml.org/xmlns/quakeml/1.2"}
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_PUBLIC_ID = re.compile(r"(?:smi|quakeml):\w[\w.*()~'-]{2,}/[\w.*()~'-][\w.*()+?~'=,;#/&-]*")
_RESULT_OF_0_2 = ("label=", "probability:", "unfamiliar=", "synthetic_model=")


def write_quakeml(
    events: pd.DataFrame,
    classified: pd.DataFrame,
    path: Path,
    synthetic: bool = False,
    source: "CatalogueSource | None" = None,
) -> None:
    """Write the `events` that `classified` has (`event, label`, each class, `unfamiliar`).

    Those that were read from QuakeML, SeisComP or Nordic files in `source` keep all that they had,
    and go out even with no result: the largest events are the ones that clip.
    """
    verdicts = classified.set_index("event").to_dict("index")
    is_own = events["public_id"].fillna("").ne("") if "public_id" in events else False
    rows = events[events["event"].isin(verdicts) | is_own].to_dict("records")
    names = {row["public_id"]: row["event"] for row in rows if pd.notna(row.get("public_id"))}
    namespaces, written = dict(_NAMESPACES), {}

    def with_result(event: Any, name: str) -> bytes:
        mark = ["synthetic_model=true"] * synthetic
        _add_result(event, name, _notes(verdicts[name]) + mark if name in verdicts else [])
        return bytes(tostring(event, encoding="utf-8", with_tail=False)) + b"\n"

    # As in reading, the last of an event's revisions counts.
    for event in _own_events(source) if names and source is not None else ():
        if name := names.get(event.get("publicID")):
            written[name] = with_result(event, name)
            # ObsPy reads only the extensions that the root declares.
            namespaces = event.nsmap | namespaces
    declared = (f"xmlns{f':{p}' if p else ''}={quoteattr(uri)}" for p, uri in namespaces.items())
    with replacing(path) as draft, draft.open("wb") as file:
        file.write(
            f'<?xml version="1.0" encoding="UTF-8"?>\n<q:quakeml {" ".join(declared)}>\n'
            f'<eventParameters publicID="{RESULT_ID}classified">\n'.encode()
        )
        for row in rows:
            file.write(written.get(row["event"]) or with_result(_new_event(row), row["event"]))
        file.write(b"</eventParameters>\n</q:quakeml>\n")


def _own_events(source: CatalogueSource) -> Iterator[Any]:
    for document in quakeml_documents(catalogue_files(source), whole=True):
        try:
            with open_xml(document, "quakeml") as file:
                for _, event in iterparse(file, tag="{*}event", resolve_entities=False):
                    if (own := QName(event).namespace or "") != _BED:
                        for part in event.iter(f"{{{own}}}*"):
                            part.tag = QName(_BED, QName(part).localname)
                    yield event
                    event.clear()
        except XMLSyntaxError as error:
            raise InputError(f"{name_of(document)} cannot be read as XML: {error}.") from None


def _add_result(event: Any, name: str, notes: list[str]) -> None:
    """In place of any earlier one, and first, since the schema wants extensions to come last."""
    comments = {one: one.findtext("{*}text") or "" for one in event.findall("{*}comment")}
    of_0_2 = any(t.startswith("unfamiliar=") and not c.get("id") for c, t in comments.items())
    for comment, text in comments.items():
        if RESULT_ID in comment.get("id", "") or (of_0_2 and text.startswith(_RESULT_OF_0_2)):
            event.remove(comment)
    place = max((event.index(one) + 1 for one in event.findall("{*}comment")), default=0)
    for number, note in enumerate(notes):
        comment = _child(event, "comment", id=f"{RESULT_ID}{_escaped(name)}/{number}")
        _child(comment, "text", note)
        event.insert(place + number, comment)


def _notes(verdict: Mapping[Any, Any]) -> list[str]:
    classes = [name for name in verdict if name not in {"label", "unfamiliar", "labelled_by"}]
    return [
        f"label={verdict['label']}",
        *(f"probability:{name}={verdict[name]:.4f}" for name in classes),
        f"unfamiliar={str(verdict['unfamiliar']).lower()}",
        *([f"labelled_by={by}"] if (by := verdict.get("labelled_by", "model")) != "model" else []),
    ]


def _new_event(row: Mapping[Any, Any]) -> Any:
    """All that a table said of the event."""
    from obspy.core.event.header import EventType

    name = _escaped(row["event"])
    public_id = row["event"] if _PUBLIC_ID.fullmatch(row["event"]) else f"smi:local/event/{name}"
    event = Element(QName(_BED, "event"), nsmap={None: _BED}, publicID=public_id)
    kind = row.get("type") or ""
    if standard := kind.lower() in EventType.keys():  # noqa: SIM118
        _child(event, "type", kind.lower())
    for key, value in {"type": kind * (not standard), "class": row.get("label")}.items():
        if value:
            _child(_child(event, "comment"), "text", f"{key}={value}")
    time = f"{row['time']:%Y-%m-%dT%H:%M:%S.%fZ}"
    picks = [pick.partition("=")[::2] for pick in (row.get("p_picks") or "").split(";") if pick]
    if located := pd.notna(row.get("latitude")):
        place = {key: row[key] for key in ("latitude", "longitude")}
        depth_m = round(1000 * row["depth_km"], 3)
        origin = _part(event, "origin", name, time=time, **place, depth=depth_m)
        _child(event, "preferredOriginID", origin.get("publicID"))
    # An origin must have a place, so the time of an unlocated event is a pick at no station.
    for number, (station, picked) in enumerate([("", time)] * (not located) + picks):
        pick = _part(event, "pick", f"{name}/{number}", time=picked)
        _child(pick, "waveformID", networkCode="", stationCode=_NOT_IN_XML.sub("", station))
        _child(pick, "phaseHint", "P")
    if pd.notna(row.get("magnitude")):
        magnitude = _part(event, "magnitude", name, mag=row["magnitude"])
        _child(event, "preferredMagnitudeID", magnitude.get("publicID"))
    return event


def _escaped(name: str) -> str:
    """QuakeML's ids allow no percent sign, so a tilde marks each escaped byte."""
    return quote(name, safe="").replace("~", "%7E").replace("%", "~")


def _child(parent: Any, tag: str, text: str | None = None, **attributes: str) -> Any:
    child = SubElement(parent, QName(_BED, tag), attributes)
    child.text = text and _NOT_IN_XML.sub("", text)
    return child


def _part(event: Any, tag: str, name: str, **quantities: str | float) -> Any:
    part = _child(event, tag, publicID=f"smi:local/{tag}/{name}")
    for quantity, value in quantities.items():
        if pd.notna(value):
            _child(_child(part, quantity), "value", str(value))
    return part
