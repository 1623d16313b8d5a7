"""A ratings file as it was saved: its columns, its three layouts and its rules."""

import logging
from collections.abc import Sized
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from volclass.core.cells import is_empty
from volclass.core.errors import InputError, row_error
from volclass.core.labelled import one_spelling
from volclass.core.tables import Table, TableSource, heading_key, read_table

log = logging.getLogger(__name__)

KEY_COLUMNS = ("batch", "event", "rater")
RESERVED_COLUMNS = (
    *("selection", "comment", "other_description"),
    *("role", "years_experience", "regions", "finished"),
)
USEFULNESS_PREFIX = "usefulness_"
_SELECTIONS = ("audit", "uncertain")
_ONLY_BATCH = "all"
_MAX_CLASSES = 200

_SPELLINGS = {
    **dict.fromkeys(RESERVED_COLUMNS, ()),
    "batch": ["batch id"],
    "event": ["event id", "item", "target", "grain"],
    "rater": ["rater id", "annotator", "expert", "analyst"],
    "comment": ["comments", "notes"],
    "class": [],
    "score": [],
}
_CHOICE_HEADINGS = ("label", "class", "vote", "choice", "category", "classification")
_NO_CLASSES = ("confidence", "certainty", "total", "sum")


def is_class_column(name: str) -> bool:
    """Whether a column of this name would hold a class's scores."""
    return name not in (*KEY_COLUMNS, *RESERVED_COLUMNS) and not name.startswith(USEFULNESS_PREFIX)


@dataclass(frozen=True)
class RatingsFile:
    """Both tables are indexed by the row in the file."""

    path: Path
    answers: pd.DataFrame
    """The key columns, `selection`, and any other reserved columns. An empty cell is null."""
    cells: pd.DataFrame
    """One row per score, empty or not: the key columns, `selection`, `class` and `score`."""
    has_votes: bool = False
    """Whether raters chose one class each. It has the top score, and the others the lowest."""


def read_ratings_file(source: TableSource, scale: tuple[float, float] = (-1, 1)) -> RatingsFile:
    """Read a column per class, `class` and `score`, or one `label` per rater. Checks no rule."""
    table = read_table(source, _SPELLINGS, required=["event", "rater"])
    answers, choice = _answers(table), _choice_column(table)
    has_votes = choice is not None and "score" not in table
    if choice is None:
        scores = _wide_scores(table)
    else:
        scores = _vote_scores(table, choice, scale) if has_votes else _long_scores(table, choice)
    _check_class_count(table, scores["class"].cat.categories)
    described = answers.loc[scores.index, [*KEY_COLUMNS, "selection"]]
    return RatingsFile(table.path, answers, pd.concat([described, scores], axis=1), has_votes)


def check_keys(file: RatingsFile) -> None:
    """Refuse a row that does not say who rated what, or that says so twice."""
    for column in KEY_COLUMNS:
        if (empty := file.answers[column].isna()).any():
            raise row_error(file.path, int(empty.idxmax()), f"{column} is empty.")
    if (unknown := ~file.answers["selection"].isin(_SELECTIONS)).any():
        row = int(unknown.idxmax())
        found = file.answers["selection"][row]
        raise row_error(file.path, row, f"selection is {found!r}, not {' or '.join(_SELECTIONS)}.")
    # There are far fewer rows than scores, and only the long layout repeats a row's ids.
    if not file.answers.duplicated(list(KEY_COLUMNS)).any():
        return
    keys = [*KEY_COLUMNS, "class"]
    repeated = file.cells[file.cells.duplicated(keys, keep=False)]
    problems = dict.fromkeys(
        f"{file.path}, rows {' and '.join(map(str, rows.index[:10]))}: "
        f"rater {rater} rated event {event} more than once."
        for (_, event, rater, _), rows in repeated.head(1000).groupby(keys, sort=False)
    )
    if problems:
        raise InputError("\n".join([*list(problems)[:10], "Keep one row of each."]))


def check_scale(file: RatingsFile, scale: tuple[float, float]) -> None:
    """Refuse the first score outside `scale`, and suggest the scale that the scores fit."""
    low, high = scale
    scores = file.cells["score"]
    outside = file.cells[(scores < low) | (scores > high)]
    if outside.empty:
        return
    row = int(outside.index.min())
    cell = outside.loc[[row]].iloc[0]
    problem = f"{cell['class']} is {cell['score']:.10g}, outside the scale {low:g} to {high:g}."
    for top in (1, 10, 100):
        if scores.abs().max() <= top:
            bottom = -top if scores.min() < 0 else 0
            problem += f"\nIf the sliders ran from {bottom} to {top}, pass --scale {bottom},{top}."
            break
    raise row_error(file.path, row, problem)


def _check_class_count(table: Table, classes: Sized) -> None:
    if (count := len(classes)) > _MAX_CLASSES:
        raise InputError(f"{table.path} has {count} classes, over the limit of {_MAX_CLASSES}.")


def _score_columns(table: Table) -> list[str]:
    usefulness = _usefulness_columns(table)
    return [name for name in table.cells if is_class_column(name) and name not in usefulness]


def _class_columns(table: Table) -> list[str]:
    return [name for name in _score_columns(table) if heading_key(name) not in _NO_CLASSES]


def _choice_column(table: Table) -> str | None:
    """The column that names a class in each row, unless each class has a column of its own."""
    columns = {heading_key(name): name for name in _class_columns(table)}
    choice = next((columns[key] for key in _CHOICE_HEADINGS if key in columns), None)
    if choice is None or "score" in table or len(columns) == 1:
        return choice
    names = pd.Series(table.cells[choice].unique())
    names = names[~is_empty(names)]
    are_scores = names.str.fullmatch(r"[-+−\d.,]+").all()
    return None if are_scores or names.map(heading_key).isin(columns).any() else choice


def _usefulness_columns(table: Table) -> dict[str, str]:
    """Our name for each heading such as `Usefulness trace`."""
    word = heading_key(USEFULNESS_PREFIX)
    return {
        heading: USEFULNESS_PREFIX + heading[len(word) :].lstrip("_- ")
        for heading in table.cells
        if heading.casefold().startswith(word)
    }


def one_case(raters: pd.Series, events: pd.Series) -> pd.Series:
    """`r01` and `R01` are one person, unless both rated some event."""
    if len(set(map(str.casefold, names := raters.unique()))) == len(names):
        return raters
    merged = one_spelling(raters, str.casefold)
    spellings = raters.groupby([merged, events]).transform("nunique")
    return merged.mask(merged.isin(merged[spellings > 1]), raters)


def _answers(table: Table) -> pd.DataFrame:
    text = table.cells.filter([*KEY_COLUMNS, *RESERVED_COLUMNS])
    text["rater"] = one_case(text["rater"], text["event"])
    answers = text.mask(text == "")
    if "batch" not in table:
        answers.insert(0, "batch", _ONLY_BATCH)
    answers["selection"] = answers.get("selection", _SELECTIONS[0])
    answers["selection"] = answers["selection"].fillna(_SELECTIONS[0]).astype(str).str.lower()
    for heading, name in _usefulness_columns(table).items():
        answers[name] = table.scores(heading)
    return answers


def _wide_scores(table: Table) -> pd.DataFrame:
    if not (columns := _class_columns(table)):
        raise InputError(f"{table.path} has no scores. It needs one column per class, or `label`.")
    if unused := [table.headings[name] for name in _score_columns(table) if name not in columns]:
        log.warning(f"{table.path}: not taken for a class: {', '.join(unused)}.")
    try:
        scores = pd.DataFrame({name: table.scores(name) for name in columns})
    except InputError as error:
        others = ", ".join([*KEY_COLUMNS, *RESERVED_COLUMNS])
        hint = (
            f"Every column is a class, apart from {others}. Remove any that is neither. "
            "If raters chose one class each, name that column `label`."
        )
        raise InputError(f"{error}\n{hint}") from None
    return _by_cell(scores, [table.headings[name] for name in columns])


def _by_cell(scores: pd.DataFrame, classes: list[str]) -> pd.DataFrame:
    codes = np.repeat(np.arange(len(classes)), len(scores))
    cells = {
        "class": pd.Categorical.from_codes(codes, classes),
        "score": scores.to_numpy(float).ravel("F"),
    }
    return pd.DataFrame(cells, np.tile(scores.index, len(classes)))


def _class_names(table: Table, names: pd.Series) -> pd.Series:
    """Each in the commonest spelling of its `class_key`."""
    for row, name in names.drop_duplicates().items():
        if not name or not is_class_column(name):
            heading = table.headings[str(names.name)]
            raise table.error(row, f"{heading} is {name!r}, which cannot be a class's name.")
    return one_spelling(names.str.replace(r"\s+", " ", regex=True))


def _long_scores(table: Table, column: str) -> pd.DataFrame:
    names = _class_names(table, table.cells[column])
    classes = pd.Categorical(names, names.unique())
    return pd.DataFrame({"class": classes, "score": table.scores("score")})


def _vote_scores(table: Table, column: str, scale: tuple[float, float]) -> pd.DataFrame:
    if unused := [table.headings[name] for name in _score_columns(table) if name != column]:
        log.warning(f"{table.path} gives one class per rater. Not used: {', '.join(unused)}.")
    names = table.cells[column].str.replace(r"^\?+$", "", regex=True)
    # A word, even `none` or `NA`, may be the name of a class. A question mark is no vote.
    names = _class_names(table, names[~is_empty(names) | names.str.isalpha()])
    codes, classes = pd.factorize(names, sort=True)
    _check_class_count(table, classes)
    scores = np.where(codes[:, None] == np.arange(len(classes)), scale[1], scale[0])
    return _by_cell(pd.DataFrame(scores, names.index), list(classes))
