"""The events at one volcano."""

import pandas as pd

from volclass.seismic.geography import distance_km
from volclass.seismic.settings import SubsetSettings


def subset_events(events: pd.DataFrame, subset: SubsetSettings) -> pd.DataFrame:
    """The events not known to lie outside `subset`, oldest first, with their `distance_km`.

    An event without a location, depth or magnitude stays, since LPs rarely have them.
    """
    events = events.assign(
        distance_km=distance_km(events["latitude"], events["longitude"], *subset.centre)
    )
    outside = events["distance_km"].gt(subset.radius_km) | events["depth_km"].ge(
        subset.max_depth_km
    )
    if subset.min_magnitude is not None:
        outside |= events["magnitude"].lt(subset.min_magnitude)
    return events[~outside].sort_values(["time", "event"], ignore_index=True)


def describe_subset(events: pd.DataFrame, kept: pd.DataFrame, subset: SubsetSettings) -> str:
    limits = f"within {subset.radius_km:g} km and shallower than {subset.max_depth_km:g} km"
    unknown = {"location": kept["distance_km"].isna().sum(), "depth": kept["depth_km"].isna().sum()}
    lacking = " and ".join(f"{n:,} with no {what}" for what, n in unknown.items() if n)
    note = f" That includes {lacking}." if lacking else ""
    if kept["distance_km"].isna().all() and events["latitude"].notna().any():
        away_km = pd.Series(distance_km(events["latitude"], events["longitude"], *subset.centre))
        note += f" The nearest epicentre is {away_km.min():,.0f} km away: check the centre."
    return f"kept {len(kept):,} of {len(events):,} events, {limits}.{note}"
