"""A ratings file as it was saved: its columns, its two layouts and its rules."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from volclass.core.errors import InputError, row_error
from volclass.core.tables import Table, heading_key, read_table

KEY_COLUMNS = ("batch", "event", "rater")
RESERVED_COLUMNS = (
    *("selection", "comment", "other_description"),
    *("role", "years_experience", "regions", "finished"),
)
USEFULNESS_PREFIX = "usefulness_"
SELECTIONS = ("audit", "uncertain")
ONLY_BATCH = "all"
MAX_CLASSES = 200

_SPELLINGS = {
    **dict.fromkeys(RESERVED_COLUMNS, ()),
    "batch": ["batch id"],
    "event": ["event id", "item", "target"],
    "rater": ["rater id", "annotator", "expert"],
    "comment": ["comments", "notes"],
    "class": [],
    "score": [],
}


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


def read_ratings_file(path: Path) -> RatingsFile:
    """Read one column per class, or the long layout with `class` and `score`. Checks no rule."""
    table = read_table(path, _SPELLINGS, required=["event", "rater"])
    answers = _answers(table)
    scores = _long_scores(table) if "class" in table and "score" in table else _wide_scores(table)
    if (count := len(scores["class"].cat.categories)) > MAX_CLASSES:
        raise InputError(f"{path} has {count} classes, over the limit of {MAX_CLASSES}.")
    described = answers.loc[scores.index, [*KEY_COLUMNS, "selection"]]
    return RatingsFile(table.path, answers, pd.concat([described, scores], axis=1))


def _usefulness_columns(table: Table) -> dict[str, str]:
    """Our name for each heading such as `Usefulness trace`."""
    word = heading_key(USEFULNESS_PREFIX)
    return {
        heading: USEFULNESS_PREFIX + heading[len(word) :].lstrip("_- ")
        for heading in table.cells
        if heading.casefold().startswith(word)
    }


def _answers(table: Table) -> pd.DataFrame:
    text = table.cells.filter([*KEY_COLUMNS, *RESERVED_COLUMNS])
    answers = text.mask(text == "")
    if "batch" not in table:
        answers.insert(0, "batch", ONLY_BATCH)
    answers["selection"] = answers.get("selection", SELECTIONS[0])
    answers["selection"] = answers["selection"].fillna(SELECTIONS[0]).astype(str).str.lower()
    for heading, name in _usefulness_columns(table).items():
        answers[name] = table.numbers(heading)
    return answers


def _wide_scores(table: Table) -> pd.DataFrame:
    usefulness = _usefulness_columns(table)
    columns = [name for name in table.cells if is_class_column(name) and name not in usefulness]
    if not columns:
        raise InputError(f"{table.path} has no scores. It needs one column per class.")
    try:
        scores = pd.DataFrame({name: table.numbers(name) for name in columns})
    except InputError as error:
        others = ", ".join([*KEY_COLUMNS, *RESERVED_COLUMNS])
        hint = f"Every column is a class, apart from {others}. Remove any that is neither."
        raise InputError(f"{error}\n{hint}") from None
    classes = [table.headings[name] for name in columns]
    long = scores.set_axis(range(len(classes)), axis=1).melt(ignore_index=False)
    names = pd.Categorical.from_codes(long["variable"].astype(int), classes)
    return pd.DataFrame({"class": names, "score": long["value"]})


def _long_scores(table: Table) -> pd.DataFrame:
    names = table.cells["class"]
    if (unusable := names.eq("") | ~names.map(is_class_column).astype(bool)).any():
        row = int(unusable.idxmax())
        raise table.error(row, f"class is {names[row]!r}, which cannot be a class's name.")
    names = names.groupby(names.str.casefold()).transform("first")
    classes = pd.Categorical(names, names.unique())
    return pd.DataFrame({"class": classes, "score": table.numbers("score")})


def check_keys(file: RatingsFile) -> None:
    """Refuse a row that does not say who rated what, or that says so twice."""
    for column in KEY_COLUMNS:
        if (empty := file.answers[column].isna()).any():
            raise row_error(file.path, int(empty.idxmax()), f"{column} is empty.")
    if (unknown := ~file.answers["selection"].isin(SELECTIONS)).any():
        row = int(unknown.idxmax())
        found = file.answers["selection"][row]
        raise row_error(file.path, row, f"selection is {found!r}, not {' or '.join(SELECTIONS)}.")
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
