"""SeisComP's XML, turned into QuakeML by the stylesheet that ObsPy's reader uses."""

from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

from volclass.seismic.xml_files import read_elements, text_of

OWN_TYPE = "SeisComP type"
"""The key of the comment that keeps an event's type. QuakeML has no volcanic ones."""
_STYLESHEET = "data/scml_0.14__quakeml_1.2.xsl"
_NAMESPACE = "http://geofon.gfz.de/ns/seiscomp-schema/0.14"
_REFERENCES = ("originReference", "focalMechanismReference", "amplitudeID", "pickID")


def seiscomp_as_quakeml(path: Path) -> Iterator[bytes]:
    """A document for each event. The stylesheet would search a whole file for each one's parts."""
    from lxml.etree import fromstring

    for parameters in read_elements(path, "seiscomp", "EventParameters"):
        parts = {part.get("publicID", ""): part for part in parameters}
        for event in parameters.findall("event"):
            if (kind := text_of(event, "type")) and kind != "earthquake":
                SubElement(SubElement(event, "comment"), "text").text = f"{OWN_TYPE}: {kind}"
            root = Element("seiscomp", xmlns=_NAMESPACE)
            SubElement(root, "EventParameters").extend(_with_references(event, parts))
            yield bytes(_stylesheet()(fromstring(tostring(root))))


def _with_references(event: Element, parts: dict[str, Element]) -> list[Element]:
    """The event, and all that it refers to, however indirectly."""
    if (preferred := text_of(event, "preferredOriginID")) and not event.findall("originReference"):
        SubElement(event, "originReference").text = preferred
    found, seen = [event], {event.get("publicID")}
    for part in found:
        for name in (text_of(one, ".") for tag in _REFERENCES for one in part.iter(tag)):
            if name in parts and name not in seen:
                seen.add(name)
                found.append(parts[name])
    return found


@cache
def _stylesheet() -> Any:
    from lxml.etree import XSLT, fromstring

    return XSLT(fromstring((files("obspy.io.seiscomp") / _STYLESHEET).read_bytes()))
