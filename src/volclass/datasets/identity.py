"""Whether an id still means the item that was rated.

A new catalogue or seed can give an id to another event, and a moved file gets a new id. So a
rated item is known by its content or, since an event can be cut again, by its time.
"""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from volclass.core.files import read_json
from volclass.core.items import duplicate_groups
from volclass.core.labelled import match_names
from volclass.pipeline.folder import Project
from volclass.pipeline.input_params import NO_DATA_SET, record_path
from volclass.pipeline.records import Measurements
from volclass.seismic.inventory import epoch_seconds

# A relocation moves an origin time by less than this.
SAME_EVENT_S = 2
# Late stations move an onset. Detections lie further apart than this, so it is no neighbour's.
_SAME_DETECTION_S = 3.4


def identities(project: Project, name: str) -> pd.DataFrame:
    """By name, `name, content, time_s` of today's items, and `onset_s` if they were detected."""
    items = pd.DataFrame({"content": []}, pd.Index([], dtype=str), dtype=str)
    if name != NO_DATA_SET and (measured := Measurements.of(project, name)).has("items"):
        items = measured.items
    return _identities_of(items)


def among_events(rated: pd.DataFrame, events: pd.DataFrame) -> pd.Series:
    """The id that each `name` has in a catalogue, found by its `time_s` where that is known."""
    events = events.set_index("event")
    # `isin` would go through a long catalogue's ids one by one.
    names = rated["name"].where(events.index.get_indexer(rated["name"]) >= 0)
    if len(respelt := rated["name"][names.isna() & rated["time_s"].isna()]):
        names[respelt.index] = match_names(list(respelt), list(events.index))
    if len(timed := rated.dropna(subset="time_s")):
        today = _identities_of(events.assign(content=np.nan))
        names[timed.index] = current_names(timed.assign(content=""), today)
    return names


def _identities_of(items: pd.DataFrame) -> pd.DataFrame:
    times_s = {
        f"{key}_s": epoch_seconds(items[key]) if key in items else np.nan
        for key in ("time", "onset")
    }
    return items[["content"]].assign(name=items.index, **times_s).rename_axis(None)


def current_names(rated: pd.DataFrame, today: pd.DataFrame) -> pd.Series:
    """The id that each of the `rated` identities has `today`; missing where it is gone."""
    # An item that is in two rounds must not be its own rival for the id.
    same = rated.groupby(["name", "content"], sort=False).ngroup()
    first = ~same.duplicated()
    return same.map(_distinct_names(rated[first].set_axis(same[first]), today)).astype(str)


def recorded_identities(ratings: Path) -> pd.DataFrame:
    path = record_path(ratings)
    items = read_json(path)["items"] if path.is_file() else []
    return pd.DataFrame(items, columns=["name", "content", "time_s"]).astype({"time_s": float})


def names_since_export(project: Project, study: str) -> pd.Series:
    """By each id that a study was exported with, its item's id today; missing where it is gone."""
    params = project.params.ratings[study]
    rated = recorded_identities(project.input_path(params.path))
    rated = rated.drop_duplicates("name")
    return current_names(rated, identities(project, params.rates)).set_axis(rated["name"])


def distinct_items(items: pd.DataFrame, taken: Collection[str] = ()) -> pd.Index:
    """One item of each group of duplicates, the sharpest, and none of those that `taken` shows."""
    items = items.sort_index()
    if "sharpness" in items:
        items = items.sort_values("sharpness", ascending=False, kind="stable")
    groups, is_taken = pd.Series(duplicate_groups(items)), items.index.isin(taken)
    return items.index[~groups.duplicated() & ~groups.isin(groups[is_taken])].sort_values()


def _distinct_names(rated: pd.DataFrame, today: pd.DataFrame) -> pd.Series:
    namesake = today.reindex(rated["name"]).set_axis(rated.index)
    names = rated["name"].where(_same(namesake, rated))
    for row in names.index[names.isna()]:
        candidates = today.index[_same(today, rated.loc[row])]
        if len(candidates) == 1 and not names.eq(candidates[0]).any():
            names[row] = candidates[0]
    return names


def _same(today: pd.DataFrame, rated: pd.DataFrame | pd.Series) -> pd.Series:
    close = (today["time_s"] - rated["time_s"]).abs() <= SAME_EVENT_S
    close |= (today["onset_s"] - rated["time_s"]).abs() <= _SAME_DETECTION_S
    return today["content"].eq(rated["content"]) | close
