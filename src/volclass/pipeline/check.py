"""Before any other stage: protect the inputs, and note what each stage depends on.

DVC sees the files and the keys of params.yaml that dvc.yaml names. It sees the rest through one
note for each stage: its code, its settings with their defaults, and the state of things outside.
"""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from volclass.core.errors import InputError
from volclass.core.files import (
    content_hash,
    files_state,
    is_labels_table,
    read_json,
    text_hash,
    walk_files,
    write_json,
    write_text,
)
from volclass.core.fingerprint import PACKAGE, fingerprint
from volclass.core.synthetic import MARKER, foreign_files, is_synthetic
from volclass.datasets import listing
from volclass.models import FAMILIES, planned_model
from volclass.models.card import Card
from volclass.pipeline.folder import Project
from volclass.pipeline.input_params import NOT_GIVEN, CatalogueSet, record_path
from volclass.pipeline.params import DATA_SET_SECTIONS
from volclass.pipeline.records import OUTPUT_FOLDERS, Reports, SoftLabels
from volclass.pipeline.stages import STAGES
from volclass.pipeline.validation import VALIDATION_FOLDER

# DVC empties what is in these before it runs a stage.
_MADE = (*OUTPUT_FOLDERS, VALIDATION_FOLDER, ".volclass")
_FOR_ALL = (
    *("demo", "demo_ratings", "ratings", "agreement", "soft_labels"),
    *("batches", "comparison"),
)
_FROZEN = "volclass.pipeline.params:Params.frozen_vit"
_CUTTING = {"subset", "nearest", "channels", "window"}
_PREPROCESSING = {"channels", "window", "bit_depth", "type", "options"}
_SETTINGS_READ = dict.fromkeys(["features", "split", "figures"], _PREPROCESSING)
"""The stages of every data set, and which of its settings each one reads."""
_FURTHER_STAGES = {
    "ash": {"ash_index": {"added"}},
    "catalogues": {
        "download_events": {"subset"},
        "download_stations": {"subset", "nearest"},
        "download_waveforms": _CUTTING,
        "catalogue": {"subset", "columns", "classes", "timezone", "detect", "labels", "nearest"},
        "windows": _CUTTING,
        "classify": _CUTTING,
    },
}


def check_project(project: Project) -> None:
    _protect_inputs(project)
    # Later stages depend on these folders, which no stage makes while its part is off.
    params = project.params
    untrained = set(params.event_sets) - set(params.spectrogram.sets)
    folders: list[str | Path] = [*_MADE, *map(SoftLabels.place.format, params.data_sets)]
    folders += [NOT_GIVEN] if params.catalogues else []
    folders += [project.model_dir(name, "spectrogram") for name in untrained]
    for folder in folders:
        (project.root / folder).mkdir(parents=True, exist_ok=True)
        (project.root / folder / ".keep").touch()
    notes = list(_notes(project))
    code = _fingerprints(project, {roots for _, roots, _ in notes})
    for file, roots, rest in notes:
        write_text(f"{code[roots]}{rest}\n", project.state_dir / "code" / file)


def _notes(project: Project) -> Iterator[tuple[str, str, str]]:
    """Each note's file, the roots of its code, and all else that it holds."""
    params = project.params
    yield from ((stage, STAGES[stage], "") for stage in _FOR_ALL)
    # It logs what each model needs, which only the model's own family knows.
    yield "publish", " ".join([STAGES["publish"], *FAMILIES.values()]), ""
    classes = {name: listing(project, name)[1] for name in params.data_sets}
    every_class = " ".join(sorted(set(classes.values())))
    trials = _study_state(project, params.label_trial.studies)
    yield "label_trial", f"{STAGES['label_trial']} {every_class}", trials
    shown = params.model_dump_json(include=set(DATA_SET_SECTIONS))
    yield (
        "report",
        f"{STAGES['report']} {every_class}",
        shown + _study_state(project, params.ratings),
    )
    for name, entry in params.data_sets.items():
        outside = _outside_state(project, name)
        for stage, keys in (_SETTINGS_READ | _FURTHER_STAGES.get(params.type_of(name), {})).items():
            roots = STAGES[stage] + f" {classes[name]}" * (not stage.startswith("download"))
            if stage == "classify":
                roots = " ".join([roots, *_champion_families(project, name)])
            rest = entry.model_dump_json(include=keys) + outside.get(stage, "")
            yield f"sets/{name}/{stage}", roots, rest
        # The stage of `vit` also trains `frozen`, on the same settings.
        for model in (model for model in params.trained_on(name) if model != "frozen"):
            planned, family = planned_model(project, model), FAMILIES[params.plan_of(model)[0]]
            members = params.averaged_on(name) if model == "average" else []
            code = [STAGES["train"], classes[name], family, *[_FROZEN] * (model == "vit")]
            code += [FAMILIES[params.plan_of(member)[0]] for member in members]
            rest = entry.model_dump_json(include=_PREPROCESSING)
            rest += planned.settings.model_dump_json() + planned.fetch(project.root)
            yield f"models/{name}/{model}", " ".join(code), rest


def _champion_families(project: Project, name: str) -> list[str]:
    """The classes of the model that is the champion for a data set, and of any that may be next."""
    params, kind = project.params, listing(project, name)[0]
    sets = (other for other in params.data_sets if listing(project, other)[0] == kind)
    names = {params.plan_of(model)[0] for other in sets for model in params.trained_on(other)}
    if champion := Reports.of(project).published("champions").get(kind):
        # A card that cannot be read is for `publish` to report.
        with suppress(ValueError):
            names.add(Card.model_validate(champion["card"]).family)
    return [place for family, place in FAMILIES.items() if family in names]


def _outside_state(project: Project, name: str) -> dict[str, str]:
    """By stage, what it reads that is neither a dependency nor one of the data set's settings."""
    params = project.params
    query = params.downloads.events.get(name)
    clock = str(time.time()) if query and query.end is None else ""
    marks = _marks(project, params.data_sets[name].inputs)
    studies = [key for key, study in params.ratings.items() if study.rates == name]
    labelling = params.soft_labels.model_dump_json() if studies else ""
    state = {
        "download_events": clock,
        "split": marks + labelling + _study_state(project, studies),
        "figures": " ".join(params.trained_on(name)),
        "classify": marks,
    }
    if name in params.catalogues:
        state["catalogue"] = _catalogue_state(project, params.catalogues[name])
    if files := params.labelled_waveforms.get(name):
        beside = map(project.input_path, files.inputs[1:])
        state["features"] = f"{files.classes}{files_state(beside)}"
    if name in params.downloads.waveforms:
        from volclass.datasets.downloads import waveform_download_state

        state["download_waveforms"] = clock + waveform_download_state(project, name)
    return state


def _catalogue_state(project: Project, entry: CatalogueSet) -> str:
    """The stage cannot depend on the waveforms, since a download of them depends on it."""
    state = files_state(map(project.input_path, entry.labels))
    if entry.detect and entry.detect.service:
        return f"{state}{time.time()}"
    if (entry.detect or entry.stations == NOT_GIVEN) and not _is_generated(entry.waveforms):
        state += f"{entry.channels}{files_state([project.input_path(entry.waveforms)])}"
    return state


def _study_state(project: Project, studies: Iterable[str]) -> str:
    state = ""
    for name in studies:
        record = record_path(project.input_path(path := project.params.ratings[name].path))
        state += f" {name} {_marks(project, [path])}{text_hash(record) if record.is_file() else ''}"
    return state


def _marks(project: Project, inputs: Iterable[Path]) -> str:
    """Whether they are marked as synthetic. The demo's will be, once a later stage makes them."""
    return str(is_synthetic(*(project.input_path(p) for p in inputs if not _is_generated(p))))


def _fingerprints(project: Project, wanted: set[str]) -> dict[str, str]:
    """Parsing the package takes a second, so the result is kept until a source file changes."""
    sources = [file for pattern in ("*.py", "templates/*") for file in PACKAGE.rglob(pattern)]
    stamps = sorted((str(f), (stat := f.stat()).st_size, stat.st_mtime_ns) for f in sources)
    key, path = content_hash(repr(stamps).encode()), project.cache_dir / "fingerprints.json"
    known = read_json(path).get(key, {}) if path.exists() else {}
    if missing := wanted - set(known):
        known |= {roots: fingerprint(*roots.split()) for roots in missing}
        write_json({key: known}, path)
    return dict(known)


def _protect_inputs(project: Project) -> None:
    params, root = project.params, project.root.resolve()
    made = [root / folder for folder in _MADE] + ([root / "data/demo"] if params.demo else [])
    fetched = [
        one.waveforms for one in params.catalogues.values() if one.detect and one.detect.service
    ]
    for name, entry in [*params.data_sets.items(), *params.ratings.items()]:
        for path in entry.inputs:
            place = project.input_path(path).resolve()
            if any(folder.is_relative_to(place) for folder in made):
                raise InputError(f"{path}, an input of {name}, holds the project. Keep them apart.")
            if place.is_relative_to(root) and _is_generated(place.relative_to(root)):
                continue
            if any(place.is_relative_to(folder) for folder in made):
                raise InputError(
                    f"{path}, an input of {name}, lies in a folder that the pipeline rewrites. "
                    "Move it elsewhere, such as to data/inputs."
                )
            if path in fetched:
                continue
            if not place.exists():
                raise InputError(f"{path}, an input of {name} in params.yaml, does not exist.")
            if place.is_dir() and all(map(is_labels_table, walk_files(place))):
                raise InputError(
                    f"{path}, an input of {name}, is empty. If it is on a shared drive, mount that."
                )
    for marker in project.demo_dir.glob(f"*/{MARKER}") if params.demo else ():
        for file in foreign_files(marker.parent):
            raise InputError(
                f"{file} was added or edited by hand, and the demo would overwrite it. Move your "
                "files out of data/demo and delete that folder; `volclass init` takes real inputs."
            )


def _is_generated(path: Path) -> bool:
    demo = ("data/demo/inputs/volcano/*", "data/demo/inputs/ash", "data/demo/study/ratings.csv")
    return any(map(path.match, [*demo, "data/sets/*/fdsn/*"]))
