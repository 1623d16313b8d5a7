"""Giving each detected event a model's class."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from volclass.learn.class_counts import period_confusions
from volclass.models.classifier import Classifier
from volclass.seismic.activity import Activity
from volclass.seismic.catalogue_windows import cut_events
from volclass.seismic.detection.network import Network
from volclass.seismic.inventory import Inventory, with_unlisted
from volclass.seismic.model_input import SeismicPreprocessor
from volclass.seismic.settings import VERSIONS, StationSettings
from volclass.seismic.windows import with_say

_AT_ONCE = 2000


def classify_detections(
    events: pd.DataFrame,
    network: Network,
    model: Classifier,
    nearest: StationSettings,
    wanted: np.ndarray | None = None,
) -> pd.DataFrame:
    """By id, the model's table and any `reason` for no label, of all `events` or the `wanted`."""
    positions = np.arange(len(events)) if wanted is None else np.flatnonzero(wanted)
    return pd.concat(_classified(events, positions, network, model, nearest))


def with_labels(activity: Activity, labels: pd.DataFrame, model: Classifier) -> Activity:
    events = activity.events.drop(columns=labels.columns, errors="ignore").join(labels, on="event")
    events = events.astype({"label": str, "reason": str, "unfamiliar": "boolean"})
    events = events.fillna({"label": "", "reason": ""})
    return replace(
        activity,
        events=events.assign(model_version=model.card.model_version),
        classes=tuple(model.card.classes),
        confusions=period_confusions(model.held_out(), model.card.classes),
        model=model.card.title,
        synthetic=activity.synthetic or model.card.synthetic,
    )


def _classified(
    events: pd.DataFrame,
    positions: np.ndarray,
    network: Network,
    model: Classifier,
    nearest: StationSettings,
) -> Iterator[pd.DataFrame]:
    trained = model.preprocessor
    assert isinstance(trained, SeismicPreprocessor)
    steps, own = VERSIONS[trained.version], network.inventory
    stations = with_unlisted(own.stations, network.channels)
    inventory = Inventory(stations, own.named or trained.inventory.named, trained.inventory)
    events = events.assign(latitude=np.nan, longitude=np.nan, depth_km=np.nan)
    for at in range(0, max(len(positions), 1), _AT_ONCE):
        some = positions[at : at + _AT_ONCE]
        ids, archive = events["event"].iloc[some], network.archive
        cuts = cut_events(events, inventory, archive, None, nearest, trained.window, steps, some)
        usable = [cut for cut in cuts if cut.windows]
        found = model.classify([with_say(cut.windows, steps) for cut in usable])
        reasons = {cut.event: str(cut.why_left_out(nearest)[0]) for cut in cuts if not cut.windows}
        reasons |= {usable[position].event: why for position, why in found.problems.items()}
        table = found.table.set_axis([usable[position].event for position in found.ids])
        yield table.reindex(ids).assign(reason=pd.Series(reasons, dtype=str))
