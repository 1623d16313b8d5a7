"""Which format a catalogue is in, and which files of a folder belong to it."""

import io
import logging
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from pathlib import Path

import pandas as pd

from volclass.core.errors import InputError
from volclass.core.files import find_files
from volclass.seismic.catalogues import nordic, quakemigrate
from volclass.seismic.catalogues.seiscomp import seiscomp_as_quakeml
from volclass.seismic.xml_files import CatalogueSource, is_xml, xml_root

log = logging.getLogger(__name__)

_TABLES = {".csv", ".tsv", ".txt", ".xlsx", ".parquet"}
_SNIFFED_BYTES = 400


class Format(Enum):
    """In the order of preference, where a folder holds several."""

    S_FILE = auto()
    QUAKEMIGRATE = auto()
    QUAKEML = auto()
    SEISCOMP = auto()
    NORDIC = auto()
    TABLE = auto()

    @property
    def has_events(self) -> bool:
        """Whether it is read as QuakeML, and not as rows."""
        return self not in (Format.QUAKEMIGRATE, Format.TABLE)


def format_of(source: CatalogueSource) -> Format:
    if not isinstance(source, Path | str):
        return Format.TABLE if isinstance(source, pd.DataFrame) else Format.QUAKEML
    if not (path := Path(source)).is_file():
        return Format.TABLE
    if nordic.is_s_file(path):
        return Format.S_FILE
    if is_xml(path):
        return Format.SEISCOMP if xml_root(path) == "seiscomp" else Format.QUAKEML
    if path.suffix.lower() == quakemigrate.SUFFIX:
        return Format.QUAKEMIGRATE
    with path.open("rb") as file:
        return Format.NORDIC if nordic.is_nordic(file.read(_SNIFFED_BYTES)) else Format.TABLE


def catalogue_files(source: CatalogueSource) -> "list[CatalogueSource]":
    """The source itself or, of a folder, its files in one format.

    Beside them it may hold the same events in other forms, and picks, logs and stations.
    """
    if not isinstance(source, Path | str) or not Path(source).is_dir():
        return [source]
    files = find_files([Path(source)])
    if s_files := list(filter(nordic.is_s_file, files)):
        log.info(f"{source}: read its {len(s_files):,} S-files, and nothing else.")
        return list(s_files)
    found: dict[Format, list[CatalogueSource]] = {}
    for file in files:
        kind = format_of(file)
        if kind is Format.QUAKEML and xml_root(file) not in ("quakeml", ""):
            continue
        if kind is not Format.TABLE or file.suffix.lower() in _TABLES:
            found.setdefault(kind, []).append(file)
    if not found:
        raise InputError(f"{source} holds no catalogue: no S-file, .event file, XML or table.")
    best, *others = (found[kind] for kind in Format if kind in found)
    if passed_over := [file for files in others for file in files]:
        log.warning(
            f"{source}: read {len(best):,} files such as {best[0]}, and passed over "
            f"{len(passed_over):,} in other formats, such as {passed_over[0]}."
        )
    return best


def quakeml_documents(
    sources: "Sequence[CatalogueSource]", whole: bool = False
) -> "Iterator[CatalogueSource | io.BytesIO]":
    """The events of those `sources` that have any, as QuakeML: `whole`, or what reading needs."""
    in_nordic = []
    for source in sources:
        kind = format_of(source)
        if kind is Format.QUAKEML:
            yield source
        elif kind is Format.SEISCOMP:
            yield from map(io.BytesIO, seiscomp_as_quakeml(Path(source)))
        elif kind.has_events:
            in_nordic.append(Path(source))
    if in_nordic:
        yield from map(io.BytesIO, nordic.nordic_as_quakeml(in_nordic, whole))
