"""Earthquake data sets."""

from pathlib import Path
from typing import Literal

from volclass.core.settings import Settings
from volclass.seismic.settings import StationSettings, SubsetSettings, WindowSettings

CatalogueColumn = Literal[
    "event",
    "time",
    "date",
    "latitude",
    "longitude",
    "depth_km",
    "depth_m",
    "magnitude",
    "label",
    "type",
    "status",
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
    timezone: str | None = None
    """The zone of times that name none, such as America/Bogota or UTC-5. Unset, they are UTC."""
    channels: tuple[str, ...] = ()
    """The channels to measure, such as HH1 or REF.EH?. By default, the vertical ones."""
    nearest: StationSettings = StationSettings()
    window: WindowSettings = WindowSettings()

    @property
    def inputs(self) -> tuple[Path, ...]:
        return self.catalogue, self.stations, self.waveforms


class WaveformSet(Settings):
    path: Path
    channels: tuple[str, ...] = ()
    """As for a catalogue. Dips and responses come from a `stations.xml` in the folder."""
    window: WindowSettings = WindowSettings()

    @property
    def inputs(self) -> tuple[Path, ...]:
        return (self.path,)
