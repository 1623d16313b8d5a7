"""Streaming the XML formats, a hundred times faster than building ObsPy's objects."""

import io
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, TypeAlias
from xml.etree.ElementTree import Element, ParseError

import pandas as pd
from defusedxml.ElementTree import iterparse

from volclass.core.errors import InputError

if TYPE_CHECKING:
    from obspy import Catalog, Inventory

CatalogueSource: TypeAlias = "Path | str | pd.DataFrame | Catalog"
StationSource: TypeAlias = "Path | str | pd.DataFrame | Inventory"
_OBSPY = {"quakeml": ("Catalog", "QUAKEML"), "FDSNStationXML": ("Inventory", "STATIONXML")}
_SNIFFED_BYTES = 64


def name_of(source: object) -> Path:
    """What messages call a file, or an object that stands for one."""
    return Path(source if isinstance(source, Path | str) else f"The {type(source).__name__}")


def is_xml(source: "CatalogueSource | StationSource") -> bool:
    """Whether it is for `read_elements`: an XML file, or one of ObsPy's objects."""
    if not isinstance(source, Path | str):
        return not isinstance(source, pd.DataFrame)
    if not Path(source).is_file():
        return False
    with Path(source).open("rb") as file:
        return file.read(_SNIFFED_BYTES).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<")


def xml_root(path: Path) -> str:
    """The name of the outermost element, or "" if the file breaks off before it."""
    with suppress(ParseError, ValueError, LookupError), path.open("rb") as file:
        for _, element in iterparse(file, ["start"]):
            return str(element.tag.rpartition("}")[2])
    return ""


def open_xml(source: object, root: str) -> IO[bytes]:
    """A file, its content, or the ObsPy object whose format has that `root`."""
    if isinstance(source, io.BytesIO):
        return source
    return Path(source).open("rb") if isinstance(source, Path | str) else _written(source, root)


def read_elements(source: object, root: str, tag: str) -> Iterator[Element]:
    """Each `tag` element, with namespaces dropped, in a document whose root must be `root`."""
    path = name_of(source)
    try:
        with open_xml(source, root) as file:
            for _, element in iterparse(file):
                element.tag = element.tag.rpartition("}")[2]
                if element.tag == tag:
                    yield element
                    element.clear()
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(f"{path} cannot be read as XML: {error}.") from None
    if element.tag != root:
        raise InputError(f"{path} is XML, but its root is <{element.tag}> and not <{root}>.")


def text_of(element: Element | None, path: str) -> str:
    return "" if element is None else element.findtext(path, "").strip()


def _written(source: object, root: str) -> IO[bytes]:
    """An ObsPy object is read through its file format, so that the two cannot differ."""
    import obspy

    kind, file_format = _OBSPY[root]
    if not isinstance(source, getattr(obspy, kind)):
        raise InputError(f"{name_of(source)} is not a path, a DataFrame or an ObsPy {kind}.")
    with warnings.catch_warnings(action="ignore"):
        source.write(file := io.BytesIO(), file_format)
    file.seek(0)
    return file
