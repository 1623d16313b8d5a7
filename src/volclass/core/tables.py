"""The one reader of the tables that users bring, however they were saved."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TypeAlias, TypeVar
from zipfile import BadZipFile, ZipFile

import pandas as pd

from volclass.core.cells import CellError, is_empty, parse_numbers, parse_times
from volclass.core.errors import InputError, row_error

MAX_TABLE_BYTES = 2**30
_SEPARATORS = ",;\t|"
_HEADER_SEARCH_ROWS = 50
_HEADER_SEARCH_BYTES = 2**22

Spellings = Mapping[str, Sequence[str]]
TableSource: TypeAlias = Path | str | pd.DataFrame
Required = Collection[str] | Callable[[Sequence[str]], list[str]]
"""The columns that the header must have, or a function that says which a row lacks."""
_Place = TypeVar("_Place")


class MissingColumnError(InputError):
    """No row has the required headings."""


@dataclass(frozen=True)
class Table:
    """Cells as text ("" where empty), indexed by their row in the file."""

    path: Path
    cells: pd.DataFrame
    headings: Mapping[str, str]
    """Each column's heading as the file spells it."""
    decimal_comma: bool = False

    def __contains__(self, column: str) -> bool:
        return column in self.cells.columns

    def error(self, row: int, problem: str) -> InputError:
        return row_error(self.path, row, problem)

    def numbers(self, column: str) -> pd.Series:
        """A column as floats, NaN where empty."""
        try:
            return parse_numbers(self.cells[column], self.decimal_comma)
        except CellError as error:
            raise self.error(error.row, f"{self.headings[column]} {error}") from None

    def scores(self, column: str) -> pd.Series:
        """`numbers`, where "none" or "not likely" is an answer and must not pass for a blank."""
        cells = self.cells[column]
        words = cells[(numbers := self.numbers(column)).isna()]
        for row, word in words[~is_empty(words) | words.str.lower().eq("none")].head(1).items():
            raise self.error(row, f"{self.headings[column]} is {word[:60]!r}, which is no number.")
        return numbers

    def times(self, column: str) -> pd.Series:
        """A column as UTC times, NaT where empty."""
        try:
            return parse_times(self.cells[column])
        except CellError as error:
            raise self.error(error.row, f"{self.headings[column]} {error}") from None


def heading_key(heading: str) -> str:
    """A heading without its case, spaces and punctuation.

    >>> heading_key("# Depth (km)")
    'depthkm'
    """
    return re.sub(r"[\W_]", "", heading).casefold()


def one_line(heading: str) -> str:
    """A heading as a table's column is named, with one space for each line break or run of them."""
    return " ".join(heading.split())


def read_table(
    source: TableSource, spellings: Spellings, required: Required, number_repeats: bool = False
) -> Table:
    """Read CSV (any usual separator), xlsx, Parquet or a DataFrame.

    `spellings` maps our name for a column to its other headings, the likeliest first, and
    our own before all unless it is among them. Other columns keep their heading. The header is
    the first row that has every `required` column.
    A repeated heading is an error, unless `number_repeats` turns the second into "Comment#2".
    """
    path = source_name(source)
    header = _HeaderSearch(path, spellings, required)
    if isinstance(source, pd.DataFrame):
        # A named index, such as `event`, is a column like any other.
        grid, separator = _as_grid(source.reset_index(drop=not any(source.index.names)), header)
    else:
        grid, separator = _read_file(path, header)
    grid = grid.fillna("").astype(str).apply(_tidy)
    headings, body = list(grid.iloc[0]), grid.iloc[1:]
    filled = body.ne("")
    repeated_header = body.eq(headings).all(axis=1)
    body = body[filled.any(axis=1) & ~repeated_header]
    names = header.names(headings)
    if number_repeats:
        seen = [names[:position].count(name) for position, name in enumerate(names)]
        names = [
            f"{name}#{n + 1}" if name and n else name for name, n in zip(names, seen, strict=True)
        ]
    for position, name in enumerate(names):
        if not name and filled.iloc[:, position].any() and position > 0:
            row = int(filled.iloc[:, position].idxmax())
            raise row_error(path, row, f"column {position + 1} has a value but no heading.")
        if name and name in names[:position]:
            raise row_error(path, grid.index[0], f"two columns are headed {headings[position]}.")
    kept = [position for position, name in enumerate(names) if name]
    cells = body.iloc[:, kept].set_axis([names[position] for position in kept], axis=1)
    return Table(path, cells, dict(zip(names, headings, strict=True)), separator == ";")


def read_headless_table(path: Path, headings: Sequence[str]) -> Table:
    """Text that has no header. Its rows begin with the first that has a time of day."""
    lines = decoded_text(path).readlines()
    first = next((at for at, line in enumerate(lines) if re.search(r"^[^#]*\d:\d\d", line)), 0)
    separator = max(_SEPARATORS, key="".join(lines[first:][:_HEADER_SEARCH_ROWS]).count)
    lines[:first] = ["\n"] * first
    reader, rows = csv.reader(lines, delimiter=separator, skipinitialspace=True), {}
    try:
        for row in reader:
            if "".join(row[len(headings) :]).strip():
                raise row_error(path, reader.line_num, "it has more cells than the first row.")
            if "".join(row).strip():
                rows[reader.line_num] = [*row, *[""] * len(headings)][: len(headings)]
    except csv.Error as error:
        raise row_error(path, reader.line_num, f"{error}.") from None
    cells = pd.DataFrame(rows.values(), list(rows), list(headings), str).apply(_tidy)
    return Table(path, cells, dict(zip(headings, headings, strict=True)), separator == ";")


def source_name(source: TableSource) -> Path:
    """What messages call a table."""
    return Path("The DataFrame") if isinstance(source, pd.DataFrame) else Path(source)


def _read_file(path: Path, header: "_HeaderSearch") -> tuple[pd.DataFrame, str]:
    if not path.is_file():
        raise InputError(f"{path} is not a file." if path.exists() else f"{path} does not exist.")
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_TABLE_BYTES >> 20} MB for a table.")
    read = {".xlsx": _read_workbook, ".parquet": _read_parquet}.get(path.suffix.lower(), _read_text)
    return read(path, header)


def _tidy(column: pd.Series) -> pd.Series:
    """Strip spaces, and the apostrophe or ./ that keeps a spreadsheet from seeing a formula."""
    column = column.str.strip()
    if column.str.startswith(("'", "./")).any():
        return column.str.replace(r"^(?:'|\./)([=+\-@])", r"\1", regex=True)
    return column


@dataclass(frozen=True)
class _HeaderSearch:
    path: Path
    spellings: Spellings
    required: Required

    def names(self, headings: Sequence[str]) -> list[str]:
        names = list(map(one_line, headings))
        keys = [heading_key(heading) for heading in headings]
        for name, others in self.spellings.items():
            wanted = map(heading_key, others if name in others else [name, *others])
            key = next((key for key in wanted if key in keys), None)
            if name in names and keys[names.index(name)] not in (key, ""):
                names[names.index(name)] = f"{name} (not used)"
            for position in [position for position, found in enumerate(keys) if found == key]:
                names[position], keys[position] = name, ""
        return names

    def missing(self, row: Sequence[str]) -> list[str]:
        if callable(self.required):
            return self.required(row)
        names = self.names(row)
        return [name for name in self.required if name not in names]

    def misfit(self, row: Sequence[str]) -> tuple[int, int]:
        """Split at the wrong separator, a row has fewer cells, or the right one clings to them."""
        clean = [cell for cell in row if set(cell).isdisjoint(_SEPARATORS + '"')]
        return len(self.missing(clean)), -len(row)

    def find(self, rows: Iterable[tuple[_Place, Sequence[str]]]) -> _Place:
        """The place of the first row that has every required column."""
        filled = [(place, row) for place, row in rows if "".join(row).strip()]
        if not filled:
            raise InputError(f"{self.path} is empty.")
        place, row = min(filled, key=lambda found: (len(self.missing(found[1])), len(found[1]) < 2))
        if missing := self.missing(row):
            raise MissingColumnError(
                f"{self.path} has no column for {', '.join(missing)}. "
                f"Its headings seem to be: {', '.join(row)[:200]!r}."
            )
        return place


def leading_rows(path: Path) -> list[list[str]]:
    """The rows of a CSV or Parquet file that may be its header; those split at commas first."""
    try:
        if path.suffix.lower() == ".parquet":
            import pyarrow.parquet

            return [pyarrow.parquet.read_schema(path).names]
        lines = decoded_text(path, _HEADER_SEARCH_BYTES).readlines()
    except (InputError, ValueError):  # It is no table.
        return []
    return [row for separator in _SEPARATORS for _, row in _records(lines, separator)]


def decoded_text(path: Path, limit: int = MAX_TABLE_BYTES) -> io.StringIO:
    """The first `limit` bytes of a text file, in whichever usual encoding it has."""
    from bs4.dammit import UnicodeDammit

    with path.open("rb") as file:
        content = file.read(min(limit, path.stat().st_size))
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup
    if decoded is None or "\0" in decoded:
        raise InputError(f"{path} is not a table in text. Save it as CSV (UTF-8) or xlsx.")
    return io.StringIO(decoded, newline=None)


def _records(lines: Sequence[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """The first rows, each with the line that it starts on. A quoted cell may span lines."""
    reader, start = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0
    # With the wrong separator, a stray quote can swallow more than a cell may hold.
    with suppress(csv.Error):
        for row in islice(reader, _HEADER_SEARCH_ROWS):
            yield start, row
            start = reader.line_num


def _read_text(path: Path, header: _HeaderSearch) -> tuple[pd.DataFrame, str]:
    text = decoded_text(path)
    lines = text.readlines(_HEADER_SEARCH_BYTES)
    records = {separator: list(_records(lines, separator)) for separator in _SEPARATORS}
    rows = [((n, sep), row) for sep, found in records.items() for n, (_, row) in enumerate(found)]
    above, separator = header.find(sorted(rows, key=lambda one: (one[0][0], header.misfit(one[1]))))
    text.seek(sum(map(len, lines[: records[separator][above][0]])))
    # Spare columns take trailing separators, which some programs add to every data row.
    width = max(len(row) for _, row in records[separator][above:])
    try:
        grid = pd.read_csv(
            text,
            sep=separator,
            header=None,
            names=range(width),
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        if long_row := re.search(r"fields in line (\d+)", str(error)):
            row = int(long_row[1]) + above
            raise row_error(path, row, "it has more cells than the header.") from None
        if open_quote := re.search(r"inside string starting at row (\d+)", str(error)):
            row = int(open_quote[1]) + above + 1
            raise row_error(path, row, "a quotation mark is never closed.") from None
        raise InputError(f"{path} cannot be read as a table: {error}") from None
    return grid.set_axis(grid.index + above + 1), separator


def _read_workbook(path: Path, header: _HeaderSearch) -> tuple[pd.DataFrame, str]:
    try:
        with ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_TABLE_BYTES:
                raise InputError(f"{path} unpacks to over {MAX_TABLE_BYTES >> 20} MB, the limit.")
        sheets = pd.read_excel(
            path, sheet_name=None, header=None, dtype=str, na_filter=False, engine="openpyxl"
        )
    except (BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise InputError(f"{path} cannot be read as a workbook: {error}") from None
    sheet, above = header.find(
        ((name, number), row)
        for name, grid in sheets.items()
        for number, row in enumerate(grid.head(_HEADER_SEARCH_ROWS).fillna("").to_numpy().tolist())
    )
    grid = sheets[sheet].iloc[above:]
    return grid.set_axis(grid.index + 1), ""


def _read_parquet(path: Path, header: _HeaderSearch) -> tuple[pd.DataFrame, str]:
    try:
        return _as_grid(pd.read_parquet(path), header)
    except ValueError as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}") from None


def _as_grid(frame: pd.DataFrame, header: _HeaderSearch) -> tuple[pd.DataFrame, str]:
    frame, headings = frame.astype("str"), list(map(str, frame.columns))
    header.find([(0, headings)])
    grid = pd.concat([pd.DataFrame([headings], columns=frame.columns), frame], ignore_index=True)
    return grid.set_axis(grid.index + 1), ""
