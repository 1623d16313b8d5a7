"""Writing tables. No output that a user names may take the place of a person's work."""

import logging
from codecs import BOM_UTF8
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
from platformdirs import user_state_path

from volclass.core.errors import InputError
from volclass.core.files import content_hash, file_hash, is_labels_table, replacing, write_text
from volclass.core.tables import heading_key, leading_rows

log = logging.getLogger(__name__)

_FORMULA = r"^(?![+-]?[\d.]+$)([=+\-@\t\r])"
_SIGNED_PHI = r"(?i)^([+-][\d.]+) ?(?:phi|φ)[ _]?([+-]?[\d.]+) ?(?:phi|φ)"
FRACTION_COLUMNS = ("size_fraction", "sample")
"""A sample takes its name from a folder or scan, which is often named after the fraction."""
_PATH_COLUMNS = ("image", "file", "scan")
_TABLES = {".csv", ".parquet", ".xlsx"}
_LABELS = {"label", "class"}
# Results that have a label or class column have one of these too.
_OF_RESULTS = {"unfamiliar", "detectionlimit", "events", "distancekm"}


def _check_table_name(path: Path) -> None:
    if path.suffix.lower() not in {".csv", ".parquet"}:
        raise InputError(f"{path}: the output's name must end in .csv or .parquet.")


def _check_page(path: Path) -> None:
    if path.suffix.lower() not in {".html", ".htm"}:
        raise InputError(f"{path}: the page's name must end in .html.")
    # Waveforms are told by their content, so one in an input folder may have any name.
    if path.is_file() and path.read_bytes().lstrip(BOM_UTF8).lstrip()[:1] not in b"<":
        raise InputError(f"{path} is no web page, and would be lost. Choose another name.")


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write CSV or Parquet, by the suffix, without the index."""
    _check_table_name(path)
    with replacing(path) as draft:
        if path.suffix.lower() == ".parquet":
            # Measurements seldom repeat, and looking for repeats takes most of the time.
            repeating = list(map(str, table.select_dtypes(exclude="floating")))
            table.to_parquet(draft, index=False, use_dictionary=repeating)
        else:
            _for_csv(table).to_csv(draft, index=False)


def csv_text(table: pd.DataFrame) -> str:
    """What `write_table` would put in a CSV file."""
    return _for_csv(table).to_csv(index=False, lineterminator="\r\n")


def iso_times(times: pd.Series) -> pd.Series:
    """As text in UTC, and missing where they are. pandas would format them one by one.

    >>> iso_times(pd.Series(pd.to_datetime(["2024-01-01 12:00:00.5+13:00"])))[0]
    '2023-12-31T23:00:00.500000Z'
    """
    text = np.datetime_as_string(times.to_numpy("datetime64[us]"), timezone="UTC")
    return pd.Series(text, times.index, str).where(times.notna().to_numpy())


def unsigned_fractions(names: pd.Series) -> pd.Series:
    """Size fractions, spelt so that they begin with no sign, which a spreadsheet would calculate.

    >>> unsigned_fractions(pd.Series(["-1phi0phi", "-2φ-1φ", "-250+125um", "0phi1phi"])).tolist()
    ['phi-1phi0', 'phi-2phi-1', '(-250+125um)', '0phi1phi']
    """
    names = names.str.replace(_SIGNED_PHI, r"phi\1phi\2", regex=True)
    return names.str.replace(r"^([+-].*(?:[^\d.]|\.\.).*)$", r"(\1)", regex=True)


def _for_csv(table: pd.DataFrame) -> pd.DataFrame:
    """With no text that a spreadsheet would run as a formula. An apostrophe is the last resort."""
    safe = table.copy()
    for column, times in table.select_dtypes(["datetime", "datetimetz"]).items():
        safe[column] = iso_times(times)
    for column in table.select_dtypes(["object", "str", "category"]):
        text = table[column].astype("str")
        if text.str.match(r"[=+\-@\t\r]").any():
            if column in FRACTION_COLUMNS:
                text = unsigned_fractions(text)
            elif column in _PATH_COLUMNS:
                text = text.str.replace(r"^([=+\-@])", r"./\1", regex=True)
            safe[column] = text.str.replace(_FORMULA, r"'\1", regex=True)
    safe.columns = table.columns.astype(str).str.replace(_FORMULA, r"'\1", regex=True)
    return safe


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
        if any(_is_read(path, source) for source in sources) or _would_label(path, sources):
            raise InputError(f"{path} is also an input. Give the output another name.")
    if page:
        _check_page(page)
    for path in tables:
        _check_table_name(path)
        if (held := _persons_work(path)) and not (of_ratings and held == "ratings"):
            raise InputError(f"{path} holds {held}, which would be lost. Choose another name.")


def write_output(table: pd.DataFrame, path: Path) -> None:
    """Replace a result as we left it. Keep any other file, such as one that a person corrected."""
    receipt = user_state_path("volclass") / "outputs" / content_hash(bytes(path.resolve()))
    is_ours = receipt.exists() and path.exists() and receipt.read_text() == file_hash(path)
    with replacing(path) as draft:
        write_table(table, draft)
        digest = file_hash(draft)
        if path.exists() and path.stat().st_size and not is_ours and file_hash(path) != digest:
            keep_aside(path)
    # Without a receipt, the next run only keeps one copy too many.
    with suppress(OSError):
        write_text(digest, receipt)


def keep_aside(path: Path) -> None:
    names = (path.with_name(f"{path.name}.{number}.old") for number in count(1))
    kept = path.rename(next(name for name in names if not name.exists()))
    log.warning(f"{path} was edited or made elsewhere, and is kept as {kept.name}.")


def _would_label(path: Path, sources: list[Path]) -> bool:
    """Whether a labels table at `path` would override class folders that hold the `sources`."""
    if not is_labels_table(path):
        return False
    top, folders = path.resolve().parent, {s if s.is_dir() else s.parent for s in sources}
    return sum(top in folder.resolve().parents for folder in folders) > 1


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
    for row in leading_rows(path) if path.exists() else []:
        headings = set(map(heading_key, row))
        if is_labels_table(path) and headings & set(_PATH_COLUMNS):
            return "labels"
        if headings & _OF_RESULTS:
            return ""
        if "rater" in headings:
            return "ratings"
        if headings & _LABELS:
            return "labels"
        if headings >= {"image", "scan"}:
            return "the places of grains on their scans"
    return ""
