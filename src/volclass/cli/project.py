"""The commands that act on a project folder."""

import signal
from pathlib import Path
from typing import Annotated, Literal

import typer

from volclass import api
from volclass.cli.options import (
    Columns,
    Labels,
    Timezone,
    centre_pair,
    column_map,
    command_group,
    number_pair,
)

app = command_group("")

Kind = Annotated[str, typer.Argument(help="ash or seismic.")]


def _path(description: str, metavar: str = "PATH") -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(help=description, metavar=metavar)
    return option


@app.command()
def init(
    folder: Annotated[Path | None, typer.Argument(metavar="DIR")] = None,
    ash: Annotated[Path | None, _path("Pictures of grains, in a folder per class.")] = None,
    ratings: Annotated[Path | None, _path("Experts' ratings.", "FILE")] = None,
    scale: Annotated[str | None, _path("The ratings' range.  [default: -1,1]", "LOW,HIGH")] = None,
    catalogue: Annotated[Path | None, _path("An earthquake catalogue.", "FILE")] = None,
    waveforms: Annotated[
        str | None, _path("Continuous or triggered recordings, or an FDSN service's address.")
    ] = None,
    detect: Annotated[
        bool | None, typer.Option(help="Find events in them.  [default: if they are continuous]")
    ] = None,
    labels: Labels = None,
    stations: Annotated[Path | None, _path("StationXML, or a table of stations.", "FILE")] = None,
    centre: Annotated[str | None, _path("The volcano's summit.", "LAT,LON")] = None,
    column: Columns = None,
    timezone: Timezone = None,
    labelled_waveforms: Annotated[
        Path | None, _path("Event files in a folder per class, or a SEISAN or SeisBench database.")
    ] = None,
    example: Annotated[Literal["ruapehu"] | None, typer.Option(help="A ready-made study.")] = None,
    update: Annotated[
        bool, typer.Option("--update", help="Bring a project's pipeline up to this version.")
    ] = False,
) -> None:
    """Make a project folder. With no input, it holds the synthetic demo."""
    inputs = ash, ratings, scale, catalogue, waveforms, stations, centre, labelled_waveforms
    if update and any([*inputs, example, column, timezone, labels, detect is not None]):
        raise typer.BadParameter("--update takes no inputs. Add those in params.yaml.")
    if update:
        print("\n".join(api.project.update(folder)) or "The project is up to date.")
        return
    if folder is None:
        raise typer.BadParameter("name the folder to make.", param_hint="DIR")
    project = api.project.init(
        folder,
        ash=ash,
        ratings=ratings,
        scale=number_pair(scale, "--scale") if scale else None,
        catalogue=catalogue,
        waveforms=waveforms,
        stations=stations,
        centre=centre_pair(centre) if centre else None,
        labelled_waveforms=labelled_waveforms,
        example=example,
        columns=column_map(column),
        timezone=timezone,
        labels=labels,
        detect=detect,
    )
    params = project.params
    print(f"Made {folder}, with {', '.join([*params.data_sets, *params.ratings])}.")
    for name, study in params.ratings.items():
        if params.data_sets and study.rates not in params.data_sets:
            print(f"The ids in {name} are not those of a data set, so it will train nothing.")
    print("Its settings are in params.yaml. Go there and run `dvc repro`.")


@app.command()
def preset(name: Literal["quick", "default", "paper"]) -> None:
    """Set how much the next run trains."""
    api.project.preset(name)
    print(f"params.yaml now has the {name} preset. Run `dvc repro`.")


@app.command()
def run() -> None:
    """Run the pipeline as a Prefect flow."""
    api.project.run()
    summary()


@app.command()
def watch(
    every: Annotated[float, typer.Option(min=0.1, help="Minutes between runs.")] = 10,
    scans: Annotated[Path | None, _path("Where scans arrive.  [default: inbox/scans]")] = None,
    events: Annotated[Path | None, _path("Where events arrive.  [default: inbox/events]")] = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port of Prefect's UI.")] = 4200,
    um_per_px: Annotated[
        float | None, typer.Option(help="The scans' scale, in µm a pixel.")
    ] = None,
) -> None:
    """On a schedule, classify what is new and retrain on new labels."""
    # A service manager's signal must stop the server and the deployment too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    api.project.watch(60 * every, scans, events, port, um_per_px=um_per_px)


@app.command()
def share() -> None:
    """Copy the inputs and surveys into the project, so that `dvc push` carries them."""
    if folders := api.project.share():
        print(f"DVC now tracks {', '.join(map(str, folders))}. Add new inputs there.")
    print(
        "Next: `dvc repro`; commit what `git status` shows of the project; `dvc push`; `git push`."
    )


@app.command()
def export(kind: Kind, folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Copy the champion to a folder, which `--model` takes on any machine."""
    print(f"Wrote {api.models.export(kind, folder).title} to {folder}.")


@app.command()
def summary() -> None:
    """Show the scores, and how to open the report, the MLflow UI and the servers."""
    print(f"\n{api.project.summary()}")


@app.command()
def promote(
    kind: Kind,
    version: Annotated[int, typer.Argument(help="Its number in MLflow's registry.")],
) -> None:
    """Make a registered version the champion, such as one that a run has held."""
    print(f"The {kind} champion is now {api.models.promote(kind, version).title}.")


@app.command()
def rollback(kind: Kind) -> None:
    """Make the previous champion the champion again."""
    print(f"The {kind} champion is again {api.models.rollback(kind).title}.")


@app.command()
def weights(backbone: Annotated[str | None, typer.Argument()] = None) -> None:
    """Download pretrained weights now, to work offline later."""
    from volclass.learn.settings import VitSettings
    from volclass.learn.vision.weights import fetch_weights

    print(fetch_weights(backbone or VitSettings().backbone, Path.cwd()))
