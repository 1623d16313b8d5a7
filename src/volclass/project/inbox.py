"""Classifying what has arrived since the last time, each item once."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from volclass.ash.componentry import SAMPLE_KEYS
from volclass.ash.settings import DEFAULT_COMPONENTRY, DEFAULT_SCANNING
from volclass.core.errors import InputError
from volclass.core.files import find_files
from volclass.core.labelled import find_labels_table, index_folder
from volclass.core.output import write_table
from volclass.core.synthetic import MARKER, is_synthetic
from volclass.models.card import SYNTHETIC_WARNING
from volclass.models.classifier import Classifier
from volclass.pipeline.folder import Project
from volclass.pipeline.records import CheckedCatalogue, ClassifiedCatalogue, Reports
from volclass.project.ledger import Ledger, open_ledger
from volclass.seismic.event_files import find_event_files

SETTLE_S = 5
"""A file that changed more recently may still be arriving."""
_Champion = tuple[Classifier, dict[str, str]]
"""The model, and the columns that mark its rows."""


def classify_new_files(project: Project, scans: Path, events: Path) -> dict[str, int]:
    """Enter the new files of two folders in the ledger, and count them by kind."""
    with open_ledger(project.results_dir) as ledger:
        run = _Run(project, ledger)
        counts = {"ash": run.enter_scans(scans), "seismic": run.enter_events(events)}
    problems = pd.DataFrame(run.problems.items(), columns=["file", "problem"])
    write_table(problems.astype(str), project.results_dir / "problems.csv")
    return counts


def record_new_events(project: Project) -> int:
    """Enter the events that the pipeline has classified for the first time, and count them."""
    count = 0
    with open_ledger(project.results_dir) as ledger:
        for name in project.params.catalogues:
            if not (classified := ClassifiedCatalogue.of(project, name).predictions()):
                continue
            champion = Reports.of(project).published("champions").get("seismic")
            synthetic = bool(champion and champion["card"]["synthetic"])
            if not champion or (synthetic and not project.set_is_synthetic(name)):
                continue
            events = classified.to_frame("event").astype(str)
            keys = f"catalogue/{name}/" + events["event"]
            new = ~keys.isin(ledger.keys())
            times = CheckedCatalogue.of(project, name).events
            rows = times[["event", "time"]].merge(events[new]).assign(catalogue=name)
            origin = _origin(champion["version"], synthetic)
            if ledger.enter(list(keys[new]), {"catalogue_events": rows.assign(**origin)}):
                count += len(rows)
    return count


@dataclass(frozen=True)
class _Run:
    project: Project
    ledger: Ledger
    problems: dict[Path, str] = field(default_factory=dict)

    def enter_scans(self, folder: Path) -> int:
        labels = find_labels_table(folder)
        everything = [
            file for file in find_files([folder]) if file != labels and file.name != MARKER
        ]
        files = self._new_files("ash", everything)
        if not (champion := self._champion("ash", files)):
            return 0
        count, samples = 0, _samples(folder, everything)
        for key, file in files.items():
            try:
                count += self._enter_scan(key, file, samples[file], champion)
            # Whatever one file causes, those after it must not wait for ever.
            except Exception as error:
                self.problems[file] = str(error) if isinstance(error, InputError) else repr(error)
        return count

    def enter_events(self, folder: Path) -> int:
        files = self._new_files("seismic", find_event_files([folder]))
        if not (champion := self._champion("seismic", files)):
            return 0
        model, origin = champion
        found = model.classify(list(files.values()))
        rows = [(key, file.stem, str(file)) for key, file in files.items()]
        named = pd.DataFrame(rows, columns=["key", "event", "file"])
        self.problems.update({Path(named["file"][at]): why for at, why in found.problems.items()})
        table = named.join(found.table, how="inner").assign(**origin)
        return len(table) * self.ledger.enter(list(table.pop("key")), {"events": table})

    def _enter_scan(self, key: str, file: Path, sample: dict[str, str], by: _Champion) -> bool:
        from volclass.models.ash_analysis import analyse
        from volclass.report.ash_page import write_sample_page

        (model, origin), settings = by, (DEFAULT_COMPONENTRY, DEFAULT_SCANNING)
        analysis = analyse([file], model, [], *settings, sample, explain=True)
        tables = {
            "grains": analysis.table.assign(**origin),
            "left_out": pd.DataFrame(analysis.problems.items(), columns=["image", "problem"]),
        }
        if len(analysis.grains) > 1:
            page = f"pages/{file.stem}-{key[-8:]}.html"
            write_sample_page(analysis, self.ledger.folder / page)
            shares = analysis.componentry.table()
            tables["componentry"] = shares.assign(file=str(file), page=page, **origin)
        return self.ledger.enter([key], tables)

    def _new_files(self, kind: str, files: Sequence[Path]) -> dict[str, Path]:
        known, settled_s = self.ledger.keys(), time.time() - SETTLE_S
        new: dict[str, Path] = {}
        for file in files:
            try:
                if file.stat().st_ctime < settled_s:
                    new.setdefault(f"{kind}/{self.ledger.content(file)}", file)
            except OSError as error:
                self.problems[file] = str(error)
        return {key: file for key, file in new.items() if key not in known}

    def _champion(self, kind: str, files: dict[str, Path]) -> _Champion | None:
        """Files that must wait for another champion leave `files`."""
        if not files:
            return None

        from volclass.registry.store import open_store

        with open_store(self.project.root) as store:
            if (version := store.champion(kind)) is None:
                self.problems.update(dict.fromkeys(files.values(), "There is no champion yet."))
                return None
            model = Classifier(store.folder(version))
        for key, file in list(files.items()):
            # A file is entered once, so a meaningless label would be its label for good.
            if model.card.synthetic and not is_synthetic(file):
                self.problems[files.pop(key)] = "It waits for a champion trained on real data."
        return (model, _origin(version.version, model.card.synthetic)) if files else None


def _samples(folder: Path, files: Sequence[Path]) -> dict[Path, dict[str, str]]:
    """What the folder's labels.csv says of each file. Failing that, its path names its sample."""
    names = [file.relative_to(folder) for file in files]
    index = index_folder(folder, [name.as_posix() for name in names], all_listed=False)
    return {
        file: {"sample": "-".join(name.with_suffix("").parts)} | {k: v for k, v in row.items() if v}
        for file, name, row in zip(
            files, names, index.filter([*SAMPLE_KEYS, "item"]).to_dict("records"), strict=True
        )
    }


def _origin(version: int | str, synthetic: bool) -> dict[str, str]:
    return {"model_version": str(version), "warning": SYNTHETIC_WARNING if synthetic else ""}
