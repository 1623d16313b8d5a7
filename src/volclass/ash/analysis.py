"""Everything that classifying some pictures found out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from volclass.ash.componentry import Componentry, grain_numbers, one_row_a_grain
from volclass.ash.preprocessing import Preprocessing
from volclass.ash.remarks import Remarks
from volclass.ash.scans import Scan
from volclass.ash.sources import ImageFile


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
