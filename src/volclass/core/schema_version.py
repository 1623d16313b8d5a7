"""The check that keeps an older volclass out of a newer one's SQLite file."""

import sqlite3
from pathlib import Path

from volclass.core.errors import InputError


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
