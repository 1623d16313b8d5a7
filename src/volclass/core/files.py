"""Finding, hashing and safely writing files, and refusing a newer version's."""

import hashlib
import json
import os
import shutil
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from volclass.core.errors import InputError

_STRAY_PREFIXES = (".", "__MACOSX", "~$")


def is_stray(name: str) -> bool:
    """Whether a file or folder is an operating system's litter, such as `._grain.png`."""
    return name.startswith(_STRAY_PREFIXES) or name.lower() in {"thumbs.db", "desktop.ini"}


def find_files(paths: Iterable[Path], wanted: Collection[str] | None = None) -> list[Path]:
    """Each named file, and the files below each folder, in a stable order.

    Inside folders only the lower-case suffixes in `wanted` count, if it is given.
    """
    found: list[Path] = []
    for path in map(Path, paths):
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        if not path.is_dir():
            found.append(path)
        found += [f for f in walk_files(path) if wanted is None or f.suffix.lower() in wanted]
    return list(dict.fromkeys(found))


def walk_files(root: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(root, followlinks=True):
        kept = (name for name in folders if not is_stray(name))
        folders[:] = sorted(name for name in kept if not _leads_back(Path(folder, name)))
        yield from (Path(folder, name) for name in sorted(names) if not is_stray(name))


def _leads_back(folder: Path) -> bool:
    """Whether it is a link to a folder that holds it, whose files would be found over and over."""
    return folder.is_symlink() and any(map(folder.samefile, folder.absolute().parents))


def is_labels_table(path: Path) -> bool:
    return path.name.lower() in ("labels.csv", "labels.xlsx")


def content_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def text_hash(path: Path) -> str:
    """The same whether or not Git has changed the ends of its lines."""
    return content_hash(path.read_bytes().replace(b"\r\n", b"\n"))


def files_state(paths: Iterable[Path]) -> str:
    """Text that changes with the size or date of any file, without reading one."""
    stats = ((file.name, file.stat()) for file in find_files(paths) if file.exists())
    return content_hash(repr([(name, s.st_size, s.st_mtime_ns) for name, s in stats]).encode())


def folder_hashes(folder: Path) -> dict[str, str]:
    """The hash of each file below `folder`, by its relative path."""
    return {file.relative_to(folder).as_posix(): file_hash(file) for file in find_files([folder])}


def folder_hash(folder: Path, but: str = "") -> str:
    """Of every file below `folder`, apart from those that are named `but`."""
    hashes = {path: of for path, of in folder_hashes(folder).items() if Path(path).name != but}
    return content_hash(json.dumps(hashes).encode())


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file or folder to write, which takes the place of `path` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        draft.unlink(missing_ok=True)


def write_text(text: str, path: Path) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def write_json(content: Any, path: Path) -> None:
    write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", path)


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def stored_version(database: sqlite3.Connection, path: Path, newest: int) -> int:
    """The file's schema version, which is 0 if it is empty. A damaged or later one is refused."""
    try:
        version: int = database.execute("PRAGMA user_version").fetchone()[0]
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path} cannot be opened: {error}. Restore it from a backup.") from None
    if version > newest:
        raise InputError(
            f"{path} has schema version {version}, and this volclass reads up to {newest}. "
            "Upgrade volclass."
        )
    return version
