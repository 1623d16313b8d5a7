"""Earthquake data sets."""

from datetime import date
from pathlib import Path
from typing import Annotated, Literal

from pydantic import PositiveInt, StringConstraints

from volclass.core.settings import Settings
from volclass.seismic.settings import StationSettings, SubsetSettings, WindowSettings

CatalogueColumn = Literal[
    "event", "time", "date", "latitude", "longitude", "depth_km", "depth_m", "magnitude", "label"
]
ServiceUrl = Annotated[str, StringConstraints(pattern=r"^https?://[^/\s]+")]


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


class EventQuery(Settings):
    service: ServiceUrl
    start: date
    end: date | None = None
    """Without one, every run asks again for the events up to that moment."""


class StationQuery(Settings):
    service: ServiceUrl
    network: str = "*"


class WaveformQuery(Settings):
    service: ServiceUrl
    windows_per_request: PositiveInt = 60


class DownloadParams(Settings):
    """FDSN queries, each named after the catalogue that it feeds."""

    events: dict[str, EventQuery]
    stations: dict[str, StationQuery]
    waveforms: dict[str, WaveformQuery]
