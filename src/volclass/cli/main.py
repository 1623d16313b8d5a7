"""The `volclass` command. Each subcommand imports what it needs when it runs."""

import atexit
import gc
import sqlite3
import sys
from typing import Annotated

import typer

from volclass import __version__
from volclass.cli import ash, labels, project, seismic, survey
from volclass.cli.options import command_group
from volclass.core.errors import InputError

app = command_group("Classify volcanic earthquakes and ash, and say how sure that is.")
app.add_typer(project.app)
app.add_typer(seismic.app, name="seismic")
app.add_typer(labels.app, name="labels")
app.add_typer(survey.app, name="survey")
app.add_typer(ash.app, name="ash")


@app.callback(invoke_without_command=True)
def _options(version: bool = typer.Option(False, "--version", help="Show the version.")) -> None:
    if version:
        print(f"volclass {__version__}")
        raise typer.Exit


@app.command(hidden=True)
def stage(stage: str, names: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    """Run one stage of dvc.yaml, whether it is stale or not."""
    from volclass.cli.worker import run_in_worker

    run_in_worker(_run_stage, stage, *names or [])


def _run_stage(stage: str, *names: str) -> None:
    from volclass.pipeline.folder import Project
    from volclass.pipeline.stages import run_stage

    run_stage(Project.find(), stage, *names)


def main() -> None:
    # Otherwise the collector walks the imported libraries over and over, and again at exit.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="volclass")
    except (InputError, OSError, sqlite3.OperationalError) as error:
        sys.exit(f"Error: {error}")
