"""Grains for a person to check, and the labels that they gave."""

import filecmp
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from volclass.ash.componentry import NOT_A_GRAIN, SAMPLE_KEYS
from volclass.ash.shares import even_pick
from volclass.core.cells import is_empty
from volclass.core.errors import InputError, row_error
from volclass.core.labelled import match_paths
from volclass.core.tables import TableSource, heading_key, read_table

_GRAINS_TO_CHECK = 50
_SAME_AREA = 0.03


def require_empty(folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty, and may hold your labels. Choose a new folder.")


def random_grains(grains: pd.DataFrame, unaided: pd.DataFrame) -> pd.DataFrame:
    """Each sample's next unchecked grains, in one series of even picks by `unaided` probabilities.

    So a grain that was left empty on one sheet comes up again. Any other choice, passing over
    the hard ones included, would bias the estimate.
    """
    chosen = []
    for _, left in grains.groupby(SAMPLE_KEYS):
        rng = np.random.default_rng(list(left["area_px"]))
        left, unchecked = left.sample(frac=1, random_state=rng), list[int]()
        while len(left) and len(unchecked) < _GRAINS_TO_CHECK:
            rows = even_pick(unaided.loc[left.index].to_numpy(), _GRAINS_TO_CHECK, rng.random())
            unchecked += list(left.iloc[rows].query("truth == ''").index)
            left = left.drop(left.index[rows])
        chosen += unchecked[:_GRAINS_TO_CHECK]
    return grains.loc[chosen]


def read_checks(source: TableSource, classes: Sequence[str]) -> pd.DataFrame:
    """The rows of a table that have a label, with their `image`, `label` and any `area_px`."""
    spellings = {"image": ["file", "filename"], "label": ["class"], "area_px": []}
    table = read_table(source, spellings, ["image", "label"])
    classes = [*classes, NOT_A_GRAIN]
    labels = table.cells["label"].map(heading_key).map({heading_key(c): c for c in classes})
    given = labels.notna() | ~is_empty(table.cells["label"])  # A class may be called `none`.
    checks, labels = table.cells.loc[given, ["image", "label"]], labels[given]
    if labels.isna().any():
        row = int(labels.isna().idxmax())
        problem = f"label is {checks['label'][row]!r}, which is not one of {', '.join(classes)}."
        raise table.error(row, problem)
    areas_px = table.numbers("area_px")[given] if "area_px" in table else np.nan
    return checks.assign(label=labels, area_px=areas_px)


def checked_labels(sheets: Sequence[tuple[Path, pd.DataFrame]], grains: pd.DataFrame) -> list[str]:
    """The label that the named `sheets` of checks give each `image` of the `grains`, or ""."""
    images = list(grains["image"])
    areas_px = dict(zip(images, grains["area_px"], strict=True))
    labels: dict[str, tuple[str, str]] = {}
    conflicts = []
    for path, checks in sheets:
        matches = match_paths(list(checks["image"]), images)
        for (row, name, label, area_px), image in zip(checks.itertuples(), matches, strict=True):
            if not image:
                problem = f"{name!r} is not one of the grains that were classified."
                raise row_error(path, row, f"{problem} Has its file or subfolder been renamed?")
            if _is_another(name, area_px, image, areas_px[image]):
                problem = f"the grain that was checked as {name} is not the one in {image}."
                raise row_error(path, row, f"{problem} Is this another sample's sheet?")
            first, place = labels.setdefault(image, (label, f"{path}, row {row}"))
            if first != label:
                conflicts.append(f"{path}, row {row}: {name} is {label}, but {first} in {place}.")
    if conflicts:
        raise InputError("\n".join([*conflicts, "Give each grain one label, or empty the other."]))
    return [labels[image][0] if image in labels else "" for image in images]


def _is_another(name: str, area_px: float, image: str, image_px: int) -> bool:
    """Cameras use names again. A sheet with no areas is believed unless its own file is there."""
    if not np.isnan(area_px):
        return abs(area_px - image_px) > _SAME_AREA * image_px
    # A grain's name on a scan, or in a zip, goes on from that file's.
    named, found = (
        next(filter(os.path.isfile, [path, *path.parents]), None)
        for path in map(Path, (name, image))
    )
    return bool(named and found and not filecmp.cmp(named, found))
