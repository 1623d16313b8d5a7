"""The files that a user names as outputs. None may take the place of a person's work."""

from collections.abc import Iterable
from itertools import count
from pathlib import Path

import pandas as pd

from volclass.core.errors import InputError
from volclass.core.files import is_labels_table
from volclass.core.output import check_table_name, write_table
from volclass.core.progress import say
from volclass.core.tables import heading_key, leading_rows

_TABLES = {".csv", ".parquet", ".xlsx"}
_LABELS = {"label", "class"}
# Results that have a label or class column have one of these too.
_OF_RESULTS = {"unfamiliar", "detectionlimit", "events", "distancekm"}


def check_outputs(
    tables: Iterable[Path | None],
    inputs: Iterable[Path | None],
    page: Path | None = None,
    of_ratings: bool = False,
) -> None:
    """Refuse, before the work starts, outputs that cannot be written or would destroy something.

    With `of_ratings` the tables are copies of ratings, so an earlier copy may be replaced.
    """
    tables = [Path(path) for path in tables if path]
    sources = [Path(path) for path in inputs if path and Path(path).exists()]
    places = set()
    for path in [*tables, *filter(None, [page])]:
        # Windows and macOS do not tell names apart by case.
        if (place := str(path.resolve()).casefold()) in places:
            raise InputError(f"{path} is named for two outputs. Give each its own name.")
        places.add(place)
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file to write.")
        if any(_is_read(path, source) for source in sources):
            raise InputError(f"{path} is also an input. Give the output another name.")
    for path in tables:
        check_table_name(path)
        if (held := _persons_work(path)) and not (of_ratings and held == "ratings"):
            raise InputError(f"{path} holds {held}, which would be lost. Choose another name.")


def write_output(table: pd.DataFrame, path: Path) -> None:
    """Replace an earlier result, and keep any other table, such as one with notes added."""
    ours = list(map(heading_key, table.columns))
    if path.exists() and path.stat().st_size and _heading_rows(path)[:1] != [ours]:
        names = (path.with_name(f"{path.name}.{number}.old") for number in count(1))
        kept = path.rename(next(name for name in names if not name.exists()))
        say(f"{path} held another table, which is now {kept.name}.")
    write_table(table, path)


def _is_read(path: Path, source: Path) -> bool:
    """Whether `path` is the `source`, or the table that gives its items their labels."""
    if path.exists() and path.samefile(source):
        return True
    if not is_labels_table(path) or source.suffix.lower() in _TABLES:
        return False
    if source.is_dir():
        # A new one too: the next run would take a model's labels for a person's.
        return path.resolve().is_relative_to(source.resolve())
    return path.exists() and path.parent.samefile(source.parent)


def _persons_work(path: Path) -> str:
    for headings in map(set, _heading_rows(path) if path.exists() else []):
        if headings & _OF_RESULTS:
            return ""
        if "rater" in headings:
            return "ratings"
        if headings & _LABELS or ("file" in headings and is_labels_table(path)):
            return "labels"
        if headings >= {"image", "scan"}:
            return "the places of grains on their scans"
    return ""


def _heading_rows(path: Path) -> list[list[str]]:
    try:
        return [list(map(heading_key, row)) for row in leading_rows(path)]
    except InputError:
        return []
