"""An export from Qualtrics, Google Forms or LimeSurvey as ratings, by a map of its columns."""

import difflib
import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Self

import pandas as pd
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from volclass.core.errors import InputError
from volclass.core.files import content_hash
from volclass.core.settings import Settings
from volclass.core.tables import Table, TableSource, heading_key, one_line, read_table
from volclass.labels.ratings_file import USEFULNESS_PREFIX
from volclass.survey.answers import BACKGROUND, NOTES
from volclass.survey.questionnaire import Name, PlotName, check_class_names

log = logging.getLogger(__name__)

_QUALTRICS_UNANSWERED = -99
# Qualtrics's Status of a preview, a test or spam: in words, or as a code.
_NOT_A_RATER = r"(?i).*(preview|test|spam).*|1|2|8|9|12|17"
_RESPONSE_IDS = ("responseid", "id", "seed")
_DATE_AND_CLOCK = r"^.*\d{2}.*\D\d{1,2}[:.](\d\d)[:.](\d\d)(?!\d)"
# Every time zone differs from UTC by a multiple of this.
_ZONE_STEP_MIN = 15
_NUMBER = r"[+\-−]?\d+(?:[.,]\d+)?"
# The words may hold figures only after a separator, and not as in "1 (or 2)".
_WORDS = r"(?:[^\W\d]\D+|[-–—:=(.)]\s*(?![^\W\d]{1,3}\s*[+\-−]?\d)[^\W\d].*)"
_NUMBER_AND_WORDS = rf"(?s)^({_NUMBER})\s*{_WORDS}$|^\D+\(({_NUMBER})\)$"


def _by_code(value: object) -> object:
    """A list of events is numbered from 1."""
    return {str(n): item for n, item in enumerate(value, 1)} if isinstance(value, list) else value


def _by_name(value: object) -> object:
    """A list of classes stands for itself."""
    return {str(name): name for name in value} if isinstance(value, list) else value


def _check_classes(classes: dict[str, str]) -> dict[str, str]:
    check_class_names(classes.values())
    return classes


class ColumnMap(Settings):
    """Headings, in which {event} and {class} stand for the keys of `events` and `classes`."""

    events: Annotated[dict[str, str], BeforeValidator(_by_code), Field(min_length=1)]
    classes: Annotated[
        dict[str, Name],
        BeforeValidator(_by_name),
        Field(min_length=1),
        AfterValidator(_check_classes),
    ]
    score: str
    scale: tuple[float, float] = (-1, 1)
    answers: dict[str, str] = Field(default_factory=dict)
    """The score that each answer in words stands for; none, for one such as "don't know"."""
    batch: Name | None = None
    other_description: str | None = None
    comment: str | None = None
    role: str | None = None
    years_experience: str | None = None
    regions: str | None = None
    usefulness: dict[PlotName, str] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if "{class}" not in self.score:
            raise ValueError("score must hold {class}, as in 'Q{event}_{class}'")
        if self.scale[0] >= self.scale[1]:
            raise ValueError("scale must run from a low number to a high one")
        if len(set(self.events.values())) < len(self.events):
            raise ValueError("an event is listed twice")
        return self

    def heading(self, pattern: str, event_code: str, class_code: str = "") -> str:
        """Without {event} in `pattern`, the nth column of that heading is the nth event's."""
        heading = one_line(pattern.replace("{class}", class_code).replace("{event}", event_code))
        number = list(self.events).index(event_code) + 1
        return heading if "{event}" in pattern or number == 1 else f"{heading}#{number}"


def read_wide(export: TableSource, columns: ColumnMap) -> pd.DataFrame:
    """Ratings from −1 to 1, without `batch`. Only mapped columns are read, so no address is.

    A `rater` is a response's name within this form, and is the same in every export of it.
    """
    first_event, first_class = next(iter(columns.events)), next(iter(columns.classes))
    first = columns.heading(columns.score, first_event, first_class)

    def lacking(row: Sequence[str]) -> list[str]:
        return [] if first.casefold() in (one_line(cell).casefold() for cell in row) else [first]

    table = _responses(read_table(export, {}, lacking, number_repeats=True))
    expected = 1 if "{event}" in columns.score else len(columns.events)
    if f"{_present(table, first)}#{expected + 1}" in table:
        raise InputError(f"{table.path} has more columns headed {first!r} than the map has events.")
    answers = pd.concat(_event_answers(table, columns, code) for code in columns.events)
    scores = answers[list(columns.classes.values())]
    raters, scored = _raters(table, columns, scores), scores.notna().any(axis=1)
    raters["finished"] = scored.groupby(level=0).all().astype(int)
    written = answers.filter(NOTES).ne("").any(axis=1)
    if not scored.any():
        raise InputError(f"{table.path} has no scores in the columns that the map names.")
    ratings = answers[scored | written].join(raters).reset_index(drop=True)
    return ratings[["event", "rater", *ratings.columns.drop(["event", "rater"])]]


def rater_name(key: str) -> str:
    return "r" + content_hash(key.encode())[:10]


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
            log.warning(
                f"{table.path}: left out {unreal.sum()} responses marked preview, test or spam."
            )
        cells = cells[~unreal]
    return replace(table, cells=cells)


def _response_keys(cells: pd.DataFrame, scores: pd.DataFrame) -> pd.Series:
    """What no language or time zone changes: the id, else the seconds of the time, else scores."""
    keys = pd.Series("", cells.index, dtype=str)
    if ids := [name for name in cells if heading_key(name) in _RESPONSE_IDS]:
        keys = keys.str.cat(cells[ids], sep="|")
    else:
        clocks = (cells[name].str.extract(_DATE_AND_CLOCK).dropna().astype(int) for name in cells)
        if (clock := next((c for c in clocks if 2 * len(c) > len(cells)), None)) is not None:
            keys[clock.index] = (clock[0] % _ZONE_STEP_MIN * 60 + clock[1]).astype(str)
    given = {row: str(of_row.to_numpy().tolist()) for row, of_row in scores.groupby(level=0)}
    keys = keys.mask(keys == "", pd.Series(given, dtype=str))
    return keys + "#" + keys.groupby(keys).cumcount().astype(str)


def _raters(table: Table, columns: ColumnMap, scores: pd.DataFrame) -> pd.DataFrame:
    raters = _response_keys(table.cells, scores).map(rater_name).to_frame("rater")
    for name in BACKGROUND:
        if heading := getattr(columns, name):
            raters[name] = _text(table, heading)
    for plot, heading in columns.usefulness.items():
        raters[USEFULNESS_PREFIX + plot] = _numbers(table, heading, (0, 10), columns.answers)
    return raters


def _event_answers(table: Table, columns: ColumnMap, code: str) -> pd.DataFrame:
    low, high = columns.scale
    answers = pd.DataFrame({"event": columns.events[code]}, table.cells.index)
    for class_code, name in columns.classes.items():
        heading = columns.heading(columns.score, code, class_code)
        scores = _numbers(table, heading, columns.scale, columns.answers)
        answers[name] = (2 * scores - low - high) / (high - low)
    for name in NOTES:
        if pattern := getattr(columns, name):
            answers[name] = _text(table, columns.heading(pattern, code))
    return answers


def _text(table: Table, heading: str) -> pd.Series:
    cells = table.cells[_present(table, heading)]
    return cells.mask(cells == str(_QUALTRICS_UNANSWERED), "")


def _numbers(
    table: Table, heading: str, scale: tuple[float, float], answers: Mapping[str, str]
) -> pd.Series:
    """An answer is what the map says of it, else the number that it is or shows: "5 - certain"."""
    cells = table.cells[heading := _present(table, heading)]
    meanings = {one_line(answer).casefold(): score for answer, score in answers.items()}
    shown = cells.str.extract(_NUMBER_AND_WORDS)
    translated = cells.map(lambda cell: meanings.get(one_line(cell).casefold()))
    cells = translated.astype(str).fillna(shown[0]).fillna(shown[1]).fillna(cells)
    try:
        numbers = replace(table, cells=cells.to_frame(heading)).scores(heading)
    except InputError as error:
        raise InputError(f"{error} Give its score under `answers` in the map.") from None
    numbers = numbers.mask(~numbers.between(*scale) & (numbers == _QUALTRICS_UNANSWERED))
    if (outside := numbers.notna() & ~numbers.between(*scale)).any():
        row = int(outside.idxmax())
        problem = f"{heading} is {numbers[row]:g}, outside the scale {scale[0]:g} to {scale[1]:g}."
        raise table.error(row, f"{problem} Check the column map.")
    return numbers


def _present(table: Table, heading: str) -> str:
    heading = one_line(heading)
    alike = [name for name in table.cells if name.casefold() == heading.casefold()]
    if not alike:
        close = difflib.get_close_matches(heading, table.cells.columns, n=3)
        hint = f" The closest are {', '.join(map(repr, close))}." if close else ""
        raise InputError(f"{table.path} has no column {heading!r}, which the map names.{hint}")
    return heading if heading in alike else alike[0]
