"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Output = Annotated[Path, typer.Option("--output", "-o", help="A .csv or .parquet file to write.")]
Model = Annotated[
    str | None,
    typer.Option(metavar="URI", help="A model's folder or MLflow URI.  [default: the champion]"),
]


def command_group(description: str) -> typer.Typer:
    """Plain help text, since Rich would double the time that `--help` takes."""
    return typer.Typer(
        help=description,
        no_args_is_help=True,
        rich_markup_mode=None,
        add_completion=False,
        pretty_exceptions_enable=False,
    )


def number_pair(text: str, option: str) -> tuple[float, float]:
    """Read the value of an option such as `--centre -39.28,175.56`."""
    try:
        first, second = map(float, text.split(","))
    except ValueError:
        problem = f"{text!r} is not two numbers with a comma between."
        raise typer.BadParameter(problem, param_hint=option) from None
    return first, second


def centre_pair(text: str) -> tuple[float, float]:
    latitude, longitude = number_pair(text, "--centre")
    if not (-90 <= latitude <= 90 and -180 <= longitude <= 360):
        problem = f"{text} is not on the globe. The latitude comes first."
        raise typer.BadParameter(problem, param_hint="--centre")
    return latitude, longitude
