"""The record of what an unattended project has classified. An item enters it once.

Each row is kept as its table shows it and is appended there, so a new row costs the same however
long the history is. Schema 1 kept a Parquet file for each entry, and is converted when opened.
"""

import csv
import glob
import hashlib
import io
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd

from volclass.core.files import file_hash, replacing, stored_version
from volclass.core.output import csv_text, keep_aside

_SCHEMA_VERSION = 2
_SCHEMA = (
    "CREATE TABLE IF NOT EXISTS items (key TEXT PRIMARY KEY)",
    "CREATE TABLE headings (id INTEGER PRIMARY KEY, name TEXT, cells TEXT, UNIQUE (name, cells))",
    "CREATE TABLE rows (id INTEGER PRIMARY KEY AUTOINCREMENT, item TEXT, heading INT, cells TEXT)",
    "CREATE INDEX rows_by_item ON rows (item) WHERE item IS NOT NULL",
    # How each CSV file was left. With no columns it must be written afresh.
    "CREATE TABLE tables (name TEXT PRIMARY KEY, last_row INT, columns TEXT, status TEXT)",
    """CREATE TABLE arrivals
    (path BLOB PRIMARY KEY, inode TEXT, status TEXT, key TEXT, length INT, start_hash TEXT)""",
    "CREATE INDEX arrivals_by_inode ON arrivals (inode)",
    f"PRAGMA user_version = {_SCHEMA_VERSION}",
)
_BLOCK_BYTES = 2**20


@dataclass(frozen=True)
class Ledger:
    folder: Path
    database: sqlite3.Connection

    def __contains__(self, key: str) -> bool:
        return bool(self.database.execute("SELECT 1 FROM items WHERE key = ?", [key]).fetchone())

    def names_under(self, prefix: str) -> set[str]:
        """The rest of each key that begins with `prefix`."""
        query = "SELECT key FROM items WHERE key GLOB ?"
        keys = self.database.execute(query, [f"{glob.escape(prefix)}*"])
        return {key.removeprefix(prefix) for (key,) in keys}

    def table(self, name: str, columns: Sequence[str]) -> pd.DataFrame:
        """Some `columns` of a table, as its file shows them."""
        return pd.DataFrame(self._rows(name), columns=list(columns), dtype=str)

    def file_key(self, kind: str, file: Path) -> str:
        """By the file's content, which is read again only if the file has changed.

        If it turns out to continue a file that was seen before, that was a copy which had stalled,
        and what was entered for it is withdrawn.
        """
        stat, path = file.stat(), os.fsencode(file)
        status, inode = f"{kind} {_status(file)} {stat.st_ctime_ns}", f"{stat.st_dev} {stat.st_ino}"
        seen = self.database.execute(
            "SELECT status, key, length, start_hash, path FROM arrivals WHERE path=? OR inode=?",
            [path, inode],
        ).fetchall()
        for earlier_status, key, *_, earlier_path in seen:
            if (earlier_status, earlier_path) == (status, path):
                return str(key)
        key, length = f"{kind}/{file_hash(file)}", _written_length(file)
        row = [path, inode, status, key, length, _start_hash(file, length)]
        stalled = [
            earlier
            for _, earlier, earlier_length, start_hash, _ in seen
            if earlier != key and start_hash == _start_hash(file, earlier_length)
        ]
        with self.database:
            for earlier in stalled:
                self._withdraw(earlier)
            self.database.execute("INSERT OR REPLACE INTO arrivals VALUES (?, ?, ?, ?, ?, ?)", row)
        return key

    def enter(self, keys: Sequence[str], tables: Mapping[str, pd.DataFrame]) -> bool:
        """Enter the items with their rows, all or nothing. False if another run had one first.

        Where there are several items, a table's column `key` may say whose each row is.
        """
        now = datetime.now(UTC)
        try:
            with self.database:
                self.database.executemany("INSERT INTO items VALUES (?)", zip(keys))
                for name, table in tables.items():
                    owned = table.assign(key=keys[0]) if len(keys) == 1 else table
                    _store(self.database, name, owned.assign(classified_at=now))
        except sqlite3.IntegrityError:
            return False
        return True

    def write_tables(self) -> None:
        """Bring each `<name>.csv` up to date."""
        with self.database:
            self.database.execute("BEGIN IMMEDIATE")  # Two runs must not append the same rows.
            (newest,) = self.database.execute("SELECT coalesce(max(id), 0) FROM rows").fetchone()
            for name, *written in self.database.execute("SELECT * FROM tables").fetchall():
                columns, status = self._write_table(name, *written)
                update = "UPDATE tables SET last_row = ?, columns = ?, status = ? WHERE name = ?"
                self.database.execute(update, [newest, columns, status, name])

    def _write_table(self, name: str, last_row: int, had: str, status: str) -> tuple[str, str]:
        path = self.folder / f"{name}.csv"
        headings = self._headings(name).values()
        columns = list(dict.fromkeys(column for heading in headings for column in heading))
        new = list(self._rows(name, last_row)) if had else []
        if had and path.exists() and not new:
            return had, status
        is_ours = path.exists() and status == _status(path)
        if is_ours and had == json.dumps(columns):
            _append(path, columns, new)
        else:
            with replacing(path) as draft:
                _append(draft, columns, [dict(zip(columns, columns, strict=True))])
                _append(draft, columns, self._rows(name))
                # Copying a project changes a file's date, but not its rows.
                if path.exists() and not is_ours and not _begins(draft, path):
                    keep_aside(path)
        return json.dumps(columns), _status(path)

    def _headings(self, name: str) -> dict[int, list[str]]:
        query = "SELECT id, cells FROM headings WHERE name = ? ORDER BY id"
        return {number: json.loads(cells) for number, cells in self.database.execute(query, [name])}

    def _rows(self, name: str, after: int = 0) -> Iterator[dict[str, str]]:
        headings, query = self._headings(name), "SELECT heading, cells FROM rows WHERE id > ?"
        for heading, cells in self.database.execute(f"{query} ORDER BY id", [after]):
            if heading in headings:
                yield dict(zip(headings[heading], json.loads(cells), strict=True))

    def _withdraw(self, key: str) -> None:
        self.database.execute(
            """UPDATE tables SET columns = '' WHERE name IN
            (SELECT name FROM rows JOIN headings ON heading = headings.id WHERE item = ?)""",
            [key],
        )
        self.database.execute("DELETE FROM rows WHERE item = ?", [key])
        if self.database.execute("DELETE FROM items WHERE key = ?", [key]).rowcount:
            for page in self.folder.glob(page_name("*", key)):
                page.unlink()


def page_name(stem: str, key: str) -> str:
    """Where an item's page lies in the ledger's folder."""
    return f"pages/{stem}-{key[-8:]}.html"


@contextmanager
def open_ledger(folder: Path) -> Iterator[Ledger]:
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "ledger.sqlite"
    with closing(sqlite3.connect(path, timeout=60)) as database:
        if stored_version(database, path, _SCHEMA_VERSION) < _SCHEMA_VERSION:
            _upgrade(database, path)
        try:
            yield (ledger := Ledger(folder, database))
        finally:
            ledger.write_tables()


def _upgrade(database: sqlite3.Connection, path: Path) -> None:
    with database:
        database.execute("BEGIN IMMEDIATE")
        # Another run may have been first.
        version = stored_version(database, path, _SCHEMA_VERSION)
        for statement in _SCHEMA if version < _SCHEMA_VERSION else ():
            database.execute(statement)
        if version == 1:
            for name, parquet in database.execute("SELECT name, parquet FROM results ORDER BY id"):
                _store(database, name, pd.read_parquet(io.BytesIO(parquet)))
            for table in ("results", "written", "files"):
                database.execute(f"DROP TABLE {table}")
    database.execute("VACUUM")


def _store(database: sqlite3.Connection, name: str, table: pd.DataFrame) -> None:
    if table.empty:
        return
    text = csv_text(table.drop(columns="key", errors="ignore"))
    heading, *rows = map(_compact, csv.reader(io.StringIO(text, newline="")))
    database.execute("INSERT OR IGNORE INTO tables VALUES (?, 0, '', '')", [name])
    database.execute("INSERT OR IGNORE INTO headings VALUES (NULL, ?, ?)", [name, heading])
    query = "SELECT id FROM headings WHERE name = ? AND cells = ?"
    (number,) = database.execute(query, [name, heading]).fetchone()
    owners = table.get("key", [None] * len(rows))
    database.executemany(
        "INSERT INTO rows VALUES (NULL, ?, ?, ?)",
        [(owner, number, row) for owner, row in zip(owners, rows, strict=True)],
    )


def _compact(cells: list[str]) -> str:
    return json.dumps(cells, separators=(",", ":"))


def _append(path: Path, columns: list[str], rows: Iterable[dict[str, str]]) -> None:
    # Only a writer that ends its lines with both quotes both a carriage return and a line feed.
    writer = csv.DictWriter(_Line(), columns, lineterminator="\r\n")
    with path.open("a", encoding="utf-8", errors="backslashreplace", newline="") as file:
        file.writelines(map(writer.writerow, rows))


class _Line:
    """`writerow` gives back what its file's `write` does."""

    def write(self, line: str) -> str:
        return line.removesuffix("\r\n") + os.linesep


def _begins(whole: Path, part: Path) -> bool:
    length = part.stat().st_size
    return _start_hash(whole, length) == _start_hash(part, length)


def _status(path: Path) -> str:
    stat = path.stat()
    return f"{stat.st_size} {stat.st_mtime_ns}"


def _written_length(path: Path) -> int:
    """Without the zeros at its end, since some programs give a copy its full size at the start."""
    with path.open("rb") as file:
        length = file.seek(0, os.SEEK_END)
        while length:
            start = file.seek(max(0, length - _BLOCK_BYTES))
            if written := len(file.read(length - start).rstrip(b"\0")):
                return start + written
            length = start
    return 0


def _start_hash(path: Path, length: int) -> str:
    """Of the file's first `length` bytes."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        for start in range(0, length, _BLOCK_BYTES):
            digest.update(file.read(min(_BLOCK_BYTES, length - start)))
    return digest.hexdigest()[:16]
