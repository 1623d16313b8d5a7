"""What classifying some pictures found out, and the grains for a person to check."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd

from volclass.ash.componentry import SAMPLE_KEYS, Componentry, grain_numbers, one_row_a_grain
from volclass.ash.pictures import Remarks
from volclass.ash.scans import Scan
from volclass.ash.settings import Preprocessing
from volclass.ash.sources import ImageFile
from volclass.core.cells import is_empty
from volclass.core.errors import InputError, row_error
from volclass.core.labelled import match_names
from volclass.core.tables import heading_key, read_table

GRAINS_TO_CHECK = 50


@dataclass(frozen=True)
class Analysis:
    pictures: pd.DataFrame
    """A row for each grain in each file: `image`, `source` (the file) and `part` (its number
    there), `label`, `p:<class>`, `unfamiliar`, `truth`, what describes its sample, and its size.
    For a page, also `portrait` and `reasons`."""
    grains: pd.DataFrame
    """The same with a row for each grain, however many pictures show it."""
    classes: Sequence[str]
    componentry: Componentry
    scans: Mapping[str, Scan]
    problems: Mapping[str, str]
    """Why each file or grain that was left out could not be used."""
    files: Mapping[str, ImageFile]
    remarks: Mapping[str, Remarks]
    preprocessing: Preprocessing
    smallest_px: float | None
    model: str
    data_set: str
    """What the model learnt from."""
    synthetic: bool

    @property
    def table(self) -> pd.DataFrame:
        """`image`, `label`, a probability for each class, `unfamiliar`, and any `checked` label."""
        names = {f"p:{name}": name for name in self.classes}
        table = self.pictures[["image", "label", *names, "unfamiliar"]].rename(columns=names)
        truth = self.pictures["truth"]
        return table.assign(checked=truth) if truth.ne("").any() else table


def merge_views(pictures: pd.DataFrame, classes: Sequence[str]) -> pd.DataFrame:
    """A row for each grain, with the mean of its views' probabilities."""
    columns = [f"p:{name}" for name in classes]
    means = pictures[[*columns, "unfamiliar"]].groupby(grain_numbers(pictures)).transform("mean")
    means["label"] = means[columns].idxmax(axis=1).str.removeprefix("p:")
    means["unfamiliar"] = means["unfamiliar"] >= 0.5
    return one_row_a_grain(pictures.assign(**means))


def random_grains(grains: pd.DataFrame) -> pd.DataFrame:
    """Each sample's next unchecked grains, in one random order.

    So a grain that was left empty on one sheet comes up again. Any other choice, passing over
    the hard ones included, would bias the estimate.
    """
    shuffled = grains.sample(frac=1, random_state=0)
    unchecked = shuffled[shuffled["truth"] == ""]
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
    labels = table.cells["label"].map(heading_key).map({heading_key(c): c for c in classes})
    given = labels.notna() | ~is_empty(table.cells["label"])  # A class may be called `none`.
    checks, labels = table.cells.loc[given, ["image", "label"]], labels[given]
    if labels.isna().any():
        row = int(labels.isna().idxmax())
        problem = f"label is {checks['label'][row]!r}, which is not one of {', '.join(classes)}."
        raise table.error(row, problem)
    return checks.assign(label=labels)


def checked_labels(sheets: Mapping[Path, pd.DataFrame], images: Sequence[str]) -> list[str]:
    """The label that the checks in `sheets` give each of the `images`, or ""."""
    labels: dict[str, tuple[str, str]] = {}
    conflicts = []
    for path, checks in sheets.items():
        by_name = match_names(list(checks["image"]), images)
        by_file = match_names([PureWindowsPath(name).name for name in checks["image"]], images)
        for (row, name, label), *matches in zip(checks.itertuples(), by_name, by_file, strict=True):
            if not (image := next(filter(None, matches), None)):
                problem = f"{name!r} is not one of the grains that were classified."
                raise row_error(path, row, problem)
            first, place = labels.setdefault(image, (label, f"{path}, row {row}"))
            if first != label:
                conflicts.append(f"{path}, row {row}: {name} is {label}, but {first} in {place}.")
    if conflicts:
        raise InputError("\n".join([*conflicts, "Give each grain one label, or empty the other."]))
    return [labels[image][0] if image in labels else "" for image in images]
