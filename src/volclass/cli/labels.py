"""`volclass labels`."""

from pathlib import Path
from typing import Annotated, cast

import typer

from volclass.cli.options import Output, command_group, number_pair
from volclass.labels.settings import METHOD, TEMPERATURE, Method

app = command_group("Agreement and soft labels from experts' ratings.")

RatingsFiles = Annotated[list[Path], typer.Argument(help="One study's tables of scores or votes.")]
Scale = Annotated[str, typer.Option(metavar="LOW,HIGH", help="The two ends of the sliders.")]
Excluded = Annotated[
    list[str] | None, typer.Option(metavar="RATER", help="Leave a rater out. May be repeated.")
]


@app.command()
def agreement(
    ratings: RatingsFiles, output: Output, scale: Scale = "-1,1", exclude_rater: Excluded = None
) -> None:
    """ICC(2,1) and ICC(2,k) of each batch and class, with 95% intervals; for votes, alpha too."""
    from volclass.api import labels
    from volclass.core.output import check_outputs, write_output

    check_outputs([output], ratings)
    table = labels.agreement(ratings, number_pair(scale, "--scale"), exclude_rater or ())
    write_output(table, output)
    shown = table.filter(["icc_single", "icc_average", "krippendorff_alpha_class"])
    medians = shown.groupby(table["class"], sort=False).median()
    typer.echo(medians.reset_index().to_string(index=False, float_format="%.2f", na_rep="-"))
    if "krippendorff_alpha" in table and (alphas := table["krippendorff_alpha"].dropna()).size:
        typer.echo(f"Krippendorff's alpha over all classes: {alphas.median():.2f}")
    typer.echo(f"Those are medians over batches. Wrote {len(table):,} rows to {output}.")


@app.command()
def soft(
    ratings: RatingsFiles,
    output: Output,
    scale: Scale = "-1,1",
    method: Annotated[
        str,
        typer.Option(metavar="weighted|paper", help="Weight the raters, or the classes by ICC."),
    ] = METHOD,
    temperature: Annotated[float, typer.Option(help="Lower is sharper.")] = TEMPERATURE,
    exclude_rater: Excluded = None,
) -> None:
    """One probability per class for each event."""
    from volclass.api import labels
    from volclass.core.output import check_outputs, write_output

    check_outputs([output], ratings)
    ends = number_pair(scale, "--scale")
    table = labels.soft(ratings, ends, cast(Method, method), temperature, exclude_rater or ())
    write_output(table, output)
    classes = ", ".join(table.columns.drop(["batch", "event"]))
    typer.echo(f"Wrote {len(table):,} soft labels to {output}. The classes are {classes}.")
