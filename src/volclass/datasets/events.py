"""What earthquake data sets share, and the type that is a folder of event files."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from volclass.core.items import ItemViews
from volclass.datasets.dataset import Dataset, FileDataset, network_images
from volclass.seismic.event_files import ChannelNotes, EventReader, find_event_files
from volclass.seismic.inventory import Inventory, folder_stations
from volclass.seismic.model_input import SeismicPreprocessor
from volclass.seismic.recordings import Recording
from volclass.seismic.settings import WindowSettings
from volclass.seismic.windows import Window

if TYPE_CHECKING:
    from volclass.learn.vision.images import Images

Surroundings = Callable[[str, Window], Recording | None]
"""Reads the recording from which an item's window was cut."""


class EventDataset(Dataset):
    panel_px: ClassVar = 300

    @abstractmethod
    def inventory(self, trained: Inventory | None = None) -> Inventory:
        """Its stations' metadata and the channels that it names, under a model's own."""

    @abstractmethod
    def windows(self, ids: Sequence[str]) -> dict[str, list[Window]]:
        """The windows that count for each item, from the nearest station that recorded it well."""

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

    def measure(self) -> None:
        super().measure()
        self._notes.tell()

    def reader(self, preprocessor: Any) -> Callable[[Path], list[Window]]:
        """A labelled file is measured even if no event shows in it."""
        inventory = self.inventory(preprocessor.inventory)
        return replace(preprocessor.reader, inventory=inventory, refuses=(), notes=self._notes).cut

    def cache_settings(self) -> object:
        listed = "" if self._stations is None else self._stations.to_csv()
        return super().cache_settings(), listed

    def windows(self, ids: Sequence[str]) -> dict[str, list[Window]]:
        reader = EventReader(self.window, self.inventory())
        return {item: reader.cut(self.folder / item) for item in ids}

    def surroundings(self) -> Surroundings:
        reader = EventReader(self.window, self.inventory())
        return lambda item, cut: next(
            (one for one in reader.read(self.folder / item)[0] if one.channel == cut.channel), None
        )

    @cached_property
    def _stations(self) -> pd.DataFrame | None:
        return folder_stations(self.folder)

    @cached_property
    def _notes(self) -> ChannelNotes:
        return ChannelNotes()
