"""The events that a user hands to a command or a function, and what to say of unusable ones."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence, Set, ValuesView
from dataclasses import replace
from functools import partial
from io import IOBase
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from volclass.core.cache import measure_items
from volclass.core.errors import InputError
from volclass.seismic.databases import open_database
from volclass.seismic.event_files import ChannelNotes, EventReader, find_event_files
from volclass.seismic.inventory import FOLDER_STATIONS_FILE, Inventory
from volclass.seismic.onset import NO_EVENT
from volclass.seismic.stations import read_stations
from volclass.seismic.waveform_formats import Source, unpacked_name
from volclass.seismic.windows import Window
from volclass.seismic.xml_files import StationSource

log = logging.getLogger(__name__)

Events: TypeAlias = "Source | str | Sequence[Source | str] | Mapping[str, Source | str]"
_Result = TypeVar("_Result")
_PROBLEMS_SHOWN = 20


def as_list(given: Any) -> list[Any]:
    """One thing or several. A `Stream`, a `Catalog` or an open file is one, though iterable."""
    several = list | tuple | Set | Iterator | ValuesView | pd.Series | pd.Index | np.ndarray
    return list(given) if isinstance(given, several) and not isinstance(given, IOBase) else [given]


class EventList:
    """Each event's name and source, and a `reader` that has the user's choices.

    A folder that is a database stands for its events, unless its files are `continuous` data.
    """

    def __init__(
        self,
        events: Events,
        reader: EventReader,
        onset_s: float | None = None,
        stations: "StationSource | None" = None,
        channels: Sequence[str] = (),
        continuous: bool = False,
    ) -> None:
        if onset_s is not None and not onset_s >= 0:
            raise InputError("The onset counts from the recording's start, so it is 0 or more.")
        given = as_list(events.values() if isinstance(events, Mapping) else events)
        given = [Path(one) if isinstance(one, str) else one for one in given]
        paths = [one for one in given if isinstance(one, Path)]
        self.names, self.sources = _named(given, continuous)
        if not self.sources:
            raise InputError(
                f"There are no waveform files in {', '.join(map(str, paths)) or '[]'}."
            )
        if isinstance(events, Mapping):
            if len(self.sources) != len(events) or any(map(Path.is_dir, paths)):
                raise InputError("Each name must have an event of its own, and not a folder.")
            self.names = list(map(str, events))
        named = as_list(channels) or reader.inventory.named
        inventory = Inventory(_stations(stations, paths, reader), named, reader.inventory)
        self._notes = ChannelNotes()
        self.reader = replace(reader, inventory=inventory, onset_s=onset_s, notes=self._notes)

    def cut(self, source: "Source | Callable[[], Source]") -> list[Window]:
        """The windows of one of the `sources`. A database's event is read only now."""
        return self.reader.cut(source() if callable(source) else source)

    def measure(self, function: Callable[[list[Window]], _Result]) -> list[tuple[str, _Result]]:
        """The name of each usable event, and `function` of its windows."""

        def attempt(source: Source) -> tuple[_Result, bool]:
            cuts = self.cut(source)
            return function(cuts), cuts[0].snr == NO_EVENT

        measured = measure_items(attempt, self.sources, "Measuring events", workers="one")
        results = dict(enumerate(measured))
        self.tell({at: str(one) for at, one in results.items() if isinstance(one, InputError)})
        usable = {at: one for at, one in results.items() if isinstance(one, tuple)}
        if quiet := [self._shown(at) for at, (_, is_quiet) in usable.items() if is_quiet]:
            log.warning(f"Measured, though no event shows: {len(quiet)}, such as {quiet[0]}.")
        return [(self.names[at], result) for at, (result, _) in usable.items()]

    def tell(self, problems: Mapping[int, str]) -> None:
        """Warn of the events and channels that were left out. If every event was, raise."""
        lines = [f"{self._shown(at)}: {why}" for at, why in problems.items()][:_PROBLEMS_SHOWN]
        if len(problems) > len(lines):
            lines.append(f"and {len(problems) - len(lines)} more.")
        if len(problems) == len(self.names):
            raise InputError("\n".join(lines))
        if problems:
            log.warning(
                "\n".join([f"Left out {len(problems)} of {len(self.names)} events:", *lines])
            )
        self._notes.tell()

    def _shown(self, at: int) -> str:
        source = self.sources[at]
        return str(source) if isinstance(source, Path) else f"Event {self.names[at]}"


def _named(given: Sequence[Source], continuous: bool) -> tuple[list[str], list[Any]]:
    """A file goes by its stem, or its path where that is shared; an object by its position."""
    found: dict[Path | int, Source] = {}
    listed: dict[str, Callable[[], Source]] = {}
    for at, one in enumerate(given):
        if not isinstance(one, Path):
            found[at] = one
        elif not continuous and (database := open_database(one)):
            for event in database.events.index:
                listed[f"{one}/" * (event in listed) + event] = partial(database.source, event)
        else:
            found |= {file: file for file in find_event_files([one])}
    keys = [key if isinstance(key, Path) else Path(str(key)) for key in found]
    stems = {key: unpacked_name(key).stem for key in keys}
    uses = Counter([*map(stems.get, keys), *listed])
    names = [stems[key] if uses[stems[key]] == 1 else key.as_posix() for key in keys]
    return [*names, *listed], [*found.values(), *listed.values()]


def _stations(
    given: "StationSource | None", paths: Sequence[Path], reader: EventReader
) -> pd.DataFrame | None:
    beside = [file for path in paths if (file := path / FOLDER_STATIONS_FILE).is_file()]
    tables = list(map(read_stations, beside if given is None else as_list(given)))
    if tables and not reader.steps.uses_metadata:
        log.warning("This model was trained without dips and responses, so it is given none.")
    elif beside and given is None:
        log.info(f"Dips and responses are from {', '.join(map(str, beside))}.")
    return pd.concat(tables) if tables else None
