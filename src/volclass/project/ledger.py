"""The record of what an unattended project has classified. An item enters it once."""

import io
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd

from volclass.core.files import file_hash, stored_version
from volclass.core.output import write_table

_SCHEMA_VERSION = 1
_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS items (key TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS results (id INTEGER PRIMARY KEY, name TEXT, parquet BLOB);
CREATE TABLE IF NOT EXISTS written (name TEXT PRIMARY KEY, last_result INTEGER);
CREATE TABLE IF NOT EXISTS files (status TEXT PRIMARY KEY, content TEXT);
PRAGMA user_version = {_SCHEMA_VERSION};
"""


@dataclass(frozen=True)
class Ledger:
    folder: Path
    database: sqlite3.Connection

    def keys(self) -> set[str]:
        return {key for (key,) in self.database.execute("SELECT key FROM items")}

    def content(self, file: Path) -> str:
        """The file's hash, which is worked out again only if the file has changed."""
        stat = file.stat()
        status = f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns} {file}"
        query = self.database.execute("SELECT content FROM files WHERE status = ?", [status])
        if row := query.fetchone():
            return str(row[0])
        digest = file_hash(file)
        with self.database:
            self.database.execute("INSERT OR REPLACE INTO files VALUES (?, ?)", [status, digest])
        return digest

    def enter(self, keys: list[str], tables: Mapping[str, pd.DataFrame]) -> bool:
        """Enter the items with their rows, all or nothing. False if another run had one first."""
        now = datetime.now(UTC)
        stored = [
            (name, table.assign(classified_at=now).to_parquet(index=False))
            for name, table in tables.items()
            if len(table)
        ]
        try:
            with self.database:
                self.database.executemany("INSERT INTO items VALUES (?)", zip(keys))
                self.database.executemany("INSERT INTO results VALUES (NULL, ?, ?)", stored)
        except sqlite3.IntegrityError:
            return False
        return True

    def write_tables(self) -> None:
        """Bring each `<name>.csv` up to date."""
        newest = self.database.execute("SELECT name, max(id) FROM results GROUP BY name").fetchall()
        written = dict(self.database.execute("SELECT * FROM written"))
        for name, last in newest:
            if written.get(name) == last and (self.folder / f"{name}.csv").exists():
                continue
            query = "SELECT parquet FROM results WHERE name = ? ORDER BY id"
            parts = [
                pd.read_parquet(io.BytesIO(r[0])) for r in self.database.execute(query, [name])
            ]
            write_table(pd.concat(parts), self.folder / f"{name}.csv")
            with self.database:
                self.database.execute("INSERT OR REPLACE INTO written VALUES (?, ?)", [name, last])


@contextmanager
def open_ledger(folder: Path) -> Iterator[Ledger]:
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "ledger.sqlite"
    with closing(sqlite3.connect(path, timeout=60)) as database:
        stored_version(database, path, _SCHEMA_VERSION)
        database.executescript(_SCHEMA)
        try:
            yield (ledger := Ledger(folder, database))
        finally:
            ledger.write_tables()
