"""The sections of `params.yaml` that describe a user's inputs."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from volclass.core.errors import InputError
from volclass.core.labelled import match_names
from volclass.core.progress import say
from volclass.pipeline.params.ratings import NO_DATA_SET
from volclass.seismic.settings import SubsetSettings, WindowSettings

_GENERIC_STEMS = {"catalogue", "catalog", "events", "ratings", "waveforms", "images"}


@dataclass
class Inputs:
    """Collects entries, looking at each input so that a mistake shows now and not in the run."""

    sections: dict[str, dict[str, Any]] = field(
        default_factory=lambda: {
            key: {} for key in ("demo", "catalogues", "labelled_waveforms", "ash", "ratings")
        }
    )
    item_ids: dict[str, list[str]] = field(default_factory=dict)

    def add_catalogue(
        self,
        catalogue: Path,
        waveforms: Path,
        stations: Path,
        centre: tuple[float, float],
        columns: Mapping[str, str],
        timezone: str | None,
    ) -> None:
        paths = {"catalogue": catalogue, "stations": stations, "waveforms": waveforms}
        entry: dict[str, Any] = {key: _existing(path) for key, path in paths.items()}
        subset = SubsetSettings.model_construct(centre=centre).model_dump(exclude_none=True)
        entry |= {"subset": subset, "window": WindowSettings().model_dump()}
        given = {"columns": dict(columns), "timezone": timezone}
        entry |= {key: value for key, value in given.items() if value}
        ids = _event_ids(entry["catalogue"], columns, timezone)
        self._add("catalogues", entry["catalogue"], entry, ids)

    def add_labelled_waveforms(self, path: Path) -> None:
        from volclass.seismic.event_files import find_event_files
        from volclass.seismic.inventory import FOLDER_STATIONS_FILE, Inventory
        from volclass.seismic.stations import read_stations
        from volclass.seismic.window_choice import suggest_window

        if not (path := _existing(path)).is_dir() or not (files := find_event_files([path])):
            raise InputError(f"{path} is not a folder of waveform files.")
        stations = path / FOLDER_STATIONS_FILE
        inventory = Inventory(read_stations(stations) if stations.is_file() else None)
        entry = {"path": path, "window": suggest_window(files, inventory).model_dump()}
        self._add(
            "labelled_waveforms", path, entry, [f.relative_to(path).as_posix() for f in files]
        )

    def add_ash(self, path: Path) -> None:
        from volclass.ash.sources import set_images

        if not (images := set_images(path := _existing(path))):
            raise InputError(f"There are no pictures in {path}.")
        self._add("ash", path, {"path": path}, list(images))

    def add_ratings(self, path: Path, scale: tuple[float, float]) -> None:
        """The study rates the data set that has most of its ids, if one has over half."""
        from volclass.labels.ratings import rated_events

        events = rated_events(path := _existing(path))
        matches = {NO_DATA_SET: len(events) / 2} | {
            name: sum(item is not None for item in match_names(events, items))
            for name, items in self.item_ids.items()
        }
        entry = {"path": path, "scale": scale, "rates": max(matches, key=matches.__getitem__)}
        self.sections["ratings"][self._name(path)] = entry

    def add_example(self, example: str) -> None:
        from volclass.pipeline.params.ruapehu import ruapehu_params

        if example != "ruapehu":
            raise InputError(f"There is no example named {example}; there is ruapehu.")
        for key, section in ruapehu_params().items():
            self.sections[key] = self.sections.get(key, {}) | section

    def _add(self, section: str, path: Path, entry: dict[str, Any], items: list[str]) -> None:
        name = self._name(path)
        self.sections[section][name], self.item_ids[name] = entry, items

    def _name(self, path: Path) -> str:
        text = path.parent.name if path.stem.lower() in _GENERIC_STEMS else path.stem
        plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
        name = re.sub(r"[^A-Za-z0-9_]+", "-", plain).strip("-")[:40]
        name = name if name[:1].isalpha() else f"set-{name}".rstrip("-")
        while name in {NO_DATA_SET, *self.item_ids}:
            name += "-2"
        return name


def _event_ids(catalogue: Path, columns: Mapping[str, str], timezone: str | None) -> list[str]:
    """None, if the file needs a column map and has none, as that can be added to `params.yaml`."""
    from volclass.seismic.catalogue import read_catalogue

    try:
        return list(read_catalogue(catalogue, columns, timezone)["event"])
    except InputError as error:
        if columns or timezone:
            raise
        say(f"Warning: {error}")
        return []


def _existing(path: Path) -> Path:
    if not (path := Path(path).expanduser()).exists():
        raise InputError(f"{path} does not exist.")
    return path.resolve()
