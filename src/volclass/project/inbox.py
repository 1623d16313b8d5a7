"""Classifying what has arrived since the last time, each item once."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from volclass.ash.componentry import SAMPLE_KEYS
from volclass.ash.settings import DEFAULT_COMPONENTRY, ScanSettings
from volclass.core.errors import InputError
from volclass.core.files import find_files
from volclass.core.labelled import find_labels_table, index_folder
from volclass.core.output import write_output
from volclass.core.synthetic import MARKER, is_synthetic
from volclass.datasets.catalogue_activity import peoples_labels, with_peoples_labels
from volclass.datasets.catalogued import CataloguedEvents
from volclass.models.card import SYNTHETIC_WARNING
from volclass.models.classifier import Classifier
from volclass.pipeline.folder import Project
from volclass.pipeline.records import ClassifiedCatalogue, Reports
from volclass.project.ledger import Ledger, open_ledger, page_name
from volclass.registry.published import champion_folder
from volclass.seismic.detection.matching import pair_times
from volclass.seismic.event_files import find_event_files
from volclass.seismic.inventory import epoch_seconds
from volclass.seismic.waveform_formats import unpacked_name

log = logging.getLogger(__name__)

SETTLE_S = 5
"""A file that changed more recently may still be arriving."""
_MOVED_S = 10
"""How far apart an origin and an onset of one event may be, or two onsets."""
_Champion = tuple[Classifier, dict[str, str]]
"""The model, and the columns that mark its rows."""


def classify_new_files(
    project: Project, scans: Path | str | None, events: Path | str | None, scanning: ScanSettings
) -> dict[str, int]:
    """Enter the new files of two folders in the ledger, and count them by kind."""
    counts = {"ash": 0, "seismic": 0}
    with open_ledger(project.results_dir) as ledger:
        run = _Run(project, ledger)
        # Earthquakes first, since a large scan takes minutes.
        with run.noting(Path(events or "inbox/events")):
            counts["seismic"] = run.enter_events(project.inbox("events", events))
        ledger.write_tables()
        with run.noting(Path(scans or "inbox/scans")):
            counts["ash"] = run.enter_scans(project.inbox("scans", scans), scanning)
    rows = [(_legible(str(file)), _legible(why)) for file, why in run.problems.items()]
    path = project.results_dir / "problems.csv"
    write_output(pd.DataFrame(rows, columns=["file", "problem"], dtype=str), path)
    if rows:
        log.warning(f"{len(rows)} inputs could not be used. {path} says why.")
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
            dataset, prefix = CataloguedEvents.of(project, name), f"catalogue/{name}/"
            events = dataset.catalogue.events.filter(["event", "time", "family"])
            entered, labels = ledger.names_under(prefix), classified.to_frame("event")
            if not (is_new := events["event"].isin(set(labels["event"]) - entered)).any():
                continue
            new = events[is_new]
            if entered - set(events["event"]):
                is_new &= ~events["event"].isin(_renamed(events, ledger, name))
            rows = events.assign(family=events.get("family", "")).merge(labels.astype(str), "left")
            rows = with_peoples_labels(rows, peoples_labels(dataset))[is_new.to_numpy()]
            rows = rows.drop(columns="family").assign(catalogue=name)
            origin = _origin(champion["version"], synthetic)
            keys = list(prefix + new["event"])
            if ledger.enter(keys, {"catalogue_events": rows.assign(**origin)}):
                count += len(rows)
    return count


def _renamed(events: pd.DataFrame, ledger: Ledger, name: str) -> pd.Series:
    """The ids that stand where an event's row has lost its own: one for each, the nearest.

    Late data move a detection's onset, and so its id. A catalogue is revised, or takes one in.
    """
    rows = ledger.table("catalogue_events", ["catalogue", "event", "time"])
    rows = rows[rows["catalogue"].eq(name)]
    gone = rows["time"][~rows["event"].isin(events["event"])]
    gone_s = np.sort(epoch_seconds(pd.to_datetime(gone, utc=True, format="ISO8601")))
    rowless = events[~events["event"].isin(rows["event"])]
    times_s = epoch_seconds(rowless["time"])
    found = pair_times(times_s, gone_s, times_s - _MOVED_S, times_s + _MOVED_S)
    return rowless["event"][found >= 0]


@dataclass(frozen=True)
class _Run:
    project: Project
    ledger: Ledger
    problems: dict[Path, str] = field(default_factory=dict)

    @contextmanager
    def noting(self, *inputs: Path) -> Iterator[None]:
        """Whatever one input causes, the others must not wait for ever."""
        try:
            yield
        except Exception as error:
            why = str(error) if isinstance(error, InputError | OSError) else repr(error)
            self.problems.update(dict.fromkeys(inputs, why))

    def enter_scans(self, folder: Path, scanning: ScanSettings) -> int:
        labels = find_labels_table(folder)
        everything = [
            file for file in find_files([folder]) if file != labels and file.name != MARKER
        ]
        files = self._new_files("ash", everything)
        if not (champion := self._champion("ash", files)):
            return 0
        count, samples = 0, {}
        with self.noting(labels or folder):
            samples = _samples(folder, everything)
        for key, file in files.items():
            with self.noting(file):
                sample = samples.get(file) or _own_sample(folder, file)
                count += self._enter_scan(key, file, sample, champion, scanning)
                self.ledger.write_tables()
        return count

    def enter_events(self, folder: Path) -> int:
        files = self._new_files("seismic", find_event_files([folder]))
        if not (champion := self._champion("seismic", files)):
            return 0
        with self.noting():
            return self._enter_events(files, champion)
        count = 0
        for key, file in files.items():  # One of them spoilt the batch.
            with self.noting(file):
                count += self._enter_events({key: file}, champion)
        return count

    def _enter_events(self, files: dict[str, Path], by: _Champion) -> int:
        (model, origin), paths = by, list(files.values())
        found = model.classify(paths)
        rows = [(k, _legible(unpacked_name(f).stem), _legible(str(f))) for k, f in files.items()]
        named = pd.DataFrame(rows, columns=["key", "event", "file"])
        self.problems.update({paths[at]: why for at, why in found.problems.items()})
        table = named.join(found.table, how="inner").assign(**origin)
        return len(table) * self.ledger.enter(list(table["key"]), {"events": table})

    def _enter_scan(
        self, key: str, file: Path, sample: dict[str, str], by: _Champion, scanning: ScanSettings
    ) -> bool:
        from volclass.models.ash_analysis import analyse
        from volclass.report.ash_page import write_sample_page

        model, origin = by
        analysis = analyse([file], model, [], DEFAULT_COMPONENTRY, scanning, sample, explain=True)
        sizes = analysis.pictures.filter(["diameter_px", "diameter_um", "phi"])
        tables = {
            "grains": analysis.table.assign(**origin).join(sizes),
            "left_out": pd.DataFrame(analysis.problems.items(), columns=["image", "problem"]),
        }
        if len(analysis.grains) > 1:
            write_sample_page(analysis, self.ledger.folder / (page := page_name(file.stem, key)))
            shares = analysis.componentry.table()
            tables["componentry"] = shares.assign(file=str(file), page=page, **origin)
        return self.ledger.enter([key], tables)

    def _new_files(self, kind: str, files: Sequence[Path]) -> dict[str, Path]:
        settled_s, found = time.time() - SETTLE_S, dict[str, Path]()
        for file in files:
            with self.noting(file):
                # Reading a pipe would never end.
                if file.stat().st_ctime < settled_s and file.is_file():
                    found.setdefault(self.ledger.file_key(kind, file), file)
        return {key: file for key, file in found.items() if key not in self.ledger}

    def _champion(self, kind: str, files: dict[str, Path]) -> _Champion | None:
        """Files that must wait for another champion leave `files`."""
        if not files:
            return None
        if (folder := champion_folder(self.project, kind)) is None:
            self.problems.update(dict.fromkeys(files.values(), "There is no champion yet."))
            return None
        model = _loaded(folder, folder.stat().st_ctime_ns)
        for key, file in list(files.items()):
            # A file is entered once, so a meaningless label would be its label for good.
            if model.card.synthetic and not is_synthetic(file):
                self.problems[files.pop(key)] = "It waits for a champion trained on real data."
        return (model, _origin(model.card.model_version, model.card.synthetic)) if files else None


@lru_cache(maxsize=2)
def _loaded(folder: Path, _made_at: int) -> Classifier:
    return Classifier(folder)


def _samples(folder: Path, files: Sequence[Path]) -> dict[Path, dict[str, str]]:
    """What the folder's labels.csv says of each file. Failing that, its path names its sample."""
    names = [_legible(file.relative_to(folder).as_posix()) for file in files]
    index = index_folder(folder, names, all_listed=False).filter([*SAMPLE_KEYS, "item"])
    return {
        file: _named_by_path(folder, file) | {key: cell for key, cell in row.items() if cell}
        for file, row in zip(files, index.to_dict("records"), strict=True)
    }


def _own_sample(folder: Path, file: Path) -> dict[str, str]:
    """While labels.csv has a fault, only the scans that it may concern wait for it to be mended."""
    try:
        return _samples(folder, [file])[file]
    except InputError:
        table = find_labels_table(folder)
        text = table.read_bytes().replace(b"\0", b"").decode(errors="replace") if table else ""
        if table and table.suffix.lower() == ".csv" and file.stem.casefold() not in text.casefold():
            return _named_by_path(folder, file)
        raise


def _named_by_path(folder: Path, file: Path) -> dict[str, str]:
    return {"sample": _legible("-".join(file.relative_to(folder).with_suffix("").parts))}


def _legible(text: str) -> str:
    """A file's name need not be valid Unicode, but a table's cells must."""
    return text.encode(errors="backslashreplace").decode()


def _origin(version: int | str, synthetic: bool) -> dict[str, str]:
    return {"model_version": str(version), "warning": SYNTHETIC_WARNING if synthetic else ""}
