"""The commands that act on a project folder."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from volclass.cli.options import command_group, number_pair

app = command_group("")


def _path(description: str, metavar: str = "PATH") -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(help=description, metavar=metavar)
    return option


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    ash: Annotated[Path | None, _path("Pictures of grains, in a folder per class.")] = None,
    ratings: Annotated[Path | None, _path("Experts' ratings.", "FILE")] = None,
    scale: Annotated[str | None, _path("The ratings' range.  [default: -1,1]", "LOW,HIGH")] = None,
    catalogue: Annotated[Path | None, _path("An earthquake catalogue.", "FILE")] = None,
    waveforms: Annotated[Path | None, _path("Recordings of the catalogue's events.")] = None,
    stations: Annotated[Path | None, _path("StationXML, or a table of stations.", "FILE")] = None,
    centre: Annotated[str | None, _path("The volcano's summit.", "LAT,LON")] = None,
    labelled_waveforms: Annotated[Path | None, _path("Event files, in a folder per class.")] = None,
    example: Annotated[Literal["ruapehu"] | None, typer.Option(help="A ready-made study.")] = None,
) -> None:
    """Make a project folder. With no input, it holds the synthetic demo."""
    from volclass.api.project import init

    project = init(
        folder,
        ash=ash,
        ratings=ratings,
        scale=number_pair(scale, "--scale") if scale else None,
        catalogue=catalogue,
        waveforms=waveforms,
        stations=stations,
        centre=number_pair(centre, "--centre") if centre else None,
        labelled_waveforms=labelled_waveforms,
        example=example,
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
    from volclass.api import project

    project.preset(name)
    print(f"params.yaml now has the {name} preset. Run `dvc repro`.")


@app.command()
def run() -> None:
    """Run the pipeline as a Prefect flow."""
    from volclass.api import project

    project.run()
    summary()


@app.command()
def summary() -> None:
    """Show the scores, and how to open the report, the MLflow UI and the servers."""
    from volclass.api import project

    print(f"\n{project.summary()}")


@app.command()
def rollback(kind: Literal["ash", "seismic"]) -> None:
    """Make the previous champion the champion again."""
    from volclass.api import models

    print(f"The {kind} champion is again {models.rollback(kind).title}.")


@app.command()
def weights(backbone: Annotated[str | None, typer.Argument()] = None) -> None:
    """Download pretrained weights now, to work offline later."""
    from volclass.learn.settings import VitSettings
    from volclass.learn.vision.weights import fetch_weights

    print(fetch_weights(backbone or VitSettings().backbone, Path.cwd()))
