"""Options that several commands share."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from volclass.cli.console import show_messages

Output = Annotated[Path, typer.Option("--output", "-o", help="A .csv or .parquet file to write.")]
Model = Annotated[
    str | None,
    typer.Option(metavar="URI", help="A model's folder or MLflow URI.  [default: the champion]"),
]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=HEADING", help="A catalogue's heading that is not recognised: time=Zeit."
    ),
]
Labels = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="PATH", help="Times with classes, such as Swarm's tags or S-files. Repeatable."
    ),
]
Timezone = Annotated[
    str | None,
    typer.Option(
        metavar="ZONE",
        help="That of times that name none: America/Bogota, UTC-5.  [default: UTC]",
    ),
]


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse an option that is given twice, where only its last value would count."""
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            if times > 1 and not option.multiple and not getattr(option, "is_flag", False):
                ctx.fail(f"{option.opts[0]} is given {times} times, and takes one value.")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        show_messages()
        return super().invoke(ctx)


class _Group(typer.Typer):
    def command(self, *args: Any, **options: Any) -> Any:
        return super().command(*args, cls=_Command, **options)


def command_group(description: str) -> typer.Typer:
    """Plain help text, since Rich would double the time that `--help` takes."""
    return _Group(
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


def column_map(pairs: list[str] | None) -> dict[str, str]:
    if broken := [pair for pair in pairs or [] if "=" not in pair]:
        raise typer.BadParameter(f"{broken[0]!r} is not NAME=HEADING.", param_hint="--column")
    return {pair.partition("=")[0].strip(): pair.partition("=")[2].strip() for pair in pairs or []}
