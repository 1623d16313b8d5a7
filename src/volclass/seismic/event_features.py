"""An event's features from its windows at several stations."""

from collections.abc import Mapping, Sequence
from itertools import groupby

import numpy as np
import pandas as pd

from volclass.seismic.features import FEATURE_NAMES, measure_windows
from volclass.seismic.preprocessing import CURRENT, Preprocessing
from volclass.seismic.settings import WindowSettings
from volclass.seismic.station_terms import corrected
from volclass.seismic.windows import Window, weights_of


def measure_event(
    windows: Sequence[Window],
    window: WindowSettings,
    steps: Preprocessing = CURRENT,
    terms: pd.DataFrame | None = None,
) -> np.ndarray:
    """The `FEATURE_NAMES` of one event: the weighted mean of its windows', less their `terms`."""
    rows = np.vstack([measure_windows(cut.samples[None], window) for cut in windows])
    rows = corrected(rows, [cut.sensor for cut in windows], terms)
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
