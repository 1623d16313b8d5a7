"""Cutting the grains out of scans, into arrays or into a folder that may hold a person's work."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from volclass.ash.grains import scan_blobs
from volclass.ash.pictures import (
    MAX_GRAIN_PIXELS,
    MAX_SCAN_PIXELS,
    decode_picture,
    encode_picture,
    read_picture,
    tell_remarks,
)
from volclass.ash.scans import MEASURED_COLUMNS, cut_scan, distinct_stems, scan_stem
from volclass.ash.settings import Preprocessing, ScanSettings
from volclass.ash.sources import OVERLAY_SUFFIX, HeldImage, Source, picture_hash, tell_problems
from volclass.core.errors import InputError
from volclass.core.files import content_hash, file_hash, find_files, read_json, write_json
from volclass.core.labelled import index_folder
from volclass.core.output import write_table
from volclass.core.parallel import map_items
from volclass.core.tables import read_table

log = logging.getLogger(__name__)

_TABLE_NAME = "grains.csv"
_HASHES_NAME = ".written.json"


@dataclass(frozen=True)
class Grains:
    """The whole grains on some scans."""

    table: pd.DataFrame
    """A row for each grain, with the columns of `grains.csv`."""
    cut_outs: list[np.ndarray]
    """Each row's grain, as RGBA."""
    overlays: dict[str, np.ndarray]
    """By each scan's stem: RGB, at most 2,400 pixels across, with its grains outlined."""
    problems: dict[str, str]
    """Why each scan that was left out could not be used."""


def cut_grains(scans: Sequence[Source], settings: ScanSettings) -> Grains:
    cut_outs, overlays = [], {}

    def keep(stem: str, _: pd.DataFrame, grains: list[np.ndarray], overlay: bytes) -> None:
        cut_outs.extend(grains)
        overlays[stem] = decode_picture(overlay, MAX_GRAIN_PIXELS)

    table, problems = _segment_each(_by_stem(scans), settings, keep)
    return Grains(table, cut_outs, overlays, problems)


def write_grains(scans: Sequence[Source], folder: Path, settings: ScanSettings) -> pd.DataFrame:
    """Give this call's rows of `grains.csv`. What `folder` holds from other scans stays."""
    by_stem = _by_stem([_lasting(scan) for scan in scans if not _is_cut_out_in(folder, scan)])
    if not by_stem:
        raise InputError(f"{folder} holds only cut-outs. Name the scans to segment.")
    cut_outs = _CutOutFolder(folder)
    cut_outs.check_namesakes({stem: scan.name for stem, scan in by_stem.items()})

    def keep(stem: str, table: pd.DataFrame, grains: list[np.ndarray], overlay: bytes) -> None:
        files = dict(zip(table["image"], map_items(encode_picture, grains, "Writing"), strict=True))
        cut_outs.replace_scan(stem, table, files | {stem + OVERLAY_SUFFIX: overlay})

    try:
        return _segment_each(by_stem, settings, keep)[0]
    finally:
        cut_outs.save()


def _segment_each(
    scans: Mapping[str, Source], settings: ScanSettings, keep: Callable[..., None]
) -> tuple[pd.DataFrame, dict[str, str]]:
    preprocessing = Preprocessing(bit_depth=settings.bit_depth)
    tables, problems, remarks = [], {}, {}

    def segment(stem: str, source: Source) -> pd.DataFrame:
        picture = read_picture(source.read_unless_large(), MAX_SCAN_PIXELS, preprocessing)
        own_scale = None if settings.um_per_px else picture.um_per_px
        blobs, remarks[source.name] = scan_blobs(picture.pixels), picture.remarks
        del picture  # Its pixels may have been copied without their alpha.
        scan, grains = cut_scan(blobs, settings.smallest_px)
        del blobs  # To make room for the files.
        if scan.found.doubt:
            raise InputError(scan.found.doubt)
        table = scan.places(stem, settings.um_per_px or own_scale).assign(scan=source.name)
        keep(stem, table, grains, scan.overlay())
        scale = f" Its own scale is {own_scale:.4g} µm a pixel." if own_scale else ""
        log.info(f"{source.name}: {scan.summary}.{scale}")
        return table

    for stem, source in scans.items():
        try:
            tables.append(segment(stem, source))
        except InputError as error:
            problems[source.name] = str(error)
    tell_remarks(remarks)
    tell_problems(problems, len(tables))
    return pd.concat(tables, ignore_index=True), problems


def _by_stem(scans: Sequence[Source]) -> dict[str, Source]:
    return dict(zip(distinct_stems([scan.name for scan in scans]), scans, strict=True))


def _lasting(scan: Source) -> Source:
    """Named by its position, a picture in memory would replace the grains of an earlier call."""
    if isinstance(scan, HeldImage):
        return replace(scan, name=f"picture-{picture_hash(scan.read())[:8]}")
    return scan


def _is_cut_out_in(folder: Path, scan: Source) -> bool:
    return bool(scan_stem(scan.name)) and Path(scan.name).resolve().is_relative_to(folder.resolve())


class _CutOutFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._hashes: dict[str, str] = {}
        self._rows = pd.DataFrame({"image": [], "scan": []}, dtype=str)
        if (path / _HASHES_NAME).exists():
            self._hashes = read_json(path / _HASHES_NAME)
        if (path / _TABLE_NAME).exists():
            self._rows = read_table(path / _TABLE_NAME, {}, ["image", "scan"]).cells
        self._stems = self._rows["image"].map(scan_stem)
        self._notes = self._rows.columns.difference([*MEASURED_COLUMNS, "scan"], sort=False)
        self._new: dict[str, pd.DataFrame] = {}
        self._labelled, self._sorted = self._labelled_and_sorted()

    def check_namesakes(self, scans: Mapping[str, str]) -> None:
        """Refuse `scans`, given by their stems, whose cut-outs would pass for another's."""
        for name, scan in self._rows.drop_duplicates("scan")[["image", "scan"]].to_numpy():
            if (new := scans.get(scan_stem(name))) and Path(new).resolve() != Path(scan).resolve():
                raise InputError(
                    f"{self.path} has grains of {scan}, a namesake. Choose another folder."
                )

    def replace_scan(self, stem: str, table: pd.DataFrame, files: Mapping[str, bytes]) -> None:
        """Put a scan's rows and files in place of its earlier ones, but for a person's work."""
        earlier = {Path(name).name for name in self._rows["image"][self._stems == stem]}
        kept = {name for name in {*earlier, *files} if self._is_edited(name, files.get(name))}
        kept |= self._sorted & earlier
        gone = earlier - set(files)
        if lost := sorted(gone & (kept | self._labelled)):
            raise InputError(
                f"Its grains now come out differently, and {len(lost)} that you labelled, sorted "
                f"or edited would be lost, such as {lost[0]}. Choose another folder."
            )
        self.path.mkdir(parents=True, exist_ok=True)
        for name in gone:
            (self.path / name).unlink(missing_ok=True)
            self._hashes.pop(name, None)
        for name in set(files) - kept:
            (self.path / name).write_bytes(files[name])
            self._hashes[name] = content_hash(files[name])
        notes = self._rows[self._stems == stem].drop_duplicates("image").set_index("image")
        self._new[stem] = table.join(notes[self._notes], on="image")
        if kept:
            log.warning(f"Kept {len(kept)} files that you sorted or edited, such as {min(kept)}.")

    def save(self) -> None:
        if self._new:
            others = self._rows[~self._stems.isin(self._new)]
            write_table(pd.concat([*self._new.values(), others]), self.path / _TABLE_NAME)
            write_json(dict(sorted(self._hashes.items())), self.path / _HASHES_NAME)

    def _labelled_and_sorted(self) -> tuple[set[str], set[str]]:
        """Cut-outs that either table says something of, and those moved into a subfolder."""
        if self._rows.empty:
            return set(), set()
        files = [file.relative_to(self.path) for file in find_files([self.path], [".png"])]
        index = index_folder(self.path, [file.as_posix() for file in files], all_listed=False)
        listed = {Path(item).name for item in index["item"][index["row"] > 0]}
        noted = set(self._rows["image"][self._rows[self._notes].ne("").any(axis=1)])
        moved = {file.name for file in files if not (self.path / file.name).exists()}
        return listed | noted, moved

    def _is_edited(self, name: str, new: bytes | None) -> bool:
        if not (file := self.path / name).exists():
            return False
        if (found := file_hash(file)) == content_hash(new or b""):
            return False
        if name in self._hashes or name.endswith(OVERLAY_SUFFIX):
            return found != self._hashes.get(name, found)
        try:  # With no record of it, a file is ours if we would have saved its pixels just so.
            return found != content_hash(encode_picture(decode_picture(file, MAX_GRAIN_PIXELS)))
        except InputError:
            return False
