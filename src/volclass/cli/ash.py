"""`volclass ash`."""

from pathlib import Path
from typing import Annotated

import typer

from volclass.cli.options import Output, command_group

app = command_group("Images of ash particles.")

Pictures = Annotated[
    list[Path], typer.Argument(metavar="PATH...", help="Pictures, or folders or zips of them.")
]


@app.command()
def features(paths: Pictures, output: Output) -> None:
    """Measure 33 features of shape, texture and colour on each grain."""
    from volclass.api import ash_features
    from volclass.core.output import check_output, write_table

    check_output(output, paths)
    table = ash_features.features(paths)
    write_table(table, output)
    typer.echo(f"Wrote the features of {len(table)} grains to {output}.")
