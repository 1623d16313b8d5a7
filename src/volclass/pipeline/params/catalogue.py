"""Earthquake data sets."""

from pathlib import Path
from typing import Literal

from volclass.core.settings import Settings
from volclass.seismic.settings import StationSettings, SubsetSettings, WindowSettings

CatalogueColumn = Literal[
    "event", "time", "date", "latitude", "longitude", "depth_km", "depth_m", "magnitude", "label"
]


class CatalogueSet(Settings):
    catalogue: Path
    stations: Path
    waveforms: Path
    subset: SubsetSettings
    columns: dict[CatalogueColumn, str] = {}  # noqa: RUF012
    """The catalogue's heading for each column that is not recognised, and for `label`."""
    classes: dict[str, str] = {}  # noqa: RUF012
    """The class that each code in `label` stands for. If given, other codes are unlabelled."""
    nearest: StationSettings = StationSettings()
    window: WindowSettings = WindowSettings()

    @property
    def inputs(self) -> tuple[Path, ...]:
        return self.catalogue, self.stations, self.waveforms


class WaveformSet(Settings):
    path: Path
    window: WindowSettings = WindowSettings()

    @property
    def inputs(self) -> tuple[Path, ...]:
        return (self.path,)
