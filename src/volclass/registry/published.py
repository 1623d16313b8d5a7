"""What is known of the champions without loading MLflow, which takes seconds."""

import csv
from contextlib import suppress
from pathlib import Path

from volclass.core.files import read_json, write_json
from volclass.models.card import Card
from volclass.pipeline.folder import Project
from volclass.pipeline.records import Reports
from volclass.registry.location import shared_store, store_root, store_stamp

_WATCHED_TABLES = {"ash": ["grains"], "seismic": ["events", "catalogue_events"]}


def published_champions(project: Project) -> dict[str, Card]:
    """The champions' cards, as `publish` or a person's decision last left them."""
    champions = Reports.of(project).published("champions")
    return {
        kind: Card.model_validate(champion["card"] | {"version": champion.get("version", 0)})
        for kind, champion in champions.items()
    }


def champion_folder(project: Project, kind: str) -> Path | None:
    """The model that has the alias now. A local store is asked again only once it has changed."""
    root, note = store_root(project.root).resolve(), project.cache_dir / f"champion-{kind}.json"
    if not (shared := shared_store()):
        if not (stamp := store_stamp(root)):
            return None
        known = read_json(note) if note.exists() else {}
        if known.get("stamp") == stamp and (root / known["folder"]).is_dir():
            return root / str(known["folder"])

    from volclass.registry.store import open_store

    with open_store(project.root) as store:
        folder = store.folder(version) if (version := store.champion(kind)) else None
    if folder and not shared and folder.is_relative_to(root):
        # Someone who may only read the project can still classify with it.
        with suppress(OSError):
            write_json({"stamp": stamp, "folder": folder.relative_to(root).as_posix()}, note)
    return folder


def rollback_notes(project: Project, kind: str) -> list[str]:
    """A sentence for each table of `watch` that still has answers of a rolled-back version."""
    versions = Reports.of(project).published("champions").get(kind, {}).get("rolled_back", [])
    notes = []
    for name in _WATCHED_TABLES.get(kind, []) if versions else []:
        if (path := project.results_dir / f"{name}.csv").exists():
            with path.open(encoding="utf-8-sig", newline="") as file:
                made_by = [row.get("model_version") for row in csv.DictReader(file)]
            notes += [
                f"results/{path.name} keeps {count:,} of {len(made_by):,} rows from {kind} version "
                f"{version}, which was rolled back. Its column model_version says which."
                for version in versions
                if (count := made_by.count(str(version)))
            ]
    return notes
