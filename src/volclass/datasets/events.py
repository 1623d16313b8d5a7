"""What earthquake data sets share, and the type that is a folder of event files."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from volclass.core.items import ItemViews
from volclass.core.progress import progress
from volclass.datasets.dataset import Dataset, FileDataset, network_images
from volclass.seismic.event_files import ChannelNotes, EventReader, find_event_files
from volclass.seismic.filters import filtered, unbroken_run
from volclass.seismic.inventory import Inventory, folder_stations
from volclass.seismic.model_input import SeismicPreprocessor
from volclass.seismic.recordings import Recording
from volclass.seismic.settings import WindowSettings
from volclass.seismic.windows import LONGER_SPAN, Window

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
        from volclass.seismic.panels import EventPainter, thumbnail

        windows, window = self.windows(ids), self.window
        pictures = {
            item: {"thumbnail": thumbnail(cuts[0], window)} for item, cuts in windows.items()
        }
        if full and windows:
            painter, surroundings = EventPainter(window), self.surroundings()
            in_order = sorted(windows, key=lambda item: windows[item][0].onset_s)
            for item in progress(in_order, "Drawing events"):
                cut, *others = windows[item]
                pictures[item]["main"] = painter.main(cut)
                pictures[item]["longer"] = painter.longer(
                    *_longer(surroundings(item, cut), cut, window)
                )
                if others:
                    pictures[item]["stations"] = painter.stations(windows[item])
        facts = self.facts(windows)
        return {item: ItemViews(pictures[item], facts.get(item, {})) for item in ids}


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
            found for found in reader.read(self.folder / item)[0] if found.channel == cut.channel
        )

    @cached_property
    def _stations(self) -> pd.DataFrame | None:
        return folder_stations(self.folder)

    @cached_property
    def _notes(self) -> ChannelNotes:
        return ChannelNotes()


def _longer(
    recording: Recording | None, cut: Window, window: WindowSettings
) -> tuple[np.ndarray, np.ndarray]:
    """Times from the onset, and samples as far as the nearest gaps."""
    start_s, samples = cut.start_s, cut.samples
    if recording:
        first, last = unbroken_run(recording.samples, recording.index(cut.onset_s))
        if last - first > recording.rate_hz * window.length_s / 2:
            start_s = recording.start_s + first / recording.rate_hz
            samples = filtered(recording, first, last, window)
    times_s = start_s - cut.onset_s + np.arange(len(samples)) / window.rate_hz
    shown = np.digitize(times_s / window.length_s, LONGER_SPAN) == 1
    return times_s[shown], samples[shown]
