"""Before any other stage: check the parameters, protect the inputs, and fingerprint the code."""

import time
from pathlib import Path

from volclass.core.errors import InputError
from volclass.core.files import content_hash, file_hash, is_labels_table, walk_files, write_text
from volclass.core.progress import say
from volclass.core.synthetic import MARKER, foreign_files
from volclass.pipeline.downloads import waveform_download_state
from volclass.pipeline.fingerprint import PACKAGE, fingerprint
from volclass.pipeline.project import Project

# DVC empties what is in these before it runs a stage.
_MADE = (
    "data/sets",
    "data/studies",
    "data/labels",
    "data/classified",
    "models",
    "reports",
    ".volclass",
)


def run(project: Project) -> None:
    _protect_inputs(project)
    # Later stages depend on these folders, which no stage makes while its part is off.
    for folder in (*_MADE, *(f"data/labels/{name}" for name in project.params.data_sets)):
        (project.root / folder).mkdir(parents=True, exist_ok=True)
        (project.root / folder / ".keep").touch()
    code = project.state_dir / "code"
    outside = {"download_waveforms": waveform_download_state(project)}
    for stage in (PACKAGE / "pipeline/stages").glob("[a-z]*.py"):
        mark = fingerprint(f"volclass.pipeline.stages.{stage.stem}") + outside.get(stage.stem, "")
        write_text(mark, code / stage.stem)
    params = project.params
    is_live = any(query.end is None for query in params.downloads.events.values())
    write_text(str(time.time()) if is_live else "", code / "download_clock")
    for model, settings, sets in [
        ("vit", params.vit, params.ash),
        ("spectrogram", params.spectrogram.network, params.spectrogram.sets),
    ]:
        weights = dict.fromkeys(trial.backbone for trial in settings.candidates() if sets)
        write_text(
            "\n".join(_weights_id(project, name) for name in weights), code / f"{model}_weights"
        )


def _weights_id(project: Project, backbone: str) -> str:
    """Fetched here, so that a network that was skipped for want of them trains once they come."""
    from volclass.learn.vision.weights import MissingWeights, fetch_weights, tensors_file

    try:
        return file_hash(tensors_file(fetch_weights(backbone, project.root)))
    except MissingWeights as missing:
        say(str(missing))
        return content_hash(b"")


def _protect_inputs(project: Project) -> None:
    params, root = project.params, project.root.resolve()
    made = [root / folder for folder in _MADE] + ([root / "data/demo"] if params.demo else [])
    for name, entry in [*params.data_sets.items(), *params.ratings.items()]:
        for path in entry.inputs:
            place = project.input_path(path).resolve()
            if any(folder.is_relative_to(place) for folder in made):
                raise InputError(f"{path}, an input of {name}, holds the project. Keep them apart.")
            ours = _is_generated(place.relative_to(root)) if place.is_relative_to(root) else False
            if not ours and any(place.is_relative_to(folder) for folder in made):
                raise InputError(
                    f"{path}, an input of {name}, lies in a folder that the pipeline rewrites. "
                    "Move it elsewhere, such as to data/inputs."
                )
            if not ours and not place.exists():
                raise InputError(f"{path}, an input of {name} in params.yaml, does not exist.")
            if not ours and place.is_dir() and not _holds_items(place):
                raise InputError(
                    f"{path}, an input of {name}, is empty. If it is on a shared drive, mount that."
                )
    for marker in project.demo_dir.glob(f"*/{MARKER}") if params.demo else ():
        for file in foreign_files(marker.parent):
            raise InputError(
                f"{file} was added or edited by hand, and the demo would overwrite it. Move your "
                "files out of data/demo and delete that folder; `volclass init` takes real inputs."
            )


def _holds_items(folder: Path) -> bool:
    return any(not is_labels_table(file) for file in walk_files(folder))


def _is_generated(path: Path) -> bool:
    demo = ("data/demo/inputs/volcano/*", "data/demo/inputs/ash", "data/demo/study/ratings.csv")
    return any(map(path.match, [*demo, "data/sets/*/fdsn/*"]))
