"""Classified events as QuakeML: the user's own, with each result added as comments.

QuakeML has no place for volcanic classes, and most tools drop other namespaces. So a result reads
`label=LP`, `probability:LP=0.8100`, `unfamiliar=false`.
"""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape, quoteattr

import pandas as pd
from lxml.etree import QName, XMLSyntaxError, fromstring, iterparse, tostring

from volclass.core.errors import InputError
from volclass.core.files import replacing
from volclass.core.output import iso_times
from volclass.seismic.catalogues.quakeml import EVENT_ID, RESULT_ID, escaped_id
from volclass.seismic.catalogues.sources import catalogue_files, quakeml_documents
from volclass.seismic.xml_files import CatalogueSource, name_of, open_xml

_BED = "http://quakeml.org/xmlns/bed/1.2"
_NAMESPACES = {None: _BED, "q": "http://quakeml.org/xmlns/quakeml/1.2"}
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_RETURN = {"\r": "&#13;"}
# The schema's pattern, and a URI, which has one fragment at most.
_PUBLIC_ID = re.compile(
    r"(?!.*#.*#)(?:smi|quakeml):\w[\w.*()~'-]{2,}/[\w.*()~'-][\w.*()+?~'=,;#/&-]*"
)
_AUTOMATIC = "<evaluationMode>automatic</evaluationMode>"
_NO_CLASSES = {"event", "label", "unfamiliar", "labelled_by"}
_RESULT_OF_0_2 = ("label=", "probability:", "unfamiliar=", "synthetic_model=")


def write_quakeml(
    events: pd.DataFrame,
    classified: pd.DataFrame,
    path: Path,
    synthetic: bool = False,
    source: "CatalogueSource | None" = None,
    networks: Mapping[str, str] | None = None,
) -> None:
    """Write the `events` that `classified` has (`event, label`, each class, `unfamiliar`).

    Those that were read from QuakeML, SeisComP or Nordic files in `source` keep all that they had,
    and go out even with no result: the largest events are the ones that clip. The others'
    picks take their station's code in `networks`.
    """
    verdicts = dict(zip(classified["event"].tolist(), _rows(classified), strict=True))
    own = (
        events.dropna(subset="public_id") if "public_id" in events else events.assign(public_id="")
    )
    names = dict(own.loc[own["public_id"] != "", ["public_id", "event"]].to_numpy().tolist())
    namespaces, written, wanted = dict(_NAMESPACES), {}, {*verdicts, *names.values()}

    def result(name: str) -> str:
        mark, prefix = ["synthetic_model=true"] * synthetic, f"{RESULT_ID}{escaped_id(name)}"
        notes = enumerate(_notes(verdicts[name]) + mark if name in verdicts else [])
        return "".join(f'<comment id="{prefix}/{n}">{_text("text", x)}</comment>' for n, x in notes)

    # As in reading, the last of an event's revisions counts.
    for event in _own_events(source) if names and source is not None else ():
        if name := names.get(event.get("publicID")):
            _add_result(event, result(name))
            written[name] = tostring(event, encoding="utf-8", with_tail=False) + b"\n"
            # ObsPy reads only the extensions that the root declares.
            namespaces = event.nsmap | namespaces
    declared = (f"xmlns{f':{p}' if p else ''}={quoteattr(uri)}" for p, uri in namespaces.items())
    with replacing(path) as draft, draft.open("wb") as file:
        file.write(
            f'<?xml version="1.0" encoding="UTF-8"?>\n<q:quakeml {" ".join(declared)}>\n'
            f'<eventParameters publicID="{RESULT_ID}classified">\n'.encode()
        )
        for row in _rows(events.assign(time=iso_times(events["time"]))):
            if (name := row["event"]) in wanted:
                file.write(written.get(name) or _new_event(row, result(name), networks or {}))
        file.write(b"</eventParameters>\n</q:quakeml>\n")


def _rows(table: pd.DataFrame) -> Iterator[dict[str, Any]]:
    names = list(table)
    return (dict(zip(names, row, strict=True)) for row in table.to_numpy(object))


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


def _add_result(event: Any, result: str) -> None:
    """In place of any earlier one, and first, since the schema wants extensions to come last."""
    comments = {one: one.findtext("{*}text") or "" for one in event.findall("{*}comment")}
    of_0_2 = any(t.startswith("unfamiliar=") and not c.get("id") for c, t in comments.items())
    for comment, text in comments.items():
        if RESULT_ID in comment.get("id", "") or (of_0_2 and text.startswith(_RESULT_OF_0_2)):
            event.remove(comment)
    place = max((event.index(one) + 1 for one in event.findall("{*}comment")), default=0)
    event[place:place] = list(fromstring(f'<event xmlns="{_BED}">{result}</event>'))


def _notes(verdict: Mapping[Any, Any]) -> list[str]:
    """An event that the model could not measure has only people's label."""
    classes = [name for name in verdict if name not in _NO_CLASSES]
    by_model = [f"probability:{name}={verdict[name]:.4f}" for name in classes]
    by_model.append(f"unfamiliar={str(verdict['unfamiliar']).lower()}")
    return [
        f"label={verdict['label']}",
        *(by_model if pd.notna(verdict["unfamiliar"]) else []),
        *([f"labelled_by={by}"] if (by := verdict.get("labelled_by", "model")) != "model" else []),
    ]


def _new_event(row: Mapping[Any, Any], result: str, networks: Mapping[str, str]) -> bytes:
    """All that a table said of the event. As elements it would take five times as long."""
    name = escaped_id(row["event"])
    public_id = row["event"] if _PUBLIC_ID.fullmatch(row["event"]) else EVENT_ID + name
    kind = row.get("type") or ""
    parts = [_text("type", kind.lower())] if kind and _is_standard(kind.lower()) else []
    for key, value in {"type": kind * (not parts), "class": row.get("label")}.items():
        if value:
            parts.append(f"<comment>{_text('text', f'{key}={value}')}</comment>")
    parts.append(result)
    picks = [pick.partition("=")[::2] for pick in (row.get("p_picks") or "").split(";") if pick]
    if located := pd.notna(row.get("latitude")):
        place = {key: row[key] for key in ("latitude", "longitude")}
        depth_m = round(1000 * row["depth_km"], 3)
        parts.append(_preferred("origin", name, time=row["time"], **place, depth=depth_m))
    is_detection = row.get("found_by", "catalogue") != "catalogue"
    # An origin must have a place, so the time of an unlocated event is a pick at no station.
    for number, (station, picked) in enumerate([("", row["time"])] * (not located) + picks):
        codes = networks.get(station, ""), station
        network, code = (quoteattr(_NOT_IN_XML.sub("", one)) for one in codes)
        mode = _AUTOMATIC * bool(row.get("automatic_picks") if station else is_detection)
        parts.append(
            f'<pick publicID="smi:local/pick/{name}/{number}">'
            f"<time>{_text('value', picked)}</time><waveformID networkCode={network} "
            f"stationCode={code}/><phaseHint>P</phaseHint>{mode}</pick>"
        )
    if pd.notna(row.get("magnitude")):
        parts.append(_preferred("magnitude", name, mag=row["magnitude"]))
    return f"<event publicID={quoteattr(public_id)}>{''.join(parts)}</event>\n".encode()


def _is_standard(kind: str) -> bool:
    from obspy.core.event.header import EventType

    return kind in EventType.keys()  # noqa: SIM118


def _text(tag: str, text: str) -> str:
    return f"<{tag}>{escape(_NOT_IN_XML.sub('', text), _RETURN)}</{tag}>"


def _preferred(tag: str, name: str, **quantities: str | float) -> str:
    """An event's only origin or magnitude."""
    public_id, link = f"smi:local/{tag}/{name}", f"preferred{tag.capitalize()}ID"
    known = (f"<{key}><value>{x}</value></{key}>" for key, x in quantities.items() if pd.notna(x))
    return f'<{tag} publicID="{public_id}">{"".join(known)}</{tag}><{link}>{public_id}</{link}>'
