"""The events at one volcano: their distances, and the Gutenberg-Richter law."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from volclass.seismic.settings import SubsetSettings

_EARTH_RADIUS_KM = 6371.0
KM_PER_DEGREE = _EARTH_RADIUS_KM * np.pi / 180
DELTA_M = 0.1
_MIN_EVENTS = 30
_DRAWS = 1000


def distance_km(
    latitude: ArrayLike, longitude: ArrayLike, to_latitude: ArrayLike, to_longitude: ArrayLike
) -> np.ndarray:
    """The great-circle distance, by the haversine formula.

    >>> float(distance_km(0, 179.5, 0, -179.5).round(1))
    111.2
    """
    north, east, to_north, to_east = (
        np.radians(np.asarray(angle, float))
        for angle in (latitude, longitude, to_latitude, to_longitude)
    )
    haversine = (
        np.sin((to_north - north) / 2) ** 2
        + np.cos(north) * np.cos(to_north) * np.sin((to_east - east) / 2) ** 2
    )
    return np.asarray(2 * _EARTH_RADIUS_KM * np.arcsin(np.sqrt(haversine.clip(0, 1))))


def offsets_km(
    latitude: ArrayLike, longitude: ArrayLike, centre: tuple[float, float]
) -> tuple[np.ndarray, np.ndarray]:
    """How far east and north of `centre` nearby places lie."""
    degrees_east = (np.asarray(longitude, float) - centre[1] + 180) % 360 - 180
    degrees_north = np.asarray(latitude, float) - centre[0]
    east_km = degrees_east * KM_PER_DEGREE * np.cos(np.radians(centre[0]))
    return east_km, degrees_north * KM_PER_DEGREE


def subset_events(events: pd.DataFrame, subset: SubsetSettings) -> pd.DataFrame:
    """The events not known to lie outside `subset`, oldest first, with their `distance_km`.

    An event without a location, depth or magnitude stays, since LPs rarely have them.
    """
    away_km = distance_km(events["latitude"], events["longitude"], *subset.centre)
    events = events.assign(distance_km=away_km)
    outside = events["depth_km"].ge(subset.max_depth_km) | (away_km > subset.radius_km)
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


@dataclass(frozen=True)
class GutenbergRichter:
    mc: float
    b_value: float
    b_error: float
    events: int
    """How many are at or above `mc`."""


def binned(magnitudes: np.ndarray) -> np.ndarray:
    """The known magnitudes, as whole numbers of `DELTA_M`."""
    return np.floor(magnitudes[~np.isnan(magnitudes)] / DELTA_M + 0.5 + 1e-6).astype(int)


def magnitude_counts(magnitudes: np.ndarray) -> pd.DataFrame:
    """The `events` of each `magnitude` that has any, and those `at_or_above` it."""
    bins, counts = np.unique(binned(magnitudes), return_counts=True)
    table = {"magnitude": np.round(bins * DELTA_M, 1), "events": counts}
    return pd.DataFrame(table | {"at_or_above": counts[::-1].cumsum()[::-1]})


def fit_gutenberg_richter(magnitudes: np.ndarray) -> GutenbergRichter | None:
    """Mc by maximum curvature, which is the fullest bin, and b by maximum likelihood above it.

    b is Tinti and Mulargia's estimate for binned magnitudes. Its standard error is a bootstrap's
    in which Mc is found anew, since a near tie for the fullest bin can matter most.
    Fewer than `_MIN_EVENTS` complete events give no fit.
    """
    bins = binned(magnitudes)
    if len(bins) < _MIN_EVENTS:
        return None
    values, counts = np.unique(bins, return_counts=True)
    draws = np.random.default_rng(0).multinomial(len(bins), counts / len(bins), _DRAWS)
    tables = np.vstack([counts, draws])
    fullest = values[tables.argmax(axis=1), None]
    complete = tables * (values >= fullest)
    events, excess = complete.sum(axis=1), (complete * (values - fullest)).sum(axis=1)
    if events[0] < _MIN_EVENTS or not excess[0]:
        return None
    b_values = np.log10(1 + events[excess > 0] / excess[excess > 0]) / DELTA_M
    mc = float(fullest[0, 0] * DELTA_M)
    return GutenbergRichter(mc, float(b_values[0]), float(b_values[1:].std()), int(events[0]))
