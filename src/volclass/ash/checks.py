"""Grains for a person to label: a random few that correct the componentry, or doubtful ones."""

from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd

from volclass.ash.componentry import SAMPLE_KEYS
from volclass.core.cells import is_empty
from volclass.core.errors import row_error
from volclass.core.labelled import match_names
from volclass.core.tables import heading_key, read_table

GRAINS_TO_CHECK = 50


def random_grains(grains: pd.DataFrame) -> pd.DataFrame:
    """Unchecked grains from each sample. Any other choice would bias the estimate."""
    unchecked = grains[grains["truth"] == ""].sample(frac=1, random_state=0)
    return unchecked.groupby(SAMPLE_KEYS).head(GRAINS_TO_CHECK).sort_values(SAMPLE_KEYS)


def doubtful_grains(grains: pd.DataFrame, classes: Sequence[str], count: int) -> pd.DataFrame:
    """The grains whose likeliest class leads the next by least."""
    ranked = np.sort(grains[[f"p:{name}" for name in classes]].to_numpy(float))
    return grains.iloc[np.argsort(ranked[:, -1] - ranked[:, -2], kind="stable")[:count]]


def read_checks(path: Path, classes: Sequence[str]) -> pd.DataFrame:
    """The rows of a table that have a label, with their `image` and `label`."""
    table = read_table(
        path, {"image": ["file", "filename"], "label": ["class"]}, ["image", "label"]
    )
    checks = table.cells.loc[~is_empty(table.cells["label"]), ["image", "label"]]
    labels = checks["label"].map(heading_key).map({heading_key(name): name for name in classes})
    if labels.isna().any():
        row = int(labels.isna().idxmax())
        problem = f"label is {checks['label'][row]!r}, which is not one of {', '.join(classes)}."
        raise table.error(row, problem)
    return checks.assign(label=labels)


def checked_labels(path: Path, checks: pd.DataFrame, images: Sequence[str]) -> list[str]:
    """The label that `checks`, read from `path`, gives each of the `images`, or ""."""
    by_name = match_names(list(checks["image"]), images)
    by_file = match_names([PureWindowsPath(name).name for name in checks["image"]], images)
    labels: dict[str, str] = {}
    for (row, name, label), *matches in zip(checks.itertuples(), by_name, by_file, strict=True):
        if not (image := next(filter(None, matches), None)):
            raise row_error(path, row, f"{name!r} is not one of the grains that were classified.")
        if labels.setdefault(image, label) != label:
            raise row_error(path, row, f"{name} has another label in an earlier row.")
    return [labels.get(image, "") for image in images]
