"""Folders whose own index says which waveforms make an event, and what its class is."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from volclass.core.errors import InputError
from volclass.core.labelled import find_labels_table

if TYPE_CHECKING:
    import pandas as pd

    from volclass.seismic.waveform_formats import Source

_EVENTS_LOOKED_AT = 500


class EventDatabase(Protocol):
    @property
    def events(self) -> "pd.DataFrame":
        """By id, each one's `label` as it is written there, and `time` (NaT if it is not known)."""

    def source(self, event: str) -> "Source":
        """Its waveforms, or `InputError`."""

    def content(self, event: str) -> str:
        """A hash of those."""


def open_database(folder: Path, waveforms: Path | None = None) -> EventDatabase | None:
    """A SeisBench data set or a SEISAN database, if `folder` is one and has no labels.csv.

    `waveforms` is where SEISAN's are, if not in the folder or in WAV beside its REA.
    """
    from volclass.seismic.databases.seisan import SeisanDatabase
    from volclass.seismic.databases.seisbench import SeisBenchData

    if not folder.is_dir() or find_labels_table(folder):
        return None
    return SeisBenchData.find(folder) or SeisanDatabase.find(folder, waveforms)


def readable_sources(database: EventDatabase) -> Iterator["Source"]:
    """Of a few hundred events from throughout the database."""
    events = database.events.index
    for event in events[:: 1 + len(events) // _EVENTS_LOOKED_AT]:
        with suppress(InputError):
            yield database.source(event)
