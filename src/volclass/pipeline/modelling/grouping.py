"""What must not straddle a split."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from volclass.inference.card import GroupedBy
from volclass.learn.splits import MIN_GROUPS, link_items, near_duplicates, time_blocks
from volclass.pipeline.project import Project
from volclass.seismic.settings import WindowSettings

_PERIODS_PER_FOLD = 3


def read_likeness(project: Project, name: str, items: pd.Index) -> list[pd.DataFrame]:
    """A second table by which to find near duplicates, if the data set is of pictures."""
    file = project.set_dir(name, "features") / "likeness.parquet"
    return [pd.read_parquet(file).set_index("item").loc[items]] if file.exists() else []


def group_items(
    items: pd.DataFrame,
    measures: Sequence[pd.DataFrame],
    folds: int,
    window: WindowSettings | None = None,
) -> tuple[pd.DataFrame, GroupedBy]:
    """`items` with a `grain` that joins duplicates too, a `sample`, and a `group` to hold out.

    Items are near duplicates if they are so in any one table of `measures`, each indexed by item.
    """
    items = items.assign(**{key: items.get(key, "") for key in ("grain", "sample")})
    # Each sample may number its grains from 1.
    named = (items["sample"] + "/" + items["grain"]).where(items["grain"] != "", "")
    twins = np.concatenate(
        [near_duplicates(table.loc[items["item"]].to_numpy(float)) for table in measures]
    )
    linked = link_items(named, items["content"], pairs=twins)
    items["grain"] = items["item"].groupby(linked).transform("first")
    candidates: dict[GroupedBy, pd.Series] = {"sample": items["sample"]}
    if "time" in items:
        candidates["time"] = time_blocks(
            items["time"], folds * _PERIODS_PER_FOLD, window.length_s if window else 0
        )
    for grouped_by, names in candidates.items():
        # A copy that was filed under another sample goes where its original is.
        groups = names.mask(names == "").groupby(linked).transform("first").fillna("unknown")
        if groups.nunique() >= MIN_GROUPS:
            return items.assign(group=groups), grouped_by
    return items.assign(group=items["grain"]), "grain"
