"""Making a project and running it. `project` is a folder in one, by default the current folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from volclass.ash.settings import ScanSettings
from volclass.core.errors import InputError
from volclass.pipeline.folder import Project
from volclass.pipeline.records import Reports
from volclass.project.creating import new_project
from volclass.project.flows import run_pipeline, serve_watch
from volclass.project.presets import Preset, apply_preset

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from obspy import Catalog, Inventory
    from pandas import DataFrame


def init(
    folder: Path | str,
    *,
    ash: Path | str | None = None,
    ratings: "Path | str | DataFrame | None" = None,
    scale: tuple[float, float] | None = None,
    catalogue: "Path | str | DataFrame | Catalog | None" = None,
    waveforms: Path | str | None = None,
    stations: "Path | str | DataFrame | Inventory | None" = None,
    centre: tuple[float, float] | None = None,
    labelled_waveforms: Path | str | None = None,
    example: str | None = None,
    columns: Mapping[str, str] | None = None,
    timezone: str | None = None,
    labels: "Path | str | DataFrame | Catalog | list | None" = None,
    detect: bool | None = None,
) -> Project:
    """Make a project in which `dvc repro` runs the parts that have inputs; with none, the demo.

    Files stay where they are, and `params.yaml` records their absolute paths. A DataFrame, Catalog
    or Inventory is saved under the project's `data/inputs`.

    Parameters
    ----------
    ash, labelled_waveforms
        Pictures of grains, or event files, in a folder per class.
    ratings, scale
        Experts' ratings, and their range if it is not -1 to 1.
    waveforms
        Continuous or triggered recordings, or the address of an FDSN service to follow.
    catalogue, centre
        An earthquake catalogue, and the summit's latitude and longitude.
    stations
        Their places and responses, if you have them.
    detect
        Whether to detect events in the waveforms. By default, if they are continuous.
    labels
        Times with classes, such as Swarm's tags or S-files, to label the events with.
    example
        "ruapehu", for a study that downloads its inputs.
    columns, timezone
        How to read the catalogue, as in `volclass.api.seismic.catalogue`.

    Examples
    --------
    >>> list(init("first").params.data_sets)
    ['demo-volcano', 'demo-ash']
    """
    with new_project(Path(folder)) as inputs:
        if catalogue is not None or waveforms:
            reading = {"columns": dict(columns or {}), "timezone": timezone}
            lists = labels if isinstance(labels, list | tuple) else [labels] * (labels is not None)
            inputs.add_earthquakes(catalogue, waveforms, stations, centre, reading, lists, detect)
        elif any(part is not None for part in (stations, centre, detect, labels)):
            raise InputError(
                "--stations, --centre, --labels and --detect go with --catalogue or --waveforms."
            )
        elif columns or timezone:
            raise InputError("--column and --timezone go with --catalogue.")
        if labelled_waveforms:
            inputs.add_labelled_waveforms(labelled_waveforms)
        if ash:
            inputs.add_ash(ash)
        if ratings is not None:
            inputs.add_ratings(ratings, scale or (-1, 1))
        elif scale:
            raise InputError("--scale goes with --ratings.")
        if example:
            inputs.add_example(example)
    return Project.find(folder)


def preset(name: Preset, project: Path | str | None = None) -> None:
    """Write the "quick", "default" or "paper" training parameters into `params.yaml`.

    Examples
    --------
    >>> preset("quick", "demo")
    """
    apply_preset(name, Project.find(project))


def run(project: Path | str | None = None) -> None:
    """Run the stale stages as a Prefect flow, `flows/pipeline.py`, which starts a local server.

    Examples
    --------
    >>> run("demo")  # doctest: +SKIP
    """
    run_pipeline(Project.find(project))


def watch(
    every_s: float = 600,
    scans: Path | str | None = None,
    events: Path | str | None = None,
    port: int = 4200,
    project: Path | str | None = None,
    um_per_px: float | None = None,
) -> None:
    """Classify new files and retrain on new labels, every `every_s` seconds until interrupted.

    Meanwhile the briefing of each archive in which events are detected follows its growth.

    Parameters
    ----------
    scans, events
        Where files arrive; by default the project's `inbox/scans` and `inbox/events`.
    port
        Of the Prefect server that is started on loopback, unless `PREFECT_API_URL` is set.
    um_per_px
        The scale of the scans; by default each file's own, if it has one.

    Examples
    --------
    >>> watch(60, events="/data/triggers", project="demo")  # doctest: +SKIP
    """
    found = Project.find(project)
    folders = {"scans": found.inbox("scans", scans), "events": found.inbox("events", events)}
    scale = ScanSettings(um_per_px=um_per_px).um_per_px
    serve_watch(found, every_s, port, {**folders, "um_per_px": scale})


def update(project: Path | str | None = None) -> list[str]:
    """Bring the pipeline's files up to the installed version, and say what changed.

    Examples
    --------
    >>> update("demo")
    []
    """
    from volclass.project.updating import update_project

    if project and not Path(project).is_dir():
        raise InputError(f"{project} is not a folder.")
    return update_project(Project.find(project).root)


def share(project: Path | str | None = None) -> list[Path]:
    """Copy the inputs and surveys into the project, and give the folders that DVC now tracks.

    Examples
    --------
    >>> share("demo")  # The demo generates its inputs.
    []
    """
    from volclass.project.sharing import share_project

    return share_project(Project.find(project))


def summary(project: Path | str | None = None) -> str:
    """The last run's scores, and how to open its report, the MLflow UI and the servers.

    Examples
    --------
    >>> summary("demo").splitlines()[0]
    'Macro-F1 on held-out items, with 95% confidence intervals:'
    """
    from volclass.report.summary import summary

    return summary(_with_results(project))


def figures(project: Path | str | None = None) -> "dict[str, Figure]":
    """The last run's report figures, drawn again as matplotlib figures.

    Returns
    -------
    dict of Figure
        By data set or study, then any model, then subject: "demo-volcano/xgboost/confusion".

    Examples
    --------
    >>> figures("demo")["demo-volcano/map"].savefig("map.pdf")
    """
    from volclass.report.project_report import report_figures

    return report_figures(_with_results(project))


def _with_results(project: Path | str | None) -> Project:
    if not Reports.of(found := Project.find(project)).has("page"):
        raise InputError("This project has no results yet. Run `dvc repro`.")
    return found
