"""An event file, as a model takes it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from volclass.core.errors import InputError
from volclass.core.files import read_json, write_json, write_text
from volclass.core.items import Preprocessor
from volclass.core.output import write_table
from volclass.seismic.event_files import EventReader, UsualStations
from volclass.seismic.faults import Reason
from volclass.seismic.features import FEATURE_NAMES
from volclass.seismic.filters import grey_spectrogram
from volclass.seismic.inventory import Inventory
from volclass.seismic.scales import SECONDS, grey_outline
from volclass.seismic.settings import VERSION, VERSIONS, WindowSettings
from volclass.seismic.station_terms import measure_events, read_station_terms
from volclass.seismic.waveform_formats import Source
from volclass.seismic.windows import Window

_TERMS, _SENSORS, _CHANNELS = "station_terms.csv", "sensors.parquet", "channels.json"
_USUAL, _STATIONS = "usual_values.json", "usual_stations.json"


@dataclass(frozen=True, eq=False)
class SeismicPreprocessor(Preprocessor):
    column: ClassVar = "waveform"
    requirements: ClassVar = "obspy pymseed defusedxml numba"
    is_batched: ClassVar = True
    feature_names: ClassVar = FEATURE_NAMES

    window: WindowSettings
    inventory: Inventory
    """The metadata of the stations that it was fitted on, and the channels that were named."""
    terms: pd.DataFrame | None = None
    version: int = VERSION
    usual: Mapping[str, float] = field(default_factory=dict)
    """What stands in for a feature of the network in an event that lacks it."""
    stations: UsualStations | None = None

    @property
    def settings(self) -> dict[str, Any]:
        return {"window": self.window.model_dump(mode="json")}

    @cached_property
    def reader(self) -> EventReader:
        """What cuts a file as training did, and refuses one that is not an event."""
        steps, refuses = VERSIONS[self.version], (Reason.NO_EVENT, Reason.CONTINUOUS)
        return EventReader(
            self.window, self.inventory, steps, refuses=refuses, stations=self.stations
        )

    def read(self, source: "Source | list[Window]") -> list[Window]:
        """The event's windows. Those that a `reader` has already cut are passed on."""
        if isinstance(source, list) and any(isinstance(one, Window) for one in source):
            return source
        return self.reader.cut(source)

    def features(self, item: Sequence[Window]) -> np.ndarray:
        return np.asarray(self.features_of([item])[0])

    def features_of(self, items: Sequence[Sequence[Window]]) -> np.ndarray:
        rows = measure_events(items, self.window, VERSIONS[self.version], self.terms)
        for name, value in self.usual.items():
            column = rows[:, FEATURE_NAMES.index(name)]
            column[np.isnan(column)] = value
        return rows

    def image(self, item: Sequence[Window], size_px: int) -> np.ndarray:
        """The first station's spectrogram, over the outline of the whole event if there is one."""
        from PIL import Image

        cut, picture = item[0], Image.new("L", (size_px, size_px))
        panels = [grey_spectrogram(cut.samples, self.window, self.window.top_hz)]
        panels += [] if cut.outline is None else [grey_outline(cut.outline)]
        height_px = size_px // len(panels)
        for place, grey in enumerate(panels):
            panel = Image.fromarray(grey).resize((size_px, height_px), Image.Resampling.BILINEAR)
            picture.paste(panel, (0, place * height_px))
        return np.array(picture.convert("RGBA"))

    def describe(self) -> str:
        low_hz, high_hz = self.window.band_hz
        rest = f", and outlines up to {SECONDS} s" * VERSIONS[self.version].long_scales
        length_s = self.window.length_s
        return f"It reads {length_s:g} s of an event at {low_hz:g}-{high_hz:g} Hz{rest}."

    def save(self, folder: Path) -> None:
        if self.terms is not None:
            write_text(self.terms.to_csv(lineterminator="\n"), folder / _TERMS)
        if self.inventory.stations is not None:
            write_table(self.inventory.stations, folder / _SENSORS)
        if self.usual:
            write_json(self.usual, folder / _USUAL)
        if self.stations:
            write_json(asdict(self.stations), folder / _STATIONS)
        if self.inventory.named:
            write_json(self.inventory.named, folder / _CHANNELS)

    @classmethod
    def load(cls, folder: Path, version: int, settings: Mapping[str, Any]) -> Self:
        if version not in VERSIONS:
            raise InputError(f"{folder} has the preprocessing of a newer volclass.")
        terms, sensors, channels = map(folder.joinpath, [_TERMS, _SENSORS, _CHANNELS])
        inventory = Inventory(
            pd.read_parquet(sensors) if sensors.exists() else None,
            read_json(channels) if channels.exists() else (),
        )
        known = read_station_terms(terms) if terms.exists() else None
        usual = read_json(folder / _USUAL) if (folder / _USUAL).exists() else {}
        stations = (
            UsualStations(**read_json(path)) if (path := folder / _STATIONS).exists() else None
        )
        return cls(WindowSettings(**settings["window"]), inventory, known, version, usual, stations)
