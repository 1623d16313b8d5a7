"""An event's features from several stations, less what each station adds to them.

Tables of features are indexed by `event` and `channel`, the name of a sensor, and have a `weight`.
An event's rows lie together.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from volclass.seismic.features import NETWORK_NAMES, SPREADS, WINDOW_NAMES, measure_windows
from volclass.seismic.scales import LEVEL, OUTLINE_NAMES, measure_outlines
from volclass.seismic.settings import CURRENT, Preprocessing, WindowSettings
from volclass.seismic.windows import Window, weights_of

CHANNEL_NAMES = (*WINDOW_NAMES, *OUTLINE_NAMES)
"""What is measured of one station."""
MIN_SHARED_EVENTS = 5
_TYING_EVENTS = 20
"""How many of its earliest shared events give a sensor that a model does not know its term."""
_LEAST_SHARE_KNOWN = 0.8
_OUTLINES_AT_ONCE = 32
_VALUES_AT_ONCE = 2_000_000


def measure_event(
    windows: Sequence[Window],
    window: WindowSettings,
    steps: Preprocessing = CURRENT,
    terms: pd.DataFrame | None = None,
) -> np.ndarray:
    """The `FEATURE_NAMES` of one event: the weighted mean of its windows', less their `terms`."""
    return np.asarray(measure_events([windows], window, steps, terms)[0])


def measure_events(
    events: Sequence[Sequence[Window]],
    window: WindowSettings,
    steps: Preprocessing = CURRENT,
    terms: pd.DataFrame | None = None,
) -> np.ndarray:
    """A row of `measure_event` for each. Many are measured several times as fast as one by one."""
    windows = [cut for cuts in events for cut in cuts]
    values = measure_channels(windows, window)
    _take_off(values, terms, [cut.sensor for cut in windows], CHANNEL_NAMES)
    codes = np.repeat(np.arange(len(events)), list(map(len, events)))
    return _combined(values, _weights(events, steps), codes, CHANNEL_NAMES)[0]


def measure_channels(windows: Sequence[Window], window: WindowSettings) -> np.ndarray:
    """A row of `CHANNEL_NAMES` for each window. Those of an outline are NaN where it has none."""
    values = np.full((len(windows), len(CHANNEL_NAMES)), np.nan)
    by_length = defaultdict(list)
    for at, cut in enumerate(windows):
        by_length[len(cut.samples)].append(at)
    for rows in by_length.values():
        samples = [windows[at].samples for at in rows]
        values[rows, : len(WINDOW_NAMES)] = measure_windows(samples, window)
    outlined = [at for at, cut in enumerate(windows) if cut.outline is not None]
    for start in range(0, len(outlined), _OUTLINES_AT_ONCE):
        rows = outlined[start : start + _OUTLINES_AT_ONCE]
        outlines = np.array([windows[at].outline for at in rows])
        values[rows, len(WINDOW_NAMES) :] = measure_outlines(outlines)
    return values


def measure_by_channel(
    events: Mapping[str, Sequence[Window]], window: WindowSettings, steps: Preprocessing = CURRENT
) -> pd.DataFrame:
    """The features and `weight` of each window, by `event` and `channel`."""
    values = measure_channels([cut for cuts in events.values() for cut in cuts], window)
    names = [(event, cut.sensor) for event, cuts in events.items() for cut in cuts]
    return channel_table(names, np.column_stack([values, _weights(list(events.values()), steps)]))


def channel_table(
    names: "Sequence[tuple[str, str]] | np.ndarray", values: np.ndarray
) -> pd.DataFrame:
    """From each row's event and sensor, and its `CHANNEL_NAMES` and weight."""
    index = pd.MultiIndex.from_frame(pd.DataFrame(names, columns=["event", "channel"], dtype=str))
    return pd.DataFrame(values, index, [*CHANNEL_NAMES, "weight"], copy=False)


def estimate_station_terms(features: pd.DataFrame) -> pd.DataFrame:
    """Fit feature = event + channel by weighted least squares, on events that several recorded.

    The terms, one row a channel, sum to zero over each group of channels that shared events link.
    """
    names, weights = features.columns.drop("weight"), features["weight"].to_numpy(float)
    events = _codes(features)
    sensors, channels = pd.factorize(features.index.get_level_values("channel"), sort=True)
    # Some features are known only at some stations, such as those with horizontals.
    alike = defaultdict(list)
    for name in names:
        alike[np.packbits(features[name].notna().to_numpy()).tobytes()].append(name)
    terms = np.zeros((len(channels), len(names)))
    for some in alike.values():
        rows = _shared_rows(events, sensors, (weights > 0) & features[some[0]].notna().to_numpy())
        design = np.eye(len(channels))[sensors[rows]]
        design -= _about_events(design, weights[rows], events[rows])
        weighted = design.T * weights[rows]
        inverse = np.linalg.pinv(weighted @ design, 1e-10, hermitian=True) @ weighted
        for block in _blocks(len(rows), len(some)):
            values = features[some[block]].to_numpy(float)[rows]
            terms[:, names.get_indexer(some[block])] = inverse @ values
    table = pd.DataFrame(terms, channels.rename("channel"), names)
    return table.iloc[np.unique(sensors[_shared_rows(events, sensors, weights > 0)])].round(6)


def fit_network(
    features: pd.DataFrame, labels: pd.Series
) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, float]]:
    """For a model: the labelled events' features, the terms, and the usual `NETWORK_NAMES`.

    Which stations exist must not give a label away. So a feature that needs horizontals or several
    stations is used only if most events of every class have it, and the rest get its median.
    """
    # The last digits depend on a window's place in its batch, and so on the other events.
    features = features.astype(float).round(6)
    # A sensor with too few shared events was trained on as it is, which a term of 0 records.
    terms = estimate_station_terms(features).reindex(features.index.unique("channel").sort_values())
    terms = terms.fillna(0).assign(**{LEVEL: terms[LEVEL]})
    combined = combine_stations(features, terms).loc[labels.index]
    network = combined[list(NETWORK_NAMES)]
    is_common = network.notna().groupby(labels).mean().min() >= _LEAST_SHARE_KNOWN
    usual = network.loc[:, is_common].median().to_dict()
    combined[network.columns[~is_common]] = np.nan
    return combined.fillna(usual), terms, usual


def combine_stations(features: pd.DataFrame, terms: pd.DataFrame | None) -> pd.DataFrame:
    """Each event's weighted mean over its channels, once they are corrected, and their spread."""
    return _event_table(features, _less_terms(features, terms), features["weight"].to_numpy(float))


def combine_with_ties(features: pd.DataFrame, terms: pd.DataFrame) -> pd.DataFrame:
    """`combine_stations` for events in order of time, some from sensors that have no `terms`.

    Such a sensor is tied to those that have by the earliest events that it shares with them, and
    has no weight in these. An event takes its term from the ties up to its own time, or from the
    first few, so later events do not change it. If no sensor has terms, the first is the level.
    """
    values, weights = _less_terms(features, terms), features["weight"].to_numpy(float, copy=True)
    events, sensors, heard = (
        _codes(features),
        features.index.get_level_values("channel"),
        weights > 0,
    )
    tied = heard & sensors.isin(terms.index)
    if heard.any() and not tied.any():
        tied = heard & (sensors == sensors[heard.argmax()])
    while True:
        shared = heard & ~tied & np.isin(events, events[tied & (weights > 0)])
        so_far = pd.Series(shared).groupby(sensors.to_numpy()).cumsum().to_numpy()
        ready = shared & (so_far == MIN_SHARED_EVENTS)
        if not ready.any():
            return _event_table(features, values, np.where(shared, 0, weights))
        own = heard & (sensors == sensors[ready.argmax()])
        ties = own & shared & (so_far <= _TYING_EVENTS)
        others = tied & np.isin(events, events[ties])
        levels = _event_means(values[others], weights[others], events[others])
        offsets = np.cumsum(values[ties] - levels, axis=0)
        counts = so_far[own].clip(MIN_SHARED_EVENTS, _TYING_EVENTS)
        values[own] -= offsets[counts - 1] / counts[:, None]
        weights[ties], tied = 0, tied | own


def read_station_terms(path: Path) -> pd.DataFrame:
    """The `station_terms.csv` of a features stage or a model."""
    return pd.read_csv(path, index_col="channel", dtype={"channel": str})


def _weights(events: Sequence[Sequence[Window]], steps: Preprocessing) -> np.ndarray:
    return np.array([weight for cuts in events for weight in weights_of(cuts, steps)], float)


def _less_terms(features: pd.DataFrame, terms: pd.DataFrame | None) -> np.ndarray:
    own = features.drop(columns="weight")
    values = own.to_numpy(copy=True)
    _take_off(values, terms, features.index.get_level_values("channel"), list(own))
    return values


def _take_off(
    values: np.ndarray, terms: pd.DataFrame | None, sensors: Sequence[str], names: Sequence[str]
) -> None:
    """An unknown sensor's terms are 0. Its gain is unknown too, and so is its level."""
    known = pd.DataFrame() if terms is None else terms
    table = np.zeros((len(known) + 1, len(names)))
    table[:-1] = known.reindex(columns=names, fill_value=0)
    if LEVEL in names:
        table[-1, names.index(LEVEL)] = np.nan
    rows = known.index.get_indexer(sensors)
    for block in _blocks(*values.shape):
        values[:, block] -= table[:, block][rows]


def _event_table(features: pd.DataFrame, values: np.ndarray, weights: np.ndarray) -> pd.DataFrame:
    combined, names = _combined(values, weights, _codes(features), features.columns.drop("weight"))
    return pd.DataFrame(combined, features.index.unique("event"), names, copy=False)


def _combined(
    values: np.ndarray, weights: np.ndarray, events: np.ndarray, names: Sequence[str]
) -> tuple[np.ndarray, list[str]]:
    """The means, but for that of the level, then the `SPREADS`; and the names of all these."""
    means, names = _event_means(values, weights, events), list(names)
    if LEVEL not in names:
        return means, names
    varied = values[:, [names.index(name) for name in SPREADS.values()]].astype(float)
    squares = (varied - _about_events(varied, weights, events)) ** 2
    own = np.where(np.isnan(varied), np.nan, weights[:, None])
    totals = np.add.reduceat(np.nan_to_num(own), _starts(events)) if len(events) else own
    with np.errstate(invalid="ignore", divide="ignore"):
        # Bessel's correction, so that the spread does not tell how many stations there were.
        free = 1 - _event_means(own, weights, events) / totals
        spreads = np.sqrt(
            _event_means(squares, weights, events) / np.where(free > 1e-9, free, np.nan)
        )
    return np.hstack([means[:, :-1], spreads.astype(means.dtype)]), [*names[:-1], *SPREADS]


def _event_means(values: np.ndarray, weights: np.ndarray, events: np.ndarray) -> np.ndarray:
    """A row for each event, from those of its values that are known."""
    starts = _starts(events)
    means = np.empty((len(starts), values.shape[1]), values.dtype)
    for block in _blocks(*values.shape) if len(starts) else []:
        known = ~np.isnan(values[:, block]) * weights[:, None]
        sums = np.add.reduceat(np.where(known, values[:, block], 0) * known, starts)
        with np.errstate(invalid="ignore"):
            means[:, block] = sums / np.add.reduceat(known, starts)
    return means


def _about_events(values: np.ndarray, weights: np.ndarray, events: np.ndarray) -> np.ndarray:
    """For each row, its event's mean."""
    counts = np.diff(_starts(events), append=len(events))
    return np.repeat(_event_means(values, weights, events), counts, axis=0)


def _codes(features: pd.DataFrame) -> np.ndarray:
    return np.asarray(features.index.codes[0])


def _starts(events: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(events, prepend=-1))


def _blocks(rows: int, columns: int) -> Iterator[slice]:
    """Runs of columns that are small enough to copy, however many events there are."""
    step = max(1, _VALUES_AT_ONCE // max(rows, 1))
    return (slice(start, start + step) for start in range(0, columns, step))


def _shared_rows(events: np.ndarray, sensors: np.ndarray, is_known: np.ndarray) -> np.ndarray:
    """Drop channels with too few shared events for a term, until none is left to drop."""
    rows = np.flatnonzero(is_known)
    while True:
        shared = np.bincount(events[rows])[events[rows]] > 1
        kept = shared & (np.bincount(sensors[rows], shared)[sensors[rows]] >= MIN_SHARED_EVENTS)
        if kept.all():
            return rows
        rows = rows[kept]
