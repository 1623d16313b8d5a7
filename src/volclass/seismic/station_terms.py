"""What a station adds to each feature, so that a change of station cannot fake a swarm."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

MIN_SHARED_EVENTS = 5


def estimate_station_terms(features: pd.DataFrame) -> pd.DataFrame:
    """Fit feature = event + channel by least squares, on events that several channels recorded.

    `features` is indexed by `event` and `channel`. The terms, one row a channel, sum to zero over
    each group of channels that shared events link.
    """
    shared = _shared_rows(features)
    if shared.empty:
        return features.iloc[:0].droplevel("event")
    design = pd.get_dummies(shared.index.to_frame()["channel"], dtype=float)
    design, values = (
        table - table.groupby("event").transform("mean") for table in (design, shared)
    )
    terms = np.linalg.lstsq(design, values.fillna(0), rcond=1e-9)[0]
    return pd.DataFrame(terms, design.columns.rename("channel"), features.columns).round(6)


def corrected(rows: np.ndarray, channels: Sequence[str], terms: pd.DataFrame | None) -> np.ndarray:
    """Each row of features less the terms of its channel. An unknown channel has none."""
    if terms is None or terms.empty:
        return rows
    return rows - terms.reindex(channels, fill_value=0).to_numpy(float)


def combine_stations(features: pd.DataFrame, terms: pd.DataFrame) -> pd.DataFrame:
    """Each event's mean over its channels, once they are corrected."""
    rows = corrected(features.to_numpy(), list(features.index.get_level_values("channel")), terms)
    return pd.DataFrame(rows, features.index, features.columns).groupby("event", sort=False).mean()


def read_station_terms(path: Path) -> pd.DataFrame:
    """The `station_terms.csv` that a features stage wrote."""
    return pd.read_csv(path, index_col="channel", dtype={"channel": str})


def _shared_rows(features: pd.DataFrame) -> pd.DataFrame:
    """Drop channels with too few shared events for a term, until none is left to drop."""
    while True:
        rows = features.index.to_frame(index=False)
        shared = rows["event"].duplicated(keep=False)
        kept = shared & shared.groupby(rows["channel"]).transform("sum").ge(MIN_SHARED_EVENTS)
        if kept.all():
            return features
        features = features[kept.to_numpy()]
