"""Opening a model, exporting a champion, and choosing one."""

import logging
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from volclass.core.errors import InputError
from volclass.core.files import replacing
from volclass.datasets import check_kind
from volclass.models.card import SYNTHETIC_WARNING, Card, ModelFolder
from volclass.models.classifier import Classifier

log = logging.getLogger(__name__)


def open_classifier(kind: str, model: str | Path | None = None) -> Classifier:
    """The model in a folder or at an MLflow URI; by default, the project's champion."""
    if model is None or ":/" in str(model)[2:]:
        folder = _registered_folder(kind, str(model) if model else None)
    else:
        folder = (ModelFolder.within(Path(model)) or ModelFolder(Path(model))).folder
    classifier = Classifier(folder)
    if classifier.card.kind != kind:
        raise InputError(f"{model} is a model for {classifier.card.kind} data, not for {kind}.")
    if classifier.card.synthetic:
        log.warning(f"Warning: {SYNTHETIC_WARNING}")
    return classifier


def export(kind: str, folder: Path, project: Path | None = None) -> Card:
    """Copy the champion to a new folder, and give its card."""
    if (folder := Path(folder).absolute()).exists():
        raise InputError(f"{folder} exists. Choose a new folder.")
    source = _registered_folder(kind, None, project)
    with replacing(folder) as draft:
        shutil.copytree(source, draft)
    return ModelFolder(folder).card


def promote(kind: str, version: int, project: Path | None = None) -> Card:
    """Make a registered version the champion, such as one that a run held, and give its card."""
    from volclass.registry import promotion

    return _decide(kind, project, lambda store: promotion.promote(store, kind, version))


def rollback(kind: str, project: Path | None = None) -> Card:
    """Make the previous champion the champion again, and give its card."""
    from volclass.registry import promotion

    return _decide(kind, project, lambda store: promotion.roll_back(store, kind))


def _decide(kind: str, project: Path | None, move_alias: Callable[[Any], Any]) -> Card:
    from volclass.pipeline.folder import Project
    from volclass.pipeline.records import Reports
    from volclass.registry.store import open_store

    check_kind(kind)
    found = Project.find(project)
    with open_store(found.root) as store:
        version = move_alias(store)
        reports = Reports.of(found)
        others = {key: said for key, said in reports.published("verdicts").items() if key != kind}
        reports.save(champions=store.champion_records(), verdicts=others)
        log.info(f"The champion is version {version.version}. `dvc repro` classifies with it.")
        return ModelFolder(store.folder(version)).card


def _registered_folder(kind: str, uri: str | None, project: Path | None = None) -> Path:
    from volclass.pipeline.folder import Project
    from volclass.registry.location import STORE_FILE, shared_store
    from volclass.registry.store import model_folder, open_store

    check_kind(kind)
    none_yet = InputError(
        f"There is no {kind} champion yet. `dvc repro` trains one, or says why it is held."
        + " `volclass ash componentry` counts grains that you have labelled." * (kind == "ash")
    )
    if uri and not uri.startswith(("models:/", "runs:/")):
        return model_folder(uri)
    try:
        root = Path.cwd() if shared_store() else Project.find(project).root
    except InputError as error:
        raise InputError(f"{error} To classify without one, pass --model FOLDER.") from None
    if not shared_store() and not (root / STORE_FILE).exists():
        raise none_yet
    with open_store(root) as store:
        if uri:
            return model_folder(uri)
        if champion := store.champion(kind):
            return store.folder(champion)
    raise none_yet
