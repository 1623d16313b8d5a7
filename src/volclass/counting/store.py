"""A count's one SQLite file: its pictures, their grains, and every label and edit."""

import json
import sqlite3
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd

from volclass.ash.componentry import SAMPLE_KEYS
from volclass.ash.pictures import MAX_GRAIN_PIXELS, decode_picture, encode_picture
from volclass.ash.portraits import is_pale
from volclass.core.errors import InputError
from volclass.core.files import content_hash, stored_version, walk_files
from volclass.survey.database import Store

STORE_FILE = "count.sqlite"
_VERSION = 1
_SCHEMA = f"""
BEGIN;
CREATE TABLE store AS SELECT lower(hex(randomblob(6))) AS id, '{{}}' AS classes;
CREATE TABLE pictures (
    id INTEGER PRIMARY KEY,
    content TEXT NOT NULL UNIQUE,
    stem TEXT NOT NULL,
    path TEXT NOT NULL,
    date TEXT NOT NULL,
    sample TEXT NOT NULL,
    size_fraction TEXT NOT NULL,
    volcano TEXT NOT NULL,
    um_per_px REAL,
    bit_depth INTEGER NOT NULL,  -- 0 unless it was given.
    synthetic INTEGER NOT NULL,
    summary TEXT NOT NULL DEFAULT '',
    doubt TEXT NOT NULL DEFAULT '',
    preview_scale REAL,  -- NULL unless it is a scan.
    preview BLOB
);
CREATE TABLE grains (
    id INTEGER PRIMARY KEY,
    picture INTEGER NOT NULL REFERENCES pictures,
    file TEXT NOT NULL UNIQUE,
    area_px INTEGER NOT NULL,
    pale INTEGER NOT NULL,
    draw REAL NOT NULL,  -- Its place in the random order.
    round INTEGER NOT NULL DEFAULT 0,
    cluster INTEGER NOT NULL DEFAULT 0,
    place INTEGER NOT NULL DEFAULT 0,
    suggested TEXT NOT NULL DEFAULT '',  -- The class that the person was shown, if any.
    label TEXT NOT NULL DEFAULT '',
    made_by INTEGER NOT NULL DEFAULT 0,  -- The numbers of edits to outlines, or 0.
    ended_by INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE cut_outs (grain INTEGER PRIMARY KEY REFERENCES grains, outline BLOB, png BLOB);
CREATE TABLE revisions (rater INTEGER, field TEXT, revision TEXT, PRIMARY KEY (rater, field));
PRAGMA user_version = {_VERSION};
COMMIT;
"""
_PICTURE_COLUMNS = ["id", "content", "stem", "path", *SAMPLE_KEYS, "um_per_px", "bit_depth"]
_PICTURE_COLUMNS += ["synthetic", "summary", "doubt", "preview_scale"]


def open_store(folder: Path) -> Store:
    """Open or create it, for this process alone. A commit returns only once it is on the disk."""
    path = folder / STORE_FILE
    if not path.exists() and (folder.is_file() or any(walk_files(folder))):
        raise InputError(f"{folder} holds other work, and no count. Choose a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    # Threads share it, and must not share a prepared statement.
    shared: dict[str, Any] = {"check_same_thread": False, "cached_statements": 0}
    store: Store = sqlite3.connect(path, timeout=1, isolation_level="IMMEDIATE", **shared)
    store.row_factory = sqlite3.Row
    try:
        store.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise InputError(f"{folder} is open in another count. Stop that one first.") from None
    version = stored_version(store, path, _VERSION)
    store.executescript(
        "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL;" + _SCHEMA * (not version)
    )
    return store


def read_classes(store: Store) -> dict[str, str]:
    """Each with its definition. A new count has none."""
    return dict(json.loads(store.execute("SELECT classes FROM store").fetchone()[0]))


def write_classes(store: Store, classes: Mapping[str, str]) -> None:
    store.execute("UPDATE store SET classes = ?", [json.dumps(classes)])


def read_pictures(store: Store) -> pd.DataFrame:
    query = f"SELECT {', '.join(_PICTURE_COLUMNS)} FROM pictures"
    return pd.read_sql(query, store, "id", dtype={"um_per_px": float, "preview_scale": float})


def read_grains(store: Store) -> pd.DataFrame:
    """Those that no edit has ended, in their random order. Each scan's are numbered from 1."""
    query = """
    SELECT *, row_number() OVER (PARTITION BY picture ORDER BY id) AS number
    FROM grains WHERE NOT ended_by ORDER BY draw
    """
    return pd.read_sql(query, store, "id")


def insert(store: Store, table: str, values: Mapping[str, Any]) -> int:
    marks = ", ".join("?" * len(values))
    query = f"INSERT INTO {table} ({', '.join(values)}) VALUES ({marks})"
    return store.execute(query, list(values.values())).lastrowid or 0


def update(store: Store, table: str, ids: Sequence[int], **values: Any) -> None:
    query = f"UPDATE {table} SET {', '.join(f'{column} = ?' for column in values)} WHERE id = ?"
    store.executemany(query, [[*values.values(), int(one)] for one in ids])


def add_grain(
    store: Store, file: str, pixels: np.ndarray, outline: np.ndarray | None, **values: int
) -> int:
    """A `file` name that is taken gets a number."""
    names = (f"{Path(file).stem}-{n}.png" if n > 1 else file for n in range(1, 10**6))
    taken = "SELECT 1 FROM grains WHERE file = ?"
    content = encode_picture(pixels)
    facts = {
        "file": next(name for name in names if not store.execute(taken, [name]).fetchone()),
        "area_px": cv2.countNonZero(pixels[..., 3]),
        "pale": is_pale(pixels),
        # As good as random, and the same whenever the scan is counted.
        "draw": int(content_hash(content + file.encode())[:12], 16) / 16**12,
    }
    grain = insert(store, "grains", facts | values)
    points = None if outline is None else outline.astype("<i4").tobytes()
    insert(store, "cut_outs", {"grain": grain, "outline": points, "png": content})
    return grain


def png(store: Store, grain: int) -> bytes:
    return bytes(
        store.execute("SELECT png FROM cut_outs WHERE grain = ?", [int(grain)]).fetchone()[0]
    )


def pixels(store: Store, grain: int) -> np.ndarray:
    return decode_picture(png(store, grain), MAX_GRAIN_PIXELS)


def preview(store: Store, picture: int) -> bytes:
    query = store.execute("SELECT preview FROM pictures WHERE id = ?", [int(picture)])
    return bytes(query.fetchone()[0])


def picture_with(store: Store, preview: bytes) -> int | None:
    found = store.execute("SELECT id FROM pictures WHERE preview = ?", [preview]).fetchone()
    return found and found["id"]


def outlines(store: Store, picture: int) -> dict[int, np.ndarray]:
    """Of a scan's grains, in the order of their numbers."""
    query = """
    SELECT id, outline FROM grains JOIN cut_outs ON grain = id
    WHERE picture = ? AND NOT ended_by ORDER BY id
    """
    rows = store.execute(query, [int(picture)])
    return {grain: np.frombuffer(points, "<i4").reshape(-1, 1, 2) for grain, points in rows}


def last_edit(store: Store, picture: int) -> int:
    """The number of the scan's latest edit that has not been undone, or 0."""
    query = "SELECT coalesce(max(max(made_by, ended_by)), 0) FROM grains WHERE picture = ?"
    return int(store.execute(query, [int(picture)]).fetchone()[0])


def undo_edit(store: Store, picture: int) -> None:
    """What it made stays in the file, ended for good, so that no id comes to mean another grain."""
    if edit := last_edit(store, picture):
        where = "WHERE picture = ? AND {} = ?"
        store.execute(f"UPDATE grains SET ended_by = 0 {where.format('ended_by')}", [picture, edit])
        ended = f"UPDATE grains SET made_by = 0, ended_by = -1 {where.format('made_by')}"
        store.execute(ended, [picture, edit])


def ended_files(store: Store) -> list[str]:
    return [row["file"] for row in store.execute("SELECT file FROM grains WHERE ended_by")]
