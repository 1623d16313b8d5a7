"""The options of the commands that read a catalogue."""

from typing import Annotated

import typer

Columns = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=HEADING", help="A catalogue's heading that is not recognised: time=Zeit."
    ),
]
Timezone = Annotated[
    str | None,
    typer.Option(
        metavar="ZONE",
        help="That of times that name none: America/Bogota, UTC-5.  [default: UTC]",
    ),
]


def column_map(pairs: list[str] | None) -> dict[str, str]:
    if broken := [pair for pair in pairs or [] if "=" not in pair]:
        raise typer.BadParameter(f"{broken[0]!r} is not NAME=HEADING.", param_hint="--column")
    return {pair.partition("=")[0].strip(): pair.partition("=")[2].strip() for pair in pairs or []}
