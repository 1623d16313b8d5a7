"""Laying out a new project, and describing the user's inputs in its params."""

import logging
import os
import re
import shutil
import subprocess
import tempfile
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from volclass.core.errors import InputError
from volclass.core.files import find_files, text_hash, write_json
from volclass.core.fingerprint import PACKAGE
from volclass.core.labelled import match_names
from volclass.pipeline.editing import set_params
from volclass.pipeline.folder import Project
from volclass.pipeline.input_params import NO_DATA_SET, NOT_GIVEN
from volclass.project.presets import apply_preset, ruapehu_params
from volclass.seismic.settings import SubsetSettings, WindowSettings

log = logging.getLogger(__name__)

RECORD = "template.lock"
INPUTS = Path("data/inputs")
INPUT_SECTIONS = ("demo", "catalogues", "labelled_waveforms", "ash", "ratings")
_OBSPY_FORMATS = {"Catalog": "QUAKEML", "Inventory": "STATIONXML"}
_TEMPLATE = (
    *("dvc.yaml", "params.yaml", "flows", "expectations"),
    *("data/README.md", "models/README.md"),
    *(".dvc/config", ".dvc/.gitignore", ".dvcignore", ".gitignore"),
)
_GENERIC_STEMS = {
    "catalogue",
    "catalog",
    "events",
    "ratings",
    "waveforms",
    "images",
    "continuous",
    "sds",
}
_FOLLOWED_KM, _FILES_LOOKED_AT = 15, 100


@contextmanager
def new_project(folder: Path) -> Iterator["NewInputs"]:
    """Make a project of the inputs that are added. If one is refused, nothing is left half made."""
    _check_vacant(folder, [*template_files(), RECORD, "models", "reports"])
    with tempfile.TemporaryDirectory() as temporary:
        copy_template(draft := Path(temporary))
        yield (inputs := NewInputs(draft, folder.resolve()))
        if any(inputs.sections.values()):
            changes: dict[tuple[str, ...], Any] = {(k,): v for k, v in inputs.sections.items()}
            changes["spectrogram", "sets"] = list(inputs.sections["labelled_waveforms"])
            set_params(draft, changes)
            apply_preset("default", Project(draft))
        names = [file.relative_to(draft) for file in draft.rglob("*") if file.is_file()]
        _check_vacant(folder, names)
        for name in names:
            _copy(draft / name, folder / name)
    _commit_template(folder)


def template_files() -> dict[Path, Path]:
    """Each file of a new project, and its source: in the wheel, or at the root of a checkout."""
    root = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parents[1]
    files = find_files([root / name for name in _TEMPLATE], [".py", ".json"])
    return {file.relative_to(root): file for file in files}


def copy_template(folder: Path) -> None:
    for name, source in template_files().items():
        _copy(source, folder / name)
    record_template(folder)


def record_template(folder: Path) -> None:
    """Note what was shipped, so that an update can tell which files the user has edited."""
    hashes = {name.as_posix(): text_hash(source) for name, source in template_files().items()}
    write_json(hashes, folder / RECORD)


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)


def _check_vacant(folder: Path, names: Iterable[Path | str]) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file.")
    for name in names:
        if (folder / name).exists():
            raise InputError(f"{folder} already has {name}. Choose a new folder.")
    if shutil.which("git") is None:
        raise InputError("A project needs Git, which is not installed.")


def _commit_template(folder: Path) -> None:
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


class NewInputs:
    """Collects entries, looking at each input so that a mistake shows now and not in the run."""

    def __init__(self, draft: Path, folder: Path) -> None:
        self._draft, self._folder = draft, folder
        self._item_ids: dict[str, list[str]] = {}
        self.sections: dict[str, dict[str, Any]] = {key: {} for key in INPUT_SECTIONS}

    def add_earthquakes(
        self,
        catalogue: object,
        waveforms: Path | str | None,
        stations: object,
        centre: tuple[float, float] | None,
        reading: Mapping[str, Any],
        labels: Sequence[object],
        detect: bool | None,
    ) -> None:
        """Any of the three inputs may be None. `reading` has `columns` and `timezone`."""
        service = str(waveforms) if re.match("https?://", str(waveforms)) else None
        if catalogue is not None and centre is None:
            raise InputError("--catalogue needs --centre, the volcano's summit.")
        if catalogue is None and detect is False:
            raise InputError("Without a catalogue, the events must be detected.")
        if service and stations is None:
            stations = _stations_near(service, centre)
        given = {"catalogue": catalogue, "stations": stations}
        given["waveforms"] = None if service else waveforms
        entry: dict[str, Any] = {
            key: NOT_GIVEN if source is None else self._path(source, f"volcano/{key}")
            for key, source in given.items()
        }
        entry["subset"], ids = None, []
        if centre is not None:
            # YAML cannot hold the floats of NumPy or ObsPy.
            subset = SubsetSettings.model_construct(centre=(float(centre[0]), float(centre[1])))
            entry["subset"] = subset.model_dump(exclude_none=True)
        if catalogue is not None:
            ids = _event_ids(self._draft / entry["catalogue"], **reading)
        named = entry["waveforms" if catalogue is None else "catalogue"]
        named = Path("volcano") if named == NOT_GIVEN else named
        if service:
            entry["waveforms"] = Path("data/downloads", self._name(named))
            entry["detect"] = {"service": service, "start": datetime.now(UTC).date() - timedelta(1)}
        elif waveforms and _detects(entry["waveforms"], catalogue is None or detect):
            entry["detect"] = {"templates": False}
        elif detect:
            raise InputError("--detect needs --waveforms.")
        entry["labels"] = [self._path(one, f"volcano/labels-{at}") for at, one in enumerate(labels)]
        entry |= {"window": WindowSettings().model_dump(), **reading}
        entry = {key: value for key, value in entry.items() if value or key == "subset"}
        self._add("catalogues", named, entry, ids)

    def add_labelled_waveforms(self, source: Path | str) -> None:
        from volclass.seismic.databases import open_database, readable_sources
        from volclass.seismic.databases.seisan import wav_beside
        from volclass.seismic.event_files import find_event_files, suggest_window
        from volclass.seismic.inventory import Inventory, folder_stations

        entry: dict[str, Any] = {"path": (path := self._existing(source))}
        if database := open_database(path):
            items, events = list(database.events.index), readable_sources(database)
            if wav := wav_beside(path):
                entry["waveforms"] = self._existing(wav)
        elif path.is_dir() and (files := find_event_files([path])):
            items, events = [file.relative_to(path).as_posix() for file in files], iter(files)
        else:
            raise InputError(f"{path} is not a folder of waveform files.")
        entry["window"] = suggest_window(events, Inventory(folder_stations(path))).model_dump()
        self._add("labelled_waveforms", path, entry, items)

    def add_ash(self, source: Path | str) -> None:
        from volclass.ash.sources import set_images

        if not (images := set_images(path := self._existing(source))):
            raise InputError(f"There are no pictures in {path}.")
        self._add("ash", path, {"path": path}, list(images))

    def add_ratings(self, source: object, scale: tuple[float, float]) -> None:
        """The study rates the data set that has most of its ids, if one has over half."""
        from volclass.labels.ratings import rated_events

        path = self._path(source, "study/ratings")
        events = rated_events(self._draft / path)
        matches = {NO_DATA_SET: len(events) / 2} | {
            name: sum(item is not None for item in match_names(events, items))
            for name, items in self._item_ids.items()
        }
        rates = max(matches, key=matches.__getitem__)
        entry = {"path": path, "scale": [float(end) for end in scale], "rates": rates}
        self.sections["ratings"][self._name(path)] = entry

    def add_example(self, example: str) -> None:
        if example != "ruapehu":
            raise InputError(f"There is no example named {example}; there is ruapehu.")
        for key, section in ruapehu_params().items():
            self.sections[key] = self.sections.get(key, {}) | section

    def _existing(self, source: Path | str) -> Path:
        if not (path := Path(source).expanduser()).exists():
            raise InputError(f"{path} does not exist.")
        if self._folder.is_relative_to(path.resolve()):
            raise InputError(f"{self._folder} lies inside the input {path}. Choose one beside it.")
        return path.resolve()

    def _path(self, source: Any, name: str) -> Path:
        """Where an input is. An object is saved in the project, and its path is relative."""
        if isinstance(source, str | os.PathLike):
            return self._existing(Path(source))
        (file := self._draft / INPUTS / name).parent.mkdir(parents=True, exist_ok=True)
        if standard := _OBSPY_FORMATS.get(type(source).__name__):
            source.write(str(file := file.with_suffix(".xml")), standard)
        else:
            table = source.reset_index(drop=not any(source.index.names))
            table.astype("str").to_parquet(file := file.with_suffix(".parquet"))
        return file.relative_to(self._draft)

    def _add(self, section: str, path: Path, entry: dict[str, Any], items: list[str]) -> None:
        name = self._name(path)
        self.sections[section][name], self._item_ids[name] = entry, items

    def _name(self, path: Path) -> str:
        text = path.parent.name if path.stem.lower() in _GENERIC_STEMS else path.stem
        plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
        name = re.sub(r"[^A-Za-z0-9_]+", "-", plain).strip("-")[:40]
        name = name if name[:1].isalpha() else f"set-{name}".rstrip("-")
        while name in {NO_DATA_SET, *self._item_ids}:
            name += "-2"
        return name


def _stations_near(service: str, centre: tuple[float, float] | None) -> object:
    from volclass.seismic.services.queries import query_stations

    if centre is None:
        raise InputError("To follow a service, give --stations, or --centre to ask it for them.")
    return query_stations(service, "*", centre, _FOLLOWED_KM).reset_index(drop=True)


def _detects(waveforms: Path, wanted: bool | None) -> bool:
    """Unless it is settled, whether they are continuous, and not cut around known events."""
    from volclass.seismic.archive import Archive, is_continuous
    from volclass.seismic.detection.network import Network
    from volclass.seismic.event_files import find_event_files
    from volclass.seismic.inventory import Inventory

    if wanted is False or waveforms.suffix == ".csv":
        return False
    files = find_event_files([waveforms])
    some = Archive(files[:: 1 + len(files) // _FILES_LOOKED_AT])
    if wanted and not some.channels:
        Network(some, Inventory()).check()
    return wanted or is_continuous(some.spans)


def _event_ids(catalogue: Path, columns: Mapping[str, str], timezone: str | None) -> list[str]:
    """Empty if the file needs a column map and has none, as that can be added to `params.yaml`."""
    from volclass.seismic.catalogues.reading import read_catalogue

    try:
        return list(read_catalogue(catalogue, columns, timezone)["event"])
    except InputError as error:
        if columns or timezone:
            raise
        log.warning(f"Warning: {error}")
        return []
