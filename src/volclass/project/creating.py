"""Laying out a new project, and describing the user's inputs in its params."""

import logging
import re
import shutil
import subprocess
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from volclass.core.errors import InputError
from volclass.core.files import find_files, text_hash, write_json
from volclass.core.fingerprint import PACKAGE
from volclass.core.labelled import match_names
from volclass.pipeline.params import NO_DATA_SET
from volclass.seismic.settings import SubsetSettings, WindowSettings

log = logging.getLogger(__name__)


RECORD = "template.lock"
_TEMPLATE = (
    "dvc.yaml",
    "params.yaml",
    "flows",
    "expectations",
    ".dvc/config",
    ".dvc/.gitignore",
    ".dvcignore",
    ".gitignore",
)
_GENERIC_STEMS = {"catalogue", "catalog", "events", "ratings", "waveforms", "images"}


def template_files() -> dict[Path, Path]:
    """Each file of a new project, and its source: in the wheel, or at the root of a checkout."""
    root = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parents[1]
    files = find_files([root / name for name in _TEMPLATE], [".py", ".json"])
    return {file.relative_to(root): file for file in files}


def check_vacant(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file.")
    for name in [*map(str, template_files()), RECORD, "models", "reports"]:
        if (folder / name).exists():
            raise InputError(f"{folder} already has {name}. Choose a new folder.")
    if shutil.which("git") is None:
        raise InputError("A project needs Git, which is not installed.")


def copy_template(folder: Path) -> None:
    for name, source in template_files().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / name)
    record_template(folder)


def record_template(folder: Path) -> None:
    """Note what was shipped, so that an update can tell which files the user has edited."""
    hashes = {name.as_posix(): text_hash(source) for name, source in template_files().items()}
    write_json(hashes, folder / RECORD)


def commit_template(folder: Path) -> None:
    """Start a repository, since DVC and the record of each run need a commit."""

    def git(*arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True)

    names = [str(name) for name in [*template_files(), RECORD]]
    git("init")
    git("add", "--force", *names)
    anonymous = ["-c", "user.name=volclass", "-c", "user.email=volclass@localhost"]
    identity = anonymous if git("var", "GIT_COMMITTER_IDENT").returncode else []
    done = git(*identity, "commit", "--message", "Start a volclass project", "--", *names)
    if done.returncode:
        raise InputError(f"{folder} is ready, but Git could not commit it: {done.stderr.strip()}")


@dataclass
class NewInputs:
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
        from volclass.seismic.event_files import find_event_files, suggest_window
        from volclass.seismic.inventory import FOLDER_STATIONS_FILE, Inventory
        from volclass.seismic.stations import read_stations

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
        from volclass.project.presets import ruapehu_params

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
    from volclass.seismic.catalogues.reading import read_catalogue

    try:
        return list(read_catalogue(catalogue, columns, timezone)["event"])
    except InputError as error:
        if columns or timezone:
            raise
        log.warning(f"Warning: {error}")
        return []


def _existing(path: Path) -> Path:
    if not (path := Path(path).expanduser()).exists():
        raise InputError(f"{path} does not exist.")
    return path.resolve()
