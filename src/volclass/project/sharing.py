"""Putting what a project needs under DVC, so that `dvc push` carries it."""

import logging
import shutil
import sqlite3
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from volclass.core.errors import InputError
from volclass.core.files import find_files, replacing
from volclass.core.progress import progress
from volclass.core.synthetic import is_synthetic, mark_synthetic
from volclass.pipeline.editing import set_param
from volclass.pipeline.folder import Project
from volclass.pipeline.input_params import record_path
from volclass.pipeline.params import DATA_SET_SECTIONS
from volclass.project.creating import INPUTS
from volclass.survey.database import store_id

log = logging.getLogger(__name__)

_SURVEYS = Path("data/surveys")
_BY_DVC = (INPUTS, _SURVEYS, Path("data/added"), Path("data/downloads"))
_TRAVELLING = (*_BY_DVC, Path("data/ratings"), Path("data/demo"), Path("data/sets"))


def share_project(project: Project) -> list[Path]:
    """Copy the inputs in, take a snapshot of each survey, and give the folders that DVC now has."""
    for keys, path in _inputs(project):
        source = project.input_path(path).resolve()
        if any(source.is_relative_to(project.root / folder) for folder in _TRAVELLING):
            inside = source.relative_to(project.root)
        else:
            inside = INPUTS.joinpath(*keys, source.name)
            log.info(f"Copying {source} to {inside}.")
            _copy_in(source, project.root / inside)
        if inside != path:
            set_param(project.root, keys, inside)
    _snapshot_surveys(project)
    folders = [folder for folder in _BY_DVC if (project.root / folder).is_dir()]
    command = [sys.executable, "-m", "dvc", "add", "--quiet", "--no-relink", *map(str, folders)]
    if folders and subprocess.run(command, cwd=project.root).returncode:
        raise InputError("`dvc add` failed. Put right what it says, and run this again.")
    return folders


def _inputs(project: Project) -> Iterator[tuple[tuple[str, ...], Path]]:
    for section in (*DATA_SET_SECTIONS, "ratings"):
        for name, entry in getattr(project.params, section).items():
            yield from (((section, name, key), p) for key, p in entry if isinstance(p, Path))


def _copy_in(source: Path, target: Path) -> None:
    if not source.exists():
        raise InputError(f"{source}, an input in params.yaml, does not exist.")
    if target.parent.exists():
        raise InputError(f"{target.parent} holds an earlier copy. Move it away, or use it instead.")
    files = find_files([source, *filter(Path.is_file, [record_path(source)])])
    needed = sum(file.stat().st_size for file in files)
    target.parent.parent.mkdir(parents=True, exist_ok=True)
    # DVC's cache takes as much again.
    if 2 * needed > shutil.disk_usage(target.parent.parent).free:
        raise InputError(f"Sharing {source} takes {2 * needed / 1e9:.1f} GB; the disk has less.")
    with replacing(target.parent) as draft:
        for file in progress(files, "Copying"):
            copy = draft / file.relative_to(source.parent)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
        if is_synthetic(source):
            mark_synthetic(draft)


def _snapshot_surveys(project: Project) -> None:
    """A live store is never handed to DVC, which could copy it half-written or roll it back."""
    live = project.root / "survey"
    for file in find_files([live], [".sqlite", ".yaml"]) if live.is_dir() else ():
        snapshot = project.root / _SURVEYS / file.relative_to(live)
        if file.suffix == ".sqlite" and snapshot.exists() and _id(snapshot) != _id(file):
            raise InputError(f"{snapshot} is another machine's survey, which {file} would replace.")
        with replacing(snapshot) as draft:
            if file.suffix == ".yaml":
                shutil.copyfile(file, draft)
                continue
            with closing(sqlite3.connect(file)) as store, closing(sqlite3.connect(draft)) as copy:
                store.backup(copy)


def _id(path: Path) -> str:
    with closing(sqlite3.connect(path)) as store:
        return store_id(store)
