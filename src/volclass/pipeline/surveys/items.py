"""The items of a data set that may be put to raters."""

from collections.abc import Collection

import pandas as pd

from volclass.core.errors import InputError
from volclass.pipeline.project import Project


def is_measured(project: Project, name: str) -> bool:
    return (project.set_dir(name, "features") / "items.parquet").is_file()


def read_measured(project: Project, name: str, table: str) -> pd.DataFrame:
    """The `items` or the `features` of a data set, indexed by item."""
    if not is_measured(project, name):
        raise InputError(f"The items of {name} have not been measured yet. Run `dvc repro` first.")
    return pd.read_parquet(project.set_dir(name, "features") / f"{table}.parquet").set_index("item")


def distinct_items(items: pd.DataFrame, taken: Collection[str] = ()) -> pd.Index:
    """One item for each grain and each file's content, and none of those that `taken` shows."""
    items = items.sort_index()
    items = items.iloc[(~items.index.isin(taken)).argsort(kind="stable")]
    repeated = items.duplicated("content")
    if "grain" in items:
        grain = items.filter(["sample", "grain"])
        repeated |= grain.duplicated() & items["grain"].fillna("").ne("")
    return items.index[~repeated & ~items.index.isin(taken)]
