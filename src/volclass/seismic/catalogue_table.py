"""A catalogue's table, and which of its columns is which."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from volclass.core.errors import InputError
from volclass.core.tables import MissingColumnError, Table, read_table
from volclass.core.words import squashed
from volclass.seismic.catalogue_headings import Heading, headings_for

MAPPABLE = [
    *("event", "time", "date", "latitude", "longitude", "depth_km", "depth_m", "magnitude"),
    *("label", "type", "status"),
]
# The reader numbers a repeated heading.
_COPY = re.compile(r"(?<=.)#\d+$")
_DATE = re.compile(r"\s*\d{1,4}[-/.]\d\d?[-/.]\d")


@dataclass(frozen=True)
class CatalogueTable:
    """Cells under the file's own headings. `mapped` overrules what those seem to mean."""

    table: Table
    mapped: Mapping[str, str] = field(default_factory=dict)
    """A heading for some of our columns; "" says that the file has none."""
    notes: list[str] = field(default_factory=list)
    """What the user should know about how it was read."""

    def candidates(self, column: str) -> list[Heading]:
        if column in self.mapped:
            return [Heading(self.mapped[column])] if self.mapped[column] else []
        taken = {heading for name, heading in self.mapped.items() if name != "label"}
        names = map(str, self.table.cells)
        return headings_for(column, [n for n in names if n not in taken and not _COPY.search(n)])

    def heading(self, column: str) -> Heading | None:
        return next(iter(self.candidates(column)), None)

    def cells(self, heading: Heading) -> pd.Series:
        """A column, unless another with the same heading disagrees with it."""
        cells = self.table.cells[heading.text]
        if not all(self.table.cells[twin].equals(cells) for twin in self._twins(heading)):
            raise InputError(f"{self.table.path}: two columns are headed {heading.text}.")
        return cells

    def note_choice(self, column: str, chosen: Heading, found: Sequence[Heading]) -> None:
        others = [other.text for other in found if other != chosen] + self._twins(chosen)
        if others:
            self.notes.append(
                f"{column} is from {chosen.text}, not {', '.join(dict.fromkeys(others))}. "
                f"Choose with {how_to_name(column)}."
            )

    def text(self, column: str) -> pd.Series:
        """One of our columns; empty cells if the file lacks it."""
        if heading := self.heading(column):
            return self.cells(heading)
        return pd.Series("", index=self.table.cells.index, dtype=str)

    def numbers(self, heading: Heading, cells: pd.Series) -> pd.Series:
        return replace(self.table, cells=cells.to_frame(heading.text)).numbers(heading.text)

    def _twins(self, heading: Heading) -> list[str]:
        names = [str(name) for name in self.table.cells if name != heading.text]
        return [name for name in names if _COPY.sub("", name).casefold() == heading.text.casefold()]


def how_to_name(column: str) -> str:
    return f"--column {column}=HEADING, or under `columns` in params.yaml"


def read_catalogue_table(path: Path, columns: Mapping[str, str]) -> CatalogueTable:
    if first_time := _bare_first_time(path):
        cells = read_table(path, {"time": [first_time]}, required=["time"]).cells
        cells = pd.concat([pd.DataFrame({"time": [first_time]}, index=[1]), cells])
        return CatalogueTable(Table(path, cells, {"time": "time"}))

    def lacks(row: Sequence[str]) -> list[str]:
        missing = [name for name in columns.values() if name and not _spelled(name, row)]
        timed = columns.get("time") or columns.get("date")
        # A line such as "Date:, 2024-03-20" may stand above the header.
        if not timed and (any(map(_DATE.match, row)) or not _has_time(row)):
            missing.append("time")
        return missing

    try:
        table = read_table(path, {}, lacks, number_repeats=True)
    except MissingColumnError as error:
        raise InputError(f"{error} Name a column as {how_to_name('time')}.") from None
    cells = _without_remarks(table.cells)
    units = _units_row(cells)
    names = {name: f"{name} ({units[name]})" if units.get(name) else name for name in list(cells)}
    cells = cells.iloc[1 if units else 0 :].rename(columns=names)
    mapped = {column: name and names[_spelled(name, [*names])] for column, name in columns.items()}
    return CatalogueTable(
        replace(table, cells=cells, headings={n: n for n in names.values()}), mapped
    )


def _units_row(cells: pd.DataFrame) -> dict[Hashable, str]:
    """The first row, if it gives each column's unit in place of a value."""
    row: dict[Hashable, str] = cells.iloc[0].to_dict() if len(cells) else {}
    words = {squashed(cell) for cell in row.values()}
    has_units = words & {"km", "m", "deg", "degrees", "grados", "utc"}
    return row if has_units and not any(word[:1].isdigit() for word in words) else {}


def _has_time(headings: Sequence[str]) -> bool:
    return any(headings_for(unit, headings) for unit in ("time", "date", "year"))


def _spelled(wanted: str, headings: Sequence[str]) -> str:
    """The heading that a user means, who may leave out its accents and punctuation."""
    alike = (heading for heading in headings if squashed(heading) == squashed(wanted) != "")
    return wanted if wanted in headings else next(alike, "")


def _without_remarks(cells: pd.DataFrame) -> pd.DataFrame:
    """Without comments, rules, a total, and the prose that some agencies put below the table."""
    if cells.shape[1] < 2:
        return cells
    first = cells.iloc[:, 0]
    ruled = cells[first.str.fullmatch(r"[-=+_ ]{3,}")]
    ruled = ruled[~ruled.apply(lambda column: column.str.contains(r"[^-=+_ ]")).any(axis=1)]
    lone = first[cells.iloc[:, 1] == ""]
    prose = lone[lone.str.contains(r"^[#%*]|^(?:STOP|END)$|[A-Za-z]{2}\S* \S*[A-Za-z]{2}|^\D+: ")]
    prose = prose[cells.loc[prose.index].iloc[:, 1:].eq("").all(axis=1)]
    remarks = ruled.index.union(prose[~prose.str.contains(r"^\W*\d.*\d:\d\d")].index)
    last = first.tail(1)
    remarks = remarks.union(last[last.str.fullmatch(r"(?i)(?:totale?|jumlah):?")].index)
    return cells.drop(remarks) if len(remarks) else cells


def _bare_first_time(path: Path) -> str:
    """The first line of a list of times that has no heading, else ""."""
    if not path.is_file():
        return ""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        line = file.readline(100).strip()
    return line if re.fullmatch(r"\d{4}[-/]\d\d[-/]\d\d[T ][\d:.+Z-]+", line) else ""
