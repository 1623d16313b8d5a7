"""An event's features from several stations, less what each station adds to them.

Tables of features are indexed by `event` and `channel`, the name of a sensor, and have a `weight`.
"""

from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd

from volclass.seismic.features import FEATURE_NAMES, measure_windows
from volclass.seismic.settings import CURRENT, Preprocessing, WindowSettings
from volclass.seismic.windows import Window, weights_of

MIN_SHARED_EVENTS = 5
_TYING_EVENTS = 20
"""How many of its earliest shared events give a sensor that a model does not know its term."""


def estimate_station_terms(features: pd.DataFrame) -> pd.DataFrame:
    """Fit feature = event + channel by weighted least squares, on events that several recorded.

    The terms, one row a channel, sum to zero over each group of channels that shared events link.
    """
    shared = _shared_rows(features[features["weight"] > 0])
    weights, shared = shared["weight"], shared.drop(columns="weight")
    if shared.empty:
        return shared.droplevel("event")
    design = pd.get_dummies(shared.index.to_frame()["channel"], dtype=float)
    events = shared.index.get_level_values("event")
    design, values = (
        (table - _event_means(table, weights).loc[events].to_numpy()).mul(weights**0.5, axis=0)
        for table in (design, shared)
    )
    terms = np.linalg.lstsq(design, values.fillna(0), rcond=1e-9)[0]
    return pd.DataFrame(terms, design.columns.rename("channel"), shared.columns).round(6)


def combine_stations(features: pd.DataFrame, terms: pd.DataFrame) -> pd.DataFrame:
    """Each event's weighted mean over its channels, once they are corrected."""
    return _event_means(_less_terms(features, terms), features["weight"])


def combine_with_ties(features: pd.DataFrame, terms: pd.DataFrame) -> pd.DataFrame:
    """`combine_stations` for events in order of time, some from sensors that have no `terms`.

    Such a sensor is tied to those that have by the earliest events that it shares with them, and
    has no weight in these. An event takes its term from the ties up to its own time, or from the
    first few, so later events do not change it. If no sensor has terms, the first is the level.
    """
    features = features[features["weight"] > 0]
    values, weights = _less_terms(features, terms), features["weight"].copy()
    events, sensors = (features.index.get_level_values(level) for level in ("event", "channel"))
    tied = sensors.isin(terms.index)
    if len(sensors) and not tied.any():
        tied = sensors == sensors[0]
    while True:
        shared = ~tied & events.isin(events[tied & (weights > 0)])
        so_far = pd.Series(shared).groupby(sensors.to_numpy()).cumsum().to_numpy()
        ready = shared & (so_far == MIN_SHARED_EVENTS)
        if not ready.any():
            return _event_means(values, weights.mask(shared, 0))
        own = sensors == sensors[ready.argmax()]
        ties = own & shared & (so_far <= _TYING_EVENTS)
        others = tied & events.isin(events[ties])
        levels = _event_means(values[others], weights[others]).loc[events[ties]]
        offsets = np.cumsum(values[ties].to_numpy() - levels.to_numpy(), axis=0)
        counts = so_far[own].clip(MIN_SHARED_EVENTS, _TYING_EVENTS)
        values[own] -= offsets[counts - 1] / counts[:, None]
        weights[ties], tied = 0, tied | own


def read_station_terms(path: Path) -> pd.DataFrame:
    """The `station_terms.csv` of a features stage or a model."""
    return pd.read_csv(path, index_col="channel", dtype={"channel": str})


def measure_event(
    windows: Sequence[Window],
    window: WindowSettings,
    steps: Preprocessing = CURRENT,
    terms: pd.DataFrame | None = None,
) -> np.ndarray:
    """The `FEATURE_NAMES` of one event: the weighted mean of its windows', less their `terms`."""
    rows = np.vstack([measure_windows(cut.samples[None], window) for cut in windows])
    rows -= _terms_of([cut.sensor for cut in windows], terms)
    return np.average(rows, axis=0, weights=weights_of(windows, steps))


def measure_by_channel(
    events: Mapping[str, Sequence[Window]], window: WindowSettings, steps: Preprocessing = CURRENT
) -> pd.DataFrame:
    """The features and `weight` of each window, by `event` and `channel`."""
    names = [(event, cut.sensor) for event, cuts in events.items() for cut in cuts]
    index = pd.MultiIndex.from_frame(pd.DataFrame(names, columns=["event", "channel"], dtype=str))
    samples = [cut.samples for cuts in events.values() for cut in cuts]
    # Short files give short windows. Neighbours of one length are measured together.
    rows = [measure_windows(list(alike), window) for _, alike in groupby(samples, len)]
    values = np.vstack([np.empty((0, len(FEATURE_NAMES))), *rows])
    table = pd.DataFrame(values, index, list(FEATURE_NAMES))
    weights = [weight for cuts in events.values() for weight in weights_of(cuts, steps)]
    return table.assign(weight=np.array(weights, float))


def _terms_of(sensors: Sequence[str], terms: pd.DataFrame | None) -> np.ndarray | float:
    """A row for each sensor. An unknown sensor's terms are 0."""
    if terms is None or terms.empty:
        return 0
    return terms.reindex(sensors, fill_value=0).to_numpy(float)


def _less_terms(features: pd.DataFrame, terms: pd.DataFrame) -> pd.DataFrame:
    sensors = list(features.index.get_level_values("channel"))
    return features.drop(columns="weight") - _terms_of(sensors, terms)


def _event_means(values: pd.DataFrame, weights: pd.Series) -> pd.DataFrame:
    shares = weights / weights.groupby("event").transform("sum")
    return values.mul(shares.to_numpy(), axis=0).groupby("event", sort=False).sum(min_count=1)


def _shared_rows(features: pd.DataFrame) -> pd.DataFrame:
    """Drop channels with too few shared events for a term, until none is left to drop."""
    while True:
        rows = features.index.to_frame(index=False)
        shared = rows["event"].duplicated(keep=False)
        kept = shared & shared.groupby(rows["channel"]).transform("sum").ge(MIN_SHARED_EVENTS)
        if kept.all():
            return features
        features = features[kept.to_numpy()]
