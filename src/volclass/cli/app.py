"""The commands that people type. Each imports what it needs when it runs."""

import typer

from volclass import __version__
from volclass.cli import ash, labels, project, seismic, survey
from volclass.cli.options import command_group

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
