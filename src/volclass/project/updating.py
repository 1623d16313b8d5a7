"""Bringing a project's files up to the installed version."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML, MappingNode, Node

from volclass.core.errors import InputError
from volclass.core.files import read_json, replacing, text_hash, write_text
from volclass.labels.settings import METHOD, REMOVED_METHOD
from volclass.learn.settings import REMOVED_FROM_NETWORK, RENAMED_IN_NETWORK
from volclass.pipeline.editing import ABSENT, set_param, set_params
from volclass.pipeline.folder import Project
from volclass.pipeline.params import Params, read_params
from volclass.pipeline.records import CheckedCatalogue
from volclass.project.creating import INPUT_SECTIONS, RECORD, record_template, template_files
from volclass.registry.location import STORE_FILE
from volclass.seismic.catalogues.headings import read_catalogue_table
from volclass.seismic.catalogues.reading import ids_from_times

_USERS_OWN = {"expectations", ".dvc"}
_NETWORKS = ("vit", "spectrogram.network")
_DEFAULT_VIT_OF_0_2 = {
    "backbone": "facebook/dinov2-small",
    "size_px": 280,
    "epochs": 8,
    "batch_size": 16,
    "learning_rate": 4e-5,
}


def update_project(root: Path) -> list[str]:
    """Update the project, and say what changed. Nothing that the user wrote is lost."""
    sources = template_files()
    notes = list(_update_params(root, sources.pop(Path("params.yaml"))))
    shipped = read_json(root / RECORD) if (root / RECORD).exists() else {}
    for name, source in sources.items():
        notes += _update_file(root, name, source, shipped.get(name.as_posix()))
    record_template(root)
    _upgrade_store(root)
    return [*notes, *_keep_event_ids(Project(root))]


def _update_params(root: Path, template: Path) -> Iterator[str]:
    yield from _rename_params(root / "params.yaml")
    try:
        Params.model_validate(params := read_params(root / "params.yaml"))
    except ValidationError as error:
        # The template's own inputs are the demo's, which no other project wants.
        defaults = read_params(template) | {key: {} for key in INPUT_SECTIONS}
        changes = [c for problem in error.errors() for c in _remedies(problem, params, defaults)]
        set_params(root, {keys: value for keys, value, _ in changes})
        yield from (note for _, _, note in changes)


def _remedies(problem: Any, params: Any, defaults: Any) -> Iterator[tuple[Any, Any, str]]:
    """The keys to set, their values, and what to tell the user."""
    keys = tuple(map(str, problem["loc"]))
    name = ".".join(keys)
    if problem["type"] == "missing":
        with suppress(KeyError):
            yield keys, reduce(getitem, keys, defaults), f"Added {name} to params.yaml."
    if name in (f"{section}.{key}" for section in _NETWORKS for key in REMOVED_FROM_NETWORK):
        yield keys, ABSENT, f"Removed {name} from params.yaml, since it showed no gain."
    if (name, problem["input"]) == ("soft_labels.method", REMOVED_METHOD):
        note = "The next run makes the soft labels again, and retrains on them."
        yield keys, METHOD, f"Changed {name} from {REMOVED_METHOD} to {METHOD}. {note}"
    # Only params from before the linear model can hold the old preset without having chosen it.
    if name == "linear" and params.get("vit") == _DEFAULT_VIT_OF_0_2:
        note = "Changed vit.epochs from 8 to auto, which fine-tunes only where there is a GPU."
        yield ("vit", "epochs"), "auto", note


def _rename_params(path: Path) -> Iterator[str]:
    """At the places in the text where the parser finds the keys, so that all else stays."""
    read_params(path)  # Refuses what is not YAML.
    text = path.read_bytes().decode()
    found: dict[int, tuple[str, str]] = {}
    for section in _NETWORKS:
        node = YAML().compose(text)
        for name in section.split("."):
            node = next((value for key, value in _entries(node) if key.value == name), None)
        keys = {key.value: key for key, _ in _entries(node)}
        for old, new in RENAMED_IN_NETWORK.items():
            if old in keys and new not in keys:
                found[text.index(old, keys[old].start_mark.index)] = old, new
                yield f"Renamed {section}.{old} to {new} in params.yaml."
    for start, (old, new) in sorted(found.items(), reverse=True):
        text = text[:start] + new + text[start + len(old) :]
    if found:
        with replacing(path) as draft:
            draft.write_bytes(text.encode())


def _entries(node: Node | None) -> list[tuple[Node, Node]]:
    return node.value if isinstance(node, MappingNode) else []


def _update_file(root: Path, name: Path, source: Path, shipped_hash: str | None) -> list[str]:
    file, new = root / name, source.read_text(encoding="utf-8")
    if not file.exists() or text_hash(file) == shipped_hash != text_hash(source):
        write_text(new, file)
        return [f"Updated {name}."]
    if text_hash(source) in (text_hash(file), shipped_hash):
        return []
    if name.name.endswith("ignore"):
        own = file.read_text(encoding="utf-8").splitlines()
        added = [line for line in new.splitlines() if line not in own]
        write_text("\n".join([*own, *added, ""]), file)
        return [f"Added {len(added)} lines to {name}."] if added else []
    if name.parts[0] in _USERS_OWN:
        write_text(new, file.with_name(f"{file.name}.new"))
        return [f"Kept your {name}. The new one is beside it, as {file.name}.new."]
    kept = file.with_name(f"{file.name}.{text_hash(file)[:8]}.old")
    shutil.copyfile(file, kept)
    write_text(new, file)
    return [f"Updated {name}. Yours was edited, and is now {kept.name}."]


def _upgrade_store(root: Path) -> None:
    """MLflow refuses a store of an older schema, and its migrations are not atomic."""
    if not (store := root / STORE_FILE).exists():
        return
    shutil.copyfile(store, draft := store.with_name(f"{STORE_FILE}.upgrading"))
    command = [sys.executable, "-m", "mlflow", "db", "upgrade", f"sqlite:///{draft.name}"]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True)
    if done.returncode:
        draft.unlink()
        cause = done.stderr.strip().splitlines()[-1]
        raise InputError(f"{STORE_FILE} could not be upgraded, and is as it was: {cause}")
    if draft.read_bytes() == store.read_bytes():
        draft.unlink()
    else:
        draft.replace(store)


def _keep_event_ids(project: Project) -> Iterator[str]:
    """A heading that is newly recognised must not rename events that went by their times."""
    for name, params in project.params.catalogues.items():
        last_run = CheckedCatalogue.of(project, name)
        if "event" in params.columns or not last_run.has("events"):
            continue
        events = last_run.events
        if events.empty or not events["event"].eq(ids_from_times(events["time"])).all():
            continue
        columns = {str(key): heading for key, heading in params.columns.items()}
        # A file that cannot be read stops the next run, which says why.
        with suppress(InputError):
            source = read_catalogue_table(project.input_path(params.catalogue), columns)
            heading = source.heading("event")
            if heading and not events["event"].isin(source.cells(heading)).any():
                set_param(project.root, ("catalogues", name, "columns", "event"), "")
                yield (
                    f"Set catalogues.{name}.columns.event to '', so that its events keep their "
                    f"times as ids, and not those under {heading.text}."
                )
