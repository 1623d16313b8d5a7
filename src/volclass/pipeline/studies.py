"""What a study's stages leave for those after them."""

from pathlib import Path

import pandas as pd

from volclass.core.tables import read_table
from volclass.labels.ratings import Ratings
from volclass.pipeline.project import Project

_TEXT_COLUMNS = ["batch", "event", "rater", "class", "selection", "icc_type", "rater_concern"]


def study_ratings(project: Project, name: str) -> Ratings:
    return Ratings.load(project.study_dir(name, "ratings") / "ratings.parquet")


def read_result(path: Path) -> pd.DataFrame:
    """One of a study's CSV outputs. Ids stay text, and all else is a float."""
    table = read_table(path, {}, required=["batch"])
    result = table.cells.copy()
    for name in result.columns.difference(_TEXT_COLUMNS):
        result[name] = table.numbers(name)
    return result.reset_index(drop=True)
