"""Streaming the XML formats, a hundred times faster than building ObsPy's objects."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml.ElementTree import iterparse

from volclass.core.errors import InputError

_SNIFFED_BYTES = 64


def is_xml(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(_SNIFFED_BYTES).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<")


def read_elements(path: Path, root: str, tag: str) -> Iterator[Element]:
    """Each `tag` element, with namespaces dropped, in a document whose root must be `root`."""
    try:
        with path.open("rb") as file:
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
