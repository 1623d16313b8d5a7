"""Earthquake data sets."""

from pathlib import Path

from volclass.core.settings import Settings
from volclass.seismic.settings import SubsetSettings, WindowSettings


class CatalogueSet(Settings):
    catalogue: Path
    stations: Path
    waveforms: Path
    subset: SubsetSettings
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
