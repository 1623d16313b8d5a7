"""Making a project and running it."""

import logging
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from volclass.core.errors import InputError
from volclass.pipeline.editing import set_params
from volclass.pipeline.folder import Project
from volclass.pipeline.records import Reports
from volclass.project.creating import NewInputs, check_vacant, commit_template, copy_template
from volclass.project.flows import prefect_server, run_flow
from volclass.project.presets import Preset, preset_changes

log = logging.getLogger(__name__)


def init(
    folder: Path,
    *,
    ash: Path | None = None,
    ratings: Path | None = None,
    scale: tuple[float, float] | None = None,
    catalogue: Path | None = None,
    waveforms: Path | None = None,
    stations: Path | None = None,
    centre: tuple[float, float] | None = None,
    labelled_waveforms: Path | None = None,
    example: str | None = None,
    columns: Mapping[str, str] | None = None,
    timezone: str | None = None,
) -> Project:
    """Make a project in which `dvc repro` runs the parts that have inputs; with none, the demo.

    The inputs stay where they are; `params.yaml` records their absolute paths. `columns` and
    `timezone` say how to read the catalogue, as in `volclass.api.seismic.catalogue`.
    """
    check_vacant(folder := Path(folder))
    inputs, changes = NewInputs(), dict[tuple[str, ...], Any]()
    if catalogue and waveforms and stations and centre:
        inputs.add_catalogue(catalogue, waveforms, stations, centre, columns or {}, timezone)
    elif catalogue or waveforms or stations or centre:
        raise InputError("--catalogue, --waveforms, --stations and --centre go together.")
    elif columns or timezone:
        raise InputError("--column and --timezone go with --catalogue.")
    if labelled_waveforms:
        inputs.add_labelled_waveforms(labelled_waveforms)
    if ash:
        inputs.add_ash(ash)
    if ratings:
        inputs.add_ratings(ratings, scale or (-1, 1))
    elif scale:
        raise InputError("--scale goes with --ratings.")
    if example:
        inputs.add_example(example)
    if any(inputs.sections.values()):
        changes = {(key,): section for key, section in inputs.sections.items()}
        changes["spectrogram", "sets"] = list(inputs.sections["labelled_waveforms"])
    for path in filter(None, [ash, waveforms, labelled_waveforms]):
        if folder.resolve().is_relative_to(Path(path).resolve()):
            raise InputError(f"{folder} lies inside the input {path}. Choose a folder beside it.")
    # Drafted elsewhere, so that a refused value leaves no half-made project.
    with tempfile.TemporaryDirectory() as draft:
        copy_template(Path(draft))
        if changes:
            set_params(Path(draft), changes)
            preset("default", Path(draft))
        copy_template(folder)
        shutil.copyfile(Path(draft, "params.yaml"), folder / "params.yaml")
    commit_template(folder)
    return Project(folder.resolve())


def preset(name: Preset, project: Path | None = None) -> None:
    """Write one of the named sets of training parameters into `params.yaml`."""
    found = Project.find(project)
    set_params(found.root, preset_changes(name, found.params))


def run(project: Path | None = None) -> None:
    """Run the project's Prefect flow, `flows/pipeline.py`."""
    found = Project.find(project)
    _ = found.params
    if not run_flow(found, "pipeline"):
        raise InputError("The run stopped. The log above names the stage and the cause.")


def watch(
    every_s: float = 600,
    scans: Path | None = None,
    events: Path | None = None,
    port: int = 4200,
    project: Path | None = None,
) -> None:
    """Serve the scheduled deployment in `flows/watch.py` until interrupted.

    Without `PREFECT_API_URL` it also starts a Prefect server, on `port` of loopback.
    """
    found = Project.find(project)
    _ = found.params
    folders = found.inbox("scans", scans), found.inbox("events", events)
    with prefect_server(found, port) as url:
        log.info(
            f"Watching {folders[0]} and {folders[1]}. Prefect's UI: {url.removesuffix('/api')}"
        )
        if not run_flow(found, "watch", str(every_s), *map(str, folders), api_url=url):
            raise InputError("The deployment stopped. The log above names the cause.")


def update(project: Path | None = None) -> list[str]:
    """Bring the pipeline's files up to the installed version, and say what changed."""
    from volclass.project.updating import keep_event_ids, update_project

    if project and not Path(project).is_dir():
        raise InputError(f"{project} is not a folder.")
    root = Project.find(project).root
    return [*update_project(root), *keep_event_ids(Project(root))]


def share(project: Path | None = None) -> list[Path]:
    """Copy the inputs and surveys into the project, and give the folders that DVC now tracks."""
    from volclass.project.sharing import share_project

    return share_project(Project.find(project))


def summary(project: Path | None = None) -> str:
    """The last run's scores, and how to open its report, the MLflow UI and the servers."""
    from volclass.report.summary import summary

    if not Reports.of(found := Project.find(project)).has("page"):
        raise InputError("This project has no results yet. Run `dvc repro`.")
    return summary(found)
