"""`volclass survey`."""

from pathlib import Path
from typing import Annotated

import typer

from volclass import api
from volclass.cli.options import command_group

app = command_group("The questionnaire and its answers.")

DataSet = Annotated[str | None, typer.Argument(help="Its name in params.yaml, if it is not clear.")]
Quick = Annotated[bool, typer.Option("--quick", help="Quick mode: a gallery for one analyst.")]
StudyName = Annotated[str | None, typer.Option(metavar="NAME", help="Another name for the study.")]


@app.command()
def serve(
    data_set: DataSet = None,
    quick: Quick = False,
    analyst: Annotated[
        str, typer.Option(metavar="NAME", help="Who labels in quick mode, if several do.")
    ] = "analyst",
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="[default: 7700; 7701 for quick mode]")
    ] = None,
) -> None:
    """Serve the questionnaire. The first time, freeze the proposed batches."""

    def ready(url: str) -> None:
        typer.echo(f"{'Your private gallery' if quick else 'The questionnaire'} is at {url}")
        typer.echo("Stop it with Ctrl+C. `volclass survey export` works while it runs.")

    api.survey.serve(data_set, quick, analyst, host, port, ready=ready)


@app.command("round")
def add_round(
    data_set: DataSet = None,
    uncertain: Annotated[
        bool, typer.Option("--uncertain", help="Items that are doubtful and varied.")
    ] = False,
    items: Annotated[
        Path | None, typer.Option(help="A table with a column item, event, image or file.")
    ] = None,
    count: Annotated[int | None, typer.Option(min=1, help="Batches to add.")] = None,
    size: Annotated[int | None, typer.Option(min=1, help="Items in each.")] = None,
    quick: Quick = False,
) -> None:
    """Add batches, which are offered next; by default, a stratified audit."""
    fill = api.survey.add_round(data_set, uncertain, items, count, size, quick)
    typer.echo(fill.to_string(index=False))


@app.command()
def progress(data_set: DataSet = None) -> None:
    """Show the learning curve, what 100 more labels would gain, and which classes are short."""
    typer.echo(api.survey.progress(data_set))


@app.command()
def export(
    data_set: DataSet = None,
    study: StudyName = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A .csv or .parquet file for a copy.")
    ] = None,
) -> None:
    """Write the answers for `dvc repro`, and show how full each batch is."""
    typer.echo(api.survey.export(data_set, study, output).to_string(index=False))


@app.command("import")
def import_answers(
    file: Annotated[Path, typer.Argument(help="The export, with one row per response.")],
    column_map: Annotated[Path, typer.Option("--map", help="YAML that names its columns.")],
    data_set: DataSet = None,
    study: StudyName = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Drop the batch's answers that this export lacks.")
    ] = False,
) -> None:
    """Add an export from Qualtrics, Google Forms or LimeSurvey to a study."""
    counts = api.survey.import_answers(file, column_map, data_set, study, replace)
    typer.echo(counts.to_string(index=False))
