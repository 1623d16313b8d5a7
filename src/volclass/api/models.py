"""Opening a model, exporting a champion, and choosing one."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from volclass.core.errors import InputError
from volclass.core.files import replacing, write_json
from volclass.core.items import Kind
from volclass.core.progress import say
from volclass.inference.card import CARD_FILE, SYNTHETIC_WARNING, Card
from volclass.inference.classifier import Classifier


def open_classifier(kind: Kind, model: str | Path | None = None) -> Classifier:
    """The model in a folder or at an MLflow URI; by default, the project's champion."""
    if model is None or ":/" in str(model)[2:]:
        folder = _registered_folder(kind, str(model) if model else None)
    else:
        within = sorted(Path(model).glob(f"artifacts/*/{CARD_FILE}"))
        folder = within[0].parent if within else Path(model)
    classifier = Classifier(folder)
    if classifier.card.kind != kind:
        raise InputError(f"{model} is a model for {classifier.card.kind} data, not for {kind}.")
    if classifier.card.synthetic:
        say(f"Warning: {SYNTHETIC_WARNING}")
    return classifier


def export(kind: Kind, folder: Path, project: Path | None = None) -> Card:
    """Copy the champion to a new folder, and give its card."""
    if (folder := Path(folder).absolute()).exists():
        raise InputError(f"{folder} exists. Choose a new folder.")
    source = _registered_folder(kind, None, project)
    with replacing(folder) as draft:
        shutil.copytree(source, draft)
    return Card.load(folder)


def promote(kind: Kind, version: int, project: Path | None = None) -> Card:
    """Make a registered version the champion, such as one that a run held, and give its card."""
    from volclass.registry import promotion

    return _decide(kind, project, lambda store: promotion.promote(store, kind, version))


def rollback(kind: Kind, project: Path | None = None) -> Card:
    """Make the previous champion the champion again, and give its card."""
    from volclass.registry import promotion

    return _decide(kind, project, lambda store: promotion.roll_back(store, kind))


def _decide(kind: Kind, project: Path | None, move_alias: Callable[[Any], Any]) -> Card:
    from volclass.pipeline.project import Project
    from volclass.registry.store import open_store

    found = Project.find(project)
    with open_store(found.root) as store:
        version = move_alias(store)
        write_json(store.champion_records(), found.champions_file)
        others = {other: said for other, said in found.verdicts().items() if other != kind}
        write_json(others, found.verdicts_file)
        say(f"The champion is version {version.version}. `dvc repro` classifies with it.")
        return Card.load(store.folder(version))


def _registered_folder(kind: Kind, uri: str | None, project: Path | None = None) -> Path:
    from volclass.pipeline.project import Project
    from volclass.registry.location import STORE_FILE, shared_store
    from volclass.registry.store import model_folder, open_store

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
