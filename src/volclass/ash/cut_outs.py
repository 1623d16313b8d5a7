"""The folder that `segment` fills, where a person may have labelled, sorted or retouched grains."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from volclass.ash.pictures import MAX_GRAIN_PIXELS, decode_picture, encode_picture
from volclass.ash.scans import MEASURED_COLUMNS, scan_stem
from volclass.ash.sources import OVERLAY_SUFFIX
from volclass.core.errors import InputError
from volclass.core.files import content_hash, file_hash, find_files, read_json, write_json
from volclass.core.labelled import index_folder
from volclass.core.output import write_table
from volclass.core.progress import say
from volclass.core.tables import read_table

TABLE_NAME = "grains.csv"
_HASHES_NAME = ".written.json"


class CutOutFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._hashes: dict[str, str] = {}
        self._rows = pd.DataFrame({"image": [], "scan": []}, dtype=str)
        if (path / _HASHES_NAME).exists():
            self._hashes = read_json(path / _HASHES_NAME)
        if (path / TABLE_NAME).exists():
            self._rows = read_table(path / TABLE_NAME, {}, ["image", "scan"]).cells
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
            say(f"Kept {len(kept)} files that you sorted or edited, such as {min(kept)}.")

    def save(self) -> None:
        if self._new:
            others = self._rows[~self._stems.isin(self._new)]
            write_table(pd.concat([*self._new.values(), others]), self.path / TABLE_NAME)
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
