"""Classified events as QuakeML."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, tostring

import pandas as pd

from volclass.core.files import replacing

_OPENING = (
    '<?xml version="1.0" encoding="UTF-8"?>\n'
    '<q:quakeml xmlns:q="http://quakeml.org/xmlns/quakeml/1.2" '
    'xmlns="http://quakeml.org/xmlns/bed/1.2">\n'
    '<eventParameters publicID="smi:local/volclass/classified">\n'
)
_CLOSING = "</eventParameters>\n</q:quakeml>\n"
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def write_quakeml(
    events: pd.DataFrame, classified: pd.DataFrame, path: Path, synthetic: bool = False
) -> None:
    """Write the `events` that `classified` has (`event, label`, each class, `unfamiliar`).

    QuakeML has no place for volcanic classes, and most tools drop other namespaces, so each result
    is a comment: `label=LP`, `probability:LP=0.8100`, `unfamiliar=false`.
    """
    verdicts = classified.set_index("event").to_dict("index")
    with replacing(path) as draft, draft.open("w", encoding="utf-8") as file:
        file.write(_OPENING)
        for event in events[events["event"].isin(verdicts)].to_dict("records"):
            notes = _notes(verdicts[event["event"]]) + ["synthetic_model=true"] * synthetic
            file.write(_NOT_IN_XML.sub("", tostring(_event(event, notes), "unicode")) + "\n")
        file.write(_CLOSING)


def _notes(verdict: Mapping[Any, Any]) -> list[str]:
    classes = [name for name in verdict if name not in {"label", "unfamiliar"}]
    return [
        f"label={verdict['label']}",
        *(f"probability:{name}={verdict[name]:.4f}" for name in classes),
        f"unfamiliar={str(verdict['unfamiliar']).lower()}",
    ]


def _event(event: Mapping[Any, Any], notes: list[str]) -> Element:
    # QuakeML's ids allow no percent sign, so a tilde marks each escaped byte.
    name = quote(event["event"], safe="").replace("~", "%7E").replace("%", "~")
    element = Element("event", publicID=f"smi:local/event/{name}")
    for note in notes:
        SubElement(SubElement(element, "comment"), "text").text = note
    time = f"{event['time']:%Y-%m-%dT%H:%M:%S.%fZ}"
    if pd.isna(event["latitude"]):
        # An origin must have a place, so an unlocated event gets a pick.
        pick = _part(element, "pick", name, time=time)
        SubElement(pick, "waveformID", networkCode="", stationCode="")
        SubElement(pick, "phaseHint").text = "P"
    else:
        place = {key: event[key] for key in ("latitude", "longitude")}
        depth_m = round(1000 * event["depth_km"], 3)
        origin = _part(element, "origin", name, time=time, **place, depth=depth_m)
        SubElement(element, "preferredOriginID").text = origin.get("publicID")
    if pd.notna(event["magnitude"]):
        magnitude = _part(element, "magnitude", name, mag=event["magnitude"])
        SubElement(element, "preferredMagnitudeID").text = magnitude.get("publicID")
    return element


def _part(event: Element, tag: str, name: str, **quantities: str | float) -> Element:
    part = SubElement(event, tag, publicID=f"smi:local/{tag}/{name}")
    for quantity, value in quantities.items():
        if pd.notna(value):
            SubElement(SubElement(part, quantity), "value").text = str(value)
    return part
