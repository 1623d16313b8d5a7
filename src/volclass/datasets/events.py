"""What earthquake data sets share, and the type that is event files or a database of them."""

import logging
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from volclass.core.cache import ItemCache, measure_items
from volclass.core.items import ItemViews
from volclass.core.progress import progress
from volclass.datasets.dataset import Dataset, FileDataset, network_images
from volclass.learn.examples import Inputs
from volclass.seismic.catalogues.classes import named_classes
from volclass.seismic.databases import EventDatabase, open_database
from volclass.seismic.event_files import ChannelNotes, EventReader, find_event_files
from volclass.seismic.inventory import Inventory, folder_stations, station_of
from volclass.seismic.model_input import SeismicPreprocessor
from volclass.seismic.recordings import Recording
from volclass.seismic.settings import VERSIONS, WindowSettings
from volclass.seismic.station_terms import (
    CHANNEL_NAMES,
    channel_table,
    combine_stations,
    estimate_station_terms,
    fit_network,
    measure_channels,
)
from volclass.seismic.waveform_formats import Source
from volclass.seismic.windows import Window, weights_of

if TYPE_CHECKING:
    from volclass.learn.vision.images import Images

log = logging.getLogger(__name__)

Surroundings = Callable[[str, Window], Recording | None]
"""Reads the recording from which an item's window was cut."""


class EventDataset(Dataset):
    panel_px: ClassVar = 300

    @abstractmethod
    def inventory(self, trained: Inventory | None = None) -> Inventory:
        """Its stations' metadata and the channels that it names, under a model's own."""

    @abstractmethod
    def windows(self, ids: Sequence[str]) -> dict[str, list[Window]]:
        """The windows that count for each item, the clearest first."""

    @abstractmethod
    def surroundings(self) -> Surroundings: ...

    def facts(self, windows: dict[str, list[Window]]) -> dict[str, dict[str, str]]:
        return {}

    @property
    def window(self) -> WindowSettings:
        return self.params.window

    @property
    def overlap_s(self) -> float:
        return self.window.length_s

    def preprocessor(self) -> SeismicPreprocessor:
        return SeismicPreprocessor(self.window, self.inventory())

    def save_by_channel(
        self, items: pd.DataFrame, by_channel: pd.DataFrame, problems: dict[str, str]
    ) -> None:
        """Correct each window's features for its station, and combine them by event."""
        terms = estimate_station_terms(by_channel)
        features = combine_stations(by_channel, terms)
        self.save_measured(items, features, problems, by_channel=by_channel, station_terms=terms)
        heard = by_channel.index.get_level_values("channel")[by_channel["weight"] > 0]
        log.info(
            f"{len(heard):,} windows; station terms for {len(terms)} of {heard.nunique()} sensors."
        )
        if quiet := len(by_channel) - len(heard):
            log.info(f"{quiet:,} more windows have no say, since their event hardly shows in them.")

    def fit_preprocessor(self, labels: pd.Series) -> tuple[pd.DataFrame, SeismicPreprocessor]:
        by_channel, ids = self.measured.by_channel, list(labels.index)
        by_channel = by_channel[by_channel.index.isin(ids, "event") & (by_channel["weight"] > 0)]
        features, terms, usual = fit_network(by_channel, labels)
        return features, SeismicPreprocessor(self.window, self.inventory(), terms, usual=usual)

    def images(self, ids: Sequence[str], size_px: int) -> "Images":
        return network_images(self.preprocessor(), self.windows(ids).values(), size_px)

    def views(self, ids: Sequence[str], full: bool = True) -> dict[str, ItemViews]:
        from volclass.datasets.event_views import blind_views

        return blind_views(self, ids, full)

    def analyst_views(self, ids: Sequence[str], full: bool = True) -> dict[str, ItemViews]:
        from volclass.datasets.event_views import analyst_views

        return analyst_views(self, ids, full)


class EventFiles(EventDataset, FileDataset):
    suite: ClassVar = "waveforms"

    def files(self) -> list[Path]:
        return find_event_files([self.folder])

    def inventory(self, trained: Inventory | None = None) -> Inventory:
        return Inventory(self._stations, self.params.channels, trained)

    def index(self) -> pd.DataFrame:
        """A database's events have a `time` too if all are dated, so that periods are held out."""
        if self._database is None:
            return super().index()
        events, key = self._database.events, f"labelled_waveforms.{self.name}.classes"
        labels = named_classes(events["label"], self.params.classes, key, self.folder)
        index = pd.DataFrame({"label": labels, "row": 0}).rename_axis("item")
        index["content"] = list(map(self._database.content, progress(list(index.index), "Listing")))
        if events["time"].notna().all():
            index["time"] = events["time"]
        return self.checked_files(index.reset_index(), self.folder)

    def source(self, item: str) -> Source:
        return self.folder / item if self._database is None else self._database.source(item)

    def measure(self) -> None:
        items, preprocessor = self.index(), self.preprocessor()
        code = [f"{type(self).__module__}:{type(self).__name__}._by_channel"]
        cache = self.item_cache("event_windows", code, self.cache_settings())
        by_channel, problems = self._by_channel(preprocessor, items, cache)
        clearest = by_channel.index.to_frame(index=False).groupby("event")["channel"].first()
        stations = clearest.map(lambda sensor: station_of(sensor.partition(" from ")[0]))
        self.save_by_channel(items.assign(station=stations), by_channel, problems)
        self._notes.tell()

    def model_inputs(self, preprocessor: Any, size_px: int) -> Inputs:
        by_channel, _ = self._by_channel(preprocessor, self.items())
        features = combine_stations(by_channel, preprocessor.terms).fillna(dict(preprocessor.usual))
        windows = map(self._cutter(preprocessor), features.index)
        return Inputs(features, network_images(preprocessor, windows, size_px) if size_px else None)

    def cache_settings(self) -> object:
        listed = "" if self._stations is None else self._stations.to_csv()
        return super().cache_settings(), listed

    def windows(self, ids: Sequence[str]) -> dict[str, list[Window]]:
        return dict(zip(ids, map(self._cutter(self.preprocessor()), ids), strict=True))

    def surroundings(self) -> Surroundings:
        reader = EventReader(self.window, self.inventory())
        return lambda item, cut: next(
            (one for one in reader.read(self.source(item))[0] if one.channel == cut.channel), None
        )

    def _cutter(self, preprocessor: SeismicPreprocessor) -> Callable[[str], list[Window]]:
        """A labelled file is measured even if no event shows in it."""
        inventory = self.inventory(preprocessor.inventory)
        reader = replace(preprocessor.reader, inventory=inventory, refuses=(), notes=self._notes)
        return lambda item: reader.cut(self.source(item))

    def _by_channel(
        self, preprocessor: SeismicPreprocessor, items: pd.DataFrame, cache: ItemCache | None = None
    ) -> tuple[pd.DataFrame, dict[str, str]]:
        """The features of each window before any correction, and why any item has none."""
        cut, steps, window = self._cutter(preprocessor), VERSIONS[preprocessor.version], self.window

        def measure(item: str) -> np.ndarray:
            cuts = cut(item)
            sensors = np.array([one.sensor for one in cuts])
            values = np.c_[measure_channels(cuts, window), weights_of(cuts, steps)]
            layout = [("sensor", sensors.dtype), ("values", float, values.shape[1])]
            return np.array(list(zip(sensors, values, strict=True)), layout)

        results = measure_items(
            measure, list(items.index), "Measuring", list(items["content"]), cache, "one"
        )
        found = dict(zip(items.index, results, strict=True))
        rows = {item: own for item, own in found.items() if isinstance(own, np.ndarray)}
        names = [(item, sensor) for item, own in rows.items() for sensor in own["sensor"]]
        values = np.vstack(
            [np.empty((0, len(CHANNEL_NAMES) + 1)), *(own["values"] for own in rows.values())]
        )
        return channel_table(names, values), {
            i: str(why) for i, why in found.items() if i not in rows
        }

    @cached_property
    def _database(self) -> EventDatabase | None:
        beside = self.params.waveforms
        return open_database(self.folder, beside and self.project.input_path(beside))

    @cached_property
    def _stations(self) -> pd.DataFrame | None:
        return folder_stations(self.folder)

    @cached_property
    def _notes(self) -> ChannelNotes:
        return ChannelNotes()
