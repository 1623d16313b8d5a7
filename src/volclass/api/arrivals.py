"""Classifying what has arrived since the last time, each item once."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from volclass.core.errors import InputError
from volclass.core.files import find_files, read_json
from volclass.core.items import Kind
from volclass.core.tables import read_table
from volclass.inference.card import SYNTHETIC_WARNING
from volclass.inference.classifier import Classifier
from volclass.pipeline.operations.ledger import Ledger, open_ledger
from volclass.pipeline.project import Project

SETTLE_S = 5
"""A file that changed more recently may still be arriving."""

Files = dict[str, Path]


def classify_arrivals(
    scans: Path = Path("inbox/scans"),
    events: Path = Path("inbox/events"),
    project: Path | None = None,
) -> dict[str, int]:
    """Classify the new files in two folders into `results/`, and count them by kind.

    A file is known by its content, so a copy or a new name is not classified again. Files wait
    until there is a champion.
    """
    from volclass.ash.sources import PICTURE_SUFFIXES
    from volclass.seismic.event_files import find_event_files

    found = Project.find(project)
    parts: list[tuple[Kind, Path, Callable[[list[Path]], Sequence[Path]]]] = [
        ("ash", scans, partial(find_files, wanted=[*PICTURE_SUFFIXES, ".zip"])),
        ("seismic", events, find_event_files),
    ]
    counts = {"ash": 0, "seismic": 0}
    with open_ledger(found.results_dir) as ledger:
        for kind, folder, find in parts:
            folder = found.input_path(Path(folder))
            files = _new_files(ledger, kind, find([folder]) if folder.is_dir() else [])
            if files and (champion := _champion(found, kind)):
                enter = _enter_scans if kind == "ash" else _enter_events
                counts[kind] = enter(ledger, files, *champion)
    return counts


def record_catalogues(project: Path | None = None) -> int:
    """Enter the events that the pipeline has classified for the first time, and count them."""
    found, count = Project.find(project), 0
    with open_ledger(found.results_dir) as ledger:
        for name in found.params.catalogues:
            if not (file := found.classified_dir(name) / "events.csv").exists():
                continue
            events = read_table(file, {}, ["event"]).cells
            keys = f"catalogue/{name}/" + events["event"]
            new = ~keys.isin(ledger.keys())
            times = pd.read_parquet(found.set_dir(name, "catalogue") / "events.parquet")
            rows = times[["event", "time"]].merge(events[new]).assign(catalogue=name)
            champion = read_json(found.champions_file)["seismic"]
            origin = _origin(champion["version"], champion["card"]["synthetic"])
            if ledger.enter(list(keys[new]), {"catalogue_events": rows.assign(**origin)}):
                count += len(rows)
    return count


def _new_files(ledger: Ledger, kind: Kind, files: Sequence[Path]) -> Files:
    known, settled_s = ledger.keys(), time.time() - SETTLE_S
    by_key = {
        f"{kind}/{ledger.content(file)}": file
        for file in reversed(files)
        if file.exists() and file.stat().st_ctime < settled_s
    }
    return {key: file for key, file in reversed(by_key.items()) if key not in known}


def _champion(project: Project, kind: Kind) -> tuple[Classifier, dict[str, str]] | None:
    from volclass.registry.store import open_store

    with open_store(project.root) as store:
        if (version := store.champion(kind)) is None:
            return None
        classifier = Classifier(store.folder(version))
    return classifier, _origin(version.version, classifier.card.synthetic)


def _origin(version: int | str, synthetic: bool) -> dict[str, str]:
    return {"model_version": str(version), "warning": SYNTHETIC_WARNING if synthetic else ""}


def _enter_scans(ledger: Ledger, files: Files, model: Classifier, origin: dict[str, str]) -> int:
    from volclass.api.ash_classify import classify

    count = 0
    for key, file in files.items():
        page = Path("pages", f"{file.stem}-{key[-8:]}.html")
        try:
            analysis = classify([file], model.folder, page=ledger.folder / page)
        except InputError as error:
            _enter_problem(ledger, key, file, str(error))
            continue
        shares = analysis.componentry.table()
        tables = {
            "grains": analysis.table.assign(**origin),
            "componentry": shares.assign(file=str(file), page=page.as_posix(), **origin),
            "problems": pd.DataFrame(analysis.problems.items(), columns=["file", "problem"]),
        }
        count += ledger.enter([key], tables)
    return count


def _enter_events(ledger: Ledger, files: Files, model: Classifier, origin: dict[str, str]) -> int:
    from volclass.seismic.event_files import read_event_bytes

    found = model.classify([partial(read_event_bytes, file) for file in files.values()])
    rows = [(key, file.stem, str(file)) for key, file in files.items()]
    named = pd.DataFrame(rows, columns=["key", "event", "file"])
    for at, problem in found.problems.items():
        _enter_problem(ledger, named["key"][at], Path(named["file"][at]), problem)
    table = named.join(found.table, how="inner").assign(**origin)
    return len(table) * ledger.enter(list(table.pop("key")), {"events": table})


def _enter_problem(ledger: Ledger, key: str, file: Path, problem: str) -> None:
    """Under a key of its own: the file is tried again, since the cause may lie outside it."""
    table = pd.DataFrame({"file": [str(file)], "problem": [problem]})
    ledger.enter([f"{key}: {problem}"], {"problems": table})
