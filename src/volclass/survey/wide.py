"""An export from Qualtrics, Google Forms or LimeSurvey, with a row per response, as ratings."""

import difflib
from dataclasses import replace
from pathlib import Path

import pandas as pd

from volclass.core.errors import InputError
from volclass.core.files import content_hash
from volclass.core.progress import say
from volclass.core.tables import Table, heading_key, read_table
from volclass.labels.ratings_file import USEFULNESS_PREFIX
from volclass.survey.column_map import ColumnMap
from volclass.survey.ratings import BACKGROUND, NOTES

_QUALTRICS_UNANSWERED = -99
# Qualtrics's Status of a preview, a test or spam: in words, or as a code.
_NOT_A_RATER = r"(?i).*(preview|test|spam).*|1|2|8|9|12|17"
_RESPONSE_IDS = ("responseid", "id", "seed", "startdate", "timestamp")


def read_wide(path: Path, columns: ColumnMap) -> pd.DataFrame:
    """Ratings from −1 to 1, without `batch`. Only mapped columns are read, so no address is."""
    first_event, first_class = next(iter(columns.events)), next(iter(columns.classes))
    first = columns.heading(columns.score, first_event, first_class)
    table = _responses(read_table(path, {}, [first], number_repeats=True))
    expected = 1 if "{event}" in columns.score else len(columns.events)
    if f"{first}#{expected + 1}" in table:
        raise InputError(f"{path} has more columns headed {first!r} than the map has events for.")
    raters = _raters(table, columns)
    answers = pd.concat(_event_answers(table, columns, code) for code in columns.events)
    scored = answers[list(columns.classes.values())].notna().any(axis=1)
    raters["finished"] = scored.groupby(level=0).all().astype(int)
    written = answers.filter(NOTES).ne("").any(axis=1)
    if not scored.any():
        raise InputError(f"{path} has no scores in the columns that the map names.")
    ratings = answers[scored | written].join(raters).reset_index(drop=True)
    return ratings[["event", "rater", *ratings.columns.drop(["event", "rater"])]]


def _responses(table: Table) -> Table:
    """Without Qualtrics's further header rows, or the responses that it marks as not real."""
    cells = table.cells
    headers = [
        place
        for place, row in enumerate(cells.head(2).to_numpy(), start=1)
        if any("ImportId" in cell[:12] or heading_key(cell) == "responseid" for cell in row)
    ]
    cells = cells.iloc[max(headers, default=0) :]
    if headers and (status := cells.filter(["Status", "Response Type"])).shape[1]:
        if (unreal := status.iloc[:, 0].str.fullmatch(_NOT_A_RATER)).any():
            say(f"{table.path}: left out {unreal.sum()} responses marked preview, test or spam.")
        cells = cells[~unreal]
    return replace(table, cells=cells)


def _raters(table: Table, columns: ColumnMap) -> pd.DataFrame:
    """A rater's name is a hash of the response's id, so a later export gives the same names."""
    ids = table.cells[[name for name in table.cells if heading_key(name) in _RESPONSE_IDS]]
    keys = pd.Series(["|".join(row) for row in ids.to_numpy()], table.cells.index, dtype=str)
    keys += "#" + keys.groupby(keys).cumcount().astype(str)
    raters = keys.map(lambda key: "r" + content_hash(key.encode())[:10]).to_frame("rater")
    for name in BACKGROUND:
        if heading := getattr(columns, name):
            raters[name] = _text(table, heading)
    for plot, heading in columns.usefulness.items():
        raters[USEFULNESS_PREFIX + plot] = _numbers(table, heading, (0, 10))
    return raters


def _event_answers(table: Table, columns: ColumnMap, code: str) -> pd.DataFrame:
    low, high = columns.scale
    answers = pd.DataFrame({"event": columns.events[code]}, table.cells.index)
    for class_code, name in columns.classes.items():
        scores = _numbers(table, columns.heading(columns.score, code, class_code), columns.scale)
        answers[name] = (2 * scores - low - high) / (high - low)
    for name in NOTES:
        if pattern := getattr(columns, name):
            answers[name] = _text(table, columns.heading(pattern, code))
    return answers


def _text(table: Table, heading: str) -> pd.Series:
    cells = table.cells[_present(table, heading)]
    return cells.mask(cells == str(_QUALTRICS_UNANSWERED), "")


def _numbers(table: Table, heading: str, scale: tuple[float, float]) -> pd.Series:
    numbers = table.numbers(_present(table, heading))
    numbers = numbers.mask(~numbers.between(*scale) & (numbers == _QUALTRICS_UNANSWERED))
    if (outside := numbers.notna() & ~numbers.between(*scale)).any():
        row = int(outside.idxmax())
        problem = f"{heading} is {numbers[row]:g}, outside the scale {scale[0]:g} to {scale[1]:g}."
        raise table.error(row, f"{problem} Check the column map.")
    return numbers


def _present(table: Table, heading: str) -> str:
    if heading not in table:
        close = difflib.get_close_matches(heading, table.cells.columns, n=3)
        hint = f" The closest are {', '.join(map(repr, close))}." if close else ""
        raise InputError(f"{table.path} has no column {heading!r}, which the map names.{hint}")
    return heading
