"""The features of an earthquake data set's items, as a model takes them."""

import json
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from volclass.core.cache import measure_items
from volclass.inference.card import STATION_TERMS_FILE, Card
from volclass.inference.seismic_inputs import CHANNELS_FILE, SENSORS_FILE, trained_inventory
from volclass.pipeline.items.event_windows import (
    cut_catalogue,
    item_windows,
    set_inventory,
    stored_windows,
)
from volclass.pipeline.project import Project
from volclass.seismic.archive import Archive
from volclass.seismic.event_features import measure_by_channel
from volclass.seismic.event_files import EventReader
from volclass.seismic.preprocessing import CURRENT, VERSIONS
from volclass.seismic.station_terms import (
    combine_stations,
    combine_with_ties,
    estimate_station_terms,
    read_station_terms,
)
from volclass.seismic.windows import Window, with_say


def training_features(
    project: Project, name: str, items: Sequence[str]
) -> tuple[pd.DataFrame, dict[str, bytes]]:
    """The features of `items`, in order, and the files that a model of them must carry.

    Neither depends on any other item, so a new unlabelled event changes no model.
    """
    inventory = set_inventory(project, name)
    if name in project.params.catalogues:
        by_channel = _stored_by_channel(project, name)
        by_channel = by_channel[by_channel.index.isin(items, "event") & (by_channel["weight"] > 0)]
        # The last digits depend on a window's place in its batch, and so on the other events.
        by_channel = by_channel.round(6)
        # A sensor with too few shared events was trained on as it is, which a term of 0 records.
        sensors = by_channel.index.unique("channel").sort_values()
        terms = estimate_station_terms(by_channel).reindex(sensors, fill_value=0)
        features = combine_stations(by_channel, terms)
        windows = stored_windows(project, name)[0]
        stations = inventory.stations_of(windows["channel"][windows["event"].isin(items)].unique())
    else:
        features = pd.read_parquet(project.set_dir(name, "features") / "features.parquet")
        features, stations = features.set_index("item"), inventory.stations
        terms = features.iloc[:0].rename_axis("channel")
    files = {STATION_TERMS_FILE: terms.to_csv(lineterminator="\n").encode()}
    if stations is not None:
        files[SENSORS_FILE] = stations.to_parquet(index=False)
    if inventory.named:
        files[CHANNELS_FILE] = json.dumps(inventory.named).encode()
    return features.loc[items], files


def model_windows(project: Project, name: str, card: Card, folder: Path) -> dict[str, list[Window]]:
    """Every usable item's windows as the model in `folder` was trained to have them."""
    steps = VERSIONS[card.preprocessing]
    inventory = set_inventory(project, name, trained_inventory(folder))
    items = list(pd.read_parquet(project.set_dir(name, "features") / "items.parquet")["item"])
    if files := project.params.labelled_waveforms.get(name):
        reader, source = EventReader(files.window, inventory, steps), project.input_path(files.path)
        found = measure_items(reader.cut, [source / item for item in items], "Reading events")
        return {item: cuts for item, cuts in zip(items, found, strict=True) if type(cuts) is list}
    if _stored_will_do(project, name, card, folder):
        return item_windows(project, name, items)
    archive = Archive(project.input_path(project.params.catalogues[name].waveforms))
    cuts = cut_catalogue(project, name, archive, inventory, steps)
    return {cut.event: with_say(cut.windows, steps) for cut in cuts if cut.windows}


def model_features(project: Project, name: str, card: Card, folder: Path) -> pd.DataFrame:
    """Every usable item's features, by the version and the station terms of a model."""
    terms = read_station_terms(folder / STATION_TERMS_FILE)
    if name in project.params.catalogues and _stored_will_do(project, name, card, folder):
        return combine_with_ties(_stored_by_channel(project, name), terms)
    windows, window = (
        model_windows(project, name, card, folder),
        project.params.event_sets[name].window,
    )
    by_channel = measure_by_channel(windows, window, VERSIONS[card.preprocessing])
    # A folder's files are in no order of time.
    combine = combine_with_ties if name in project.params.catalogues else combine_stations
    return combine(by_channel, terms)


def _stored_will_do(project: Project, name: str, card: Card, folder: Path) -> bool:
    """Whether a catalogue's windows were cut as the model's were, with the same responses."""
    channels = stored_windows(project, name)[0]["channel"].unique()
    as_trained = set_inventory(project, name, trained_inventory(folder))
    same_sensors = as_trained.agrees_with(set_inventory(project, name), channels)
    return VERSIONS[card.preprocessing] == CURRENT and same_sensors


def _stored_by_channel(project: Project, name: str) -> pd.DataFrame:
    by_channel = pd.read_parquet(project.set_dir(name, "features") / "by_channel.parquet")
    return by_channel.set_index(["event", "channel"])
