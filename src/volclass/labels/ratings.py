"""Checked ratings, on the scale from -1 (no) to 1 (yes)."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from volclass.core.errors import InputError
from volclass.labels.ratings_file import (
    KEY_COLUMNS,
    RESERVED_COLUMNS,
    USEFULNESS_PREFIX,
    RatingsFile,
    check_keys,
    check_scale,
    is_class_column,
    read_ratings_file,
)

__all__ = [
    "KEY_COLUMNS",
    "RESERVED_COLUMNS",
    "USEFULNESS_PREFIX",
    "Ratings",
    "checked_ratings",
    "is_class_column",
    "rated_events",
    "read_ratings",
]


@dataclass(frozen=True)
class Ratings:
    table: pd.DataFrame
    """One row per batch, event and rater, with a column per class. NaN is not rated."""

    @property
    def classes(self) -> list[str]:
        return [name for name in self.table if is_class_column(name)]

    @property
    def scored(self) -> pd.DataFrame:
        """The rows that have at least one score."""
        has_score = ~np.isnan(self.table[self.classes].to_numpy(float)).all(axis=1)
        return self.table if has_score.all() else self.table[has_score]

    def without(self, raters: Collection[str]) -> "Ratings":
        """These ratings less those of `raters`, each of whom must be in them."""
        if unknown := sorted(set(raters) - set(self.table["rater"].unique())):
            raise InputError(f"Cannot exclude {', '.join(unknown)}: no rater has that name.")
        return Ratings(self.table[~self.table["rater"].isin(raters)].reset_index(drop=True))


def read_ratings(path: Path, scale: tuple[float, float] = (-1, 1)) -> Ratings:
    """Read and check a ratings file whose scores run from `scale[0]` to `scale[1]`."""
    return checked_ratings(read_ratings_file(path), scale)


def rated_events(path: Path) -> list[str]:
    """The events that have a score, in the file's order. The scale does not matter."""
    cells = read_ratings_file(path).cells.dropna(subset=["event", "score"])
    return list(cells["event"].sort_index().unique())


def checked_ratings(file: RatingsFile, scale: tuple[float, float]) -> Ratings:
    low, high = scale
    if not (low < high and math.isfinite(high - low)):
        raise InputError(f"The scale {low:g},{high:g} must run from a low number to a high one.")
    check_keys(file)
    check_scale(file, scale)
    answers = file.answers.groupby(list(KEY_COLUMNS), sort=False, as_index=False)
    classes = file.cells["class"].cat
    scores = np.full((answers.ngroups, len(classes.categories)), np.nan)
    scores[answers.ngroup()[file.cells.index], classes.codes] = file.cells["score"]
    centred = (scores - (low + high) / 2) / ((high - low) / 2)
    by_class = pd.DataFrame(centred.clip(-1, 1), columns=classes.categories)
    return Ratings(pd.concat([answers.first(), by_class], axis=1))
