"""Folders whose own index says which waveforms make an event, and what its class is."""

from pathlib import Path
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    import pandas as pd

    from volclass.seismic.waveform_formats import Source


class EventDatabase(Protocol):
    @property
    def events(self) -> "pd.DataFrame":
        """By id, each one's `label` ("" for none) and `time` (NaT if it is not known)."""

    def source(self, event: str) -> "Source":
        """Its waveforms, or `InputError`."""

    def content(self, event: str) -> str:
        """A hash of those."""


def open_database(folder: Path, waveforms: Path | None = None) -> EventDatabase | None:
    """A SeisBench data set or a SEISAN database, if `folder` is one.

    `waveforms` is where SEISAN's are, if not in the folder or in WAV beside its REA.
    """
    from volclass.seismic.databases.seisan import SeisanDatabase
    from volclass.seismic.databases.seisbench import SeisBenchData

    if not folder.is_dir():
        return None
    return SeisBenchData.find(folder) or SeisanDatabase.find(folder, waveforms)
