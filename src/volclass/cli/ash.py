"""`volclass ash`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from volclass.cli.options import Model, Output, command_group

if TYPE_CHECKING:
    from volclass.ash.settings import ComponentrySettings

app = command_group("Images of ash particles.")


def _positive(value: float | None) -> float | None:
    if value is not None and not 0 < value < float("inf"):
        raise typer.BadParameter("it must be above 0.")
    return value


def _wanted(watch: str, margin: float, limit: float | None = None) -> "ComponentrySettings":
    from volclass.ash.settings import ComponentrySettings

    smallest = limit / 100 if limit else None
    return ComponentrySettings(watch=watch, margin=margin / 100, detection_limit=smallest)


Pictures = Annotated[
    list[Path], typer.Argument(metavar="PATH...", help="Pictures, or folders or zips of them.")
]
Folder = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="A folder to fill.")]
Scale = Annotated[
    float | None,
    typer.Option(
        callback=_positive, help="The scale, for sizes in µm and φ.  [default: the file's own]"
    ),
]
Smallest = Annotated[
    float | None,
    typer.Option(callback=_positive, help="Less is dust.  [default: 15% of the usual diameter]"),
]
Depth = Annotated[
    int | None,
    typer.Option(
        min=8, max=16, help="The camera's, in 16-bit files.  [default: tagged or inferred]"
    ),
]
Watch = Annotated[str, typer.Option(metavar="CLASS", help="The class whose share matters most.")]
Margin = Annotated[
    float, typer.Option(min=0.5, max=49, help="The wanted ± on that share, in percentage points.")
]
Limit = Annotated[
    float | None,
    typer.Option(min=0.01, max=50, help="The smallest share of it, in percent, not to be missed."),
]
Page = Annotated[Path | None, typer.Option(help="An HTML page to write.")]


@app.command()
def count(
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="DIR", help="The count's folder, new or to resume."),
    ],
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[PATH]...", help="Scans or pictures, or folders or zips of them."),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="URI", help="A model to start from.  [default: the champion, if any]"),
    ] = None,
    sample: Annotated[
        str | None, typer.Option(metavar="NAME", help="Their sample.  [default: one for each scan]")
    ] = None,
    date: Annotated[
        str | None, typer.Option(metavar="YYYY-MM-DD", help="When it fell, for the trend.")
    ] = None,
    classes: Annotated[
        str,
        typer.Option(
            metavar="A,B,...",
            show_default=False,
            help="[default: the model's, or juvenile,lithic,altered,free_crystal]",
        ),
    ] = "",
    watch: Watch = "juvenile",
    margin: Margin = 5,
    detection_limit: Limit = None,
    um_per_px: Scale = None,
    smallest_px: Smallest = None,
    bit_depth: Depth = None,
    port: Annotated[int, typer.Option(min=0, max=65535)] = 7702,
    browser: Annotated[bool, typer.Option(help="Open the page in the browser.")] = True,
) -> None:
    """Count grains in the browser, with live shares. It needs no project and no model."""
    import threading
    import webbrowser

    from volclass.api import ash
    from volclass.ash.verdicts import as_text

    def ready(url: str) -> None:
        typer.echo(f"Your count is at {url}")
        typer.echo("Every label is saved at once. Stop with Ctrl+C, and run this again to resume.")
        if browser:  # Some browsers return only when they are closed.
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()

    found = ash.count(
        paths or [],
        output,
        model,
        [name.strip() for name in classes.split(",") if classes],
        _wanted(watch, margin, detection_limit),
        ash.ScanSettings(um_per_px=um_per_px, smallest_px=smallest_px, bit_depth=bit_depth),
        {key: value for key, value in {"sample": sample, "date": date}.items() if value},
        port,
        ready,
    )
    if found.samples:
        typer.echo(f"\n{as_text(found)}\n\nThe page to hand on is {output / 'componentry.html'}.")


@app.command()
def features(paths: Pictures, output: Output, bit_depth: Depth = None) -> None:
    """Measure 33 features of shape, texture and colour on each grain."""
    from volclass.api import ash
    from volclass.core.output import check_outputs, write_output

    check_outputs([output], paths)
    table = ash.features(paths, bit_depth)
    write_output(table, output)
    typer.echo(f"Wrote the features of {len(table)} grains to {output}.")


@app.command()
def segment(
    scans: Annotated[list[Path], typer.Argument(metavar="SCAN...")],
    output: Folder,
    um_per_px: Scale = None,
    smallest_px: Smallest = None,
    bit_depth: Depth = None,
) -> None:
    """Cut each grain out of slide scans."""
    from volclass.api import ash

    settings = ash.ScanSettings(um_per_px=um_per_px, smallest_px=smallest_px, bit_depth=bit_depth)
    grains = ash.segment(scans, output, settings)
    typer.echo(f"Wrote {len(grains)} grains, grains.csv and an overlay of each scan to {output}.")


@app.command()
def classify(
    paths: Pictures,
    output: Output,
    model: Model = None,
    page: Page = None,
    shares: Annotated[
        Path | None, typer.Option(help="A table of the componentry to write.")
    ] = None,
    to_check: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write 50 grains a sample for you to label.")
    ] = None,
    checked: Annotated[
        list[Path] | None, typer.Option(help="Their table, once filled in. Repeat it for several.")
    ] = None,
    doubtful: Annotated[
        int, typer.Option(min=0, metavar="N", help="Add the N most doubtful grains to the project.")
    ] = 0,
    watch: Watch = "juvenile",
    margin: Margin = 5,
    um_per_px: Scale = None,
    smallest_px: Smallest = None,
    bit_depth: Depth = None,
) -> None:
    """Label the grains in pictures or whole scans, and give each sample's componentry."""
    from volclass.api import ash
    from volclass.ash.checks import require_empty
    from volclass.ash.verdicts import as_text
    from volclass.core.output import check_outputs, write_output

    check_outputs([output, shares], [*paths, *(checked or [])], page)
    if to_check:
        require_empty(to_check)
    settings = _wanted(watch, margin)
    scanning = ash.ScanSettings(um_per_px=um_per_px, smallest_px=smallest_px, bit_depth=bit_depth)
    analysis = ash.classify(paths, model, checked, settings, scanning, page)
    write_output(analysis.table, output)
    if shares:
        write_output(analysis.componentry.table(), shares)
    typer.echo(as_text(analysis.componentry))
    typer.echo(f"\nWrote {', '.join(str(path) for path in (output, shares, page) if path)}.")
    if to_check:
        sheet = ash.write_checks(analysis, to_check)
        typer.echo(f"Label the grains in {sheet}, then run this again with --checked {sheet}.")
    if doubtful:
        items, name = ash.add_doubtful(analysis, doubtful), analysis.card.data_set
        typer.echo(
            f"Added doubtful grains to {name}. To label them in the gallery:\n"
            f"  dvc repro ash_batches@{name}\n"
            f"  volclass survey round {name} --quick --items {items}\n"
            f"  volclass survey serve {name} --quick\n"
            "To put them to raters instead, leave out --quick."
        )


@app.command()
def componentry(
    paths: Pictures,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A .csv or .parquet file to write.")
    ] = None,
    page: Page = None,
    watch: Watch = "juvenile",
    margin: Margin = 5,
) -> None:
    """Give the componentry of the grains that you have labelled. It needs no model."""
    from volclass.api import ash
    from volclass.ash.verdicts import as_text
    from volclass.core.output import check_outputs, write_output

    check_outputs([output], paths, page)
    settings = _wanted(watch, margin)
    found = ash.componentry(paths, settings, page)
    if output:
        write_output(found.table(), output)
    typer.echo(as_text(found))


@app.command()
def download(
    output: Folder,
    volcano: Annotated[str | None, typer.Option(help="Only volcanoes so named.")] = None,
    sample: Annotated[
        str | None, typer.Option(help="Only samples with this in their code.")
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="At most so many particles.")] = None,
    site: Annotated[str | None, typer.Option(metavar="URL", help="A mirror of the site.")] = None,
) -> None:
    """Fetch labelled particles from VolcAshDB. Run it again to resume."""
    from volclass.api import ash

    labels = ash.download(output, volcano, sample, limit, site)
    typer.echo(
        f"{output} has {len(labels)} particles. Train with `volclass init DIR --ash {output}`."
    )
