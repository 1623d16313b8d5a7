"""`volclass seismic`."""

from pathlib import Path
from typing import Annotated

import typer

from volclass.cli.options import (
    Columns,
    Labels,
    Model,
    Output,
    Timezone,
    centre_pair,
    column_map,
    command_group,
    number_pair,
)

app = command_group("Earthquake catalogues and waveforms.")

EventFiles = Annotated[
    list[Path],
    typer.Argument(metavar="PATH...", help="Waveform files of one event each, or folders."),
]
Onset = Annotated[
    float | None, typer.Option(metavar="SECONDS", help="From each file's start.  [default: picked]")
]
Stations = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="StationXML or a table, for dips, units and responses.  "
        "[default: the folder's stations.xml]",
    ),
]
Channels = Annotated[
    list[str] | None,
    typer.Option(
        metavar="CODE",
        help="A channel to measure, such as HH1 or REF.EH?. Repeatable.  [default: the vertical]",
    ),
]


def _file(description: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(metavar="FILE", help=description)
    return option


@app.command()
def detect(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="Continuous waveforms: files, folders or SDS."),
    ],
    output: Output,
    page: Annotated[Path | None, _file("Write the briefing page, as HTML.")] = None,
    rsam: Annotated[Path | None, _file("Write each channel's RSAM by the minute.")] = None,
    tremor: Annotated[Path | None, _file("Write the episodes of tremor.")] = None,
    stations: Stations = None,
    model: Annotated[
        str | None, typer.Option(metavar="URI", help="A model's folder or MLflow URI, for classes.")
    ] = None,
    channel: Channels = None,
    templates: Annotated[
        bool, typer.Option("--templates", help="Also search for families' smaller members.")
    ] = False,
    threshold: Annotated[
        float | None, typer.Option(help="In standard deviations of the noise.  [default: 7]")
    ] = None,
    min_stations: Annotated[
        int | None, typer.Option(help="How many must show an event.  [default: 2, where possible]")
    ] = None,
) -> None:
    """Find events, repeating families and tremor in continuous waveforms."""
    from volclass.api import seismic
    from volclass.core.output import check_outputs, write_output
    from volclass.seismic.detection.tables import summarise

    check_outputs([output, rsam, tremor], [*paths, stations], page)
    found = seismic.detect(
        paths, stations, model, channel or (), templates, threshold, min_stations
    )
    for table, path in [(found.table(), output), (found.rsam, rsam), (found.tremor, tremor)]:
        if path:
            write_output(table, path)
    if page:
        seismic.briefing(found, page)
    written = ", ".join(str(path) for path in (output, rsam, tremor, page) if path)
    typer.echo(f"{summarise(found)}\nWrote {written}.")


@app.command()
def catalogue(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH...",
            help="QuakeML, SeisComP XML, Nordic, Swarm's tags, a table, or folders of events.",
        ),
    ],
    centre: Annotated[str, typer.Option(metavar="LAT,LON", help="The summit, in degrees.")],
    output: Output,
    radius_km: Annotated[float, typer.Option(help="The farthest epicentre to keep.")] = 9.5,
    max_depth_km: Annotated[float, typer.Option(help="Keep shallower events.")] = 20,
    column: Columns = None,
    unique: Annotated[bool, typer.Option("--unique", help="Drop rows that repeat an id.")] = False,
    timezone: Timezone = None,
    labels: Labels = None,
) -> None:
    """Keep the events at one volcano."""
    from volclass.api import seismic
    from volclass.core.output import check_outputs, write_output

    check_outputs([output], [*files, *(labels or ())])
    summit, columns = centre_pair(centre), column_map(column)
    events = seismic.catalogue(
        files, summit, radius_km, max_depth_km, columns, unique, timezone, labels or ()
    )
    write_output(events, output)


@app.command()
def features(
    paths: EventFiles,
    output: Output,
    onset: Onset = None,
    length_s: Annotated[float, typer.Option(help="The window's length.")] = 20,
    band_hz: Annotated[
        str, typer.Option(metavar="LOW,HIGH", help="The filter's corners.")
    ] = "1,25",
    stations: Stations = None,
    channel: Channels = None,
) -> None:
    """Measure the frequency index and the other features of events that are already cut."""
    from volclass.api import seismic
    from volclass.core.output import check_outputs, write_output

    check_outputs([output], [*paths, *filter(None, [stations])])
    band = number_pair(band_hz, "--band-hz")
    table = seismic.features(paths, onset, length_s, band, stations, channel or ())
    write_output(table, output)
    typer.echo(f"Wrote the features of {len(table)} events to {output}.")


@app.command()
def classify(
    paths: EventFiles,
    output: Output,
    model: Model = None,
    onset: Onset = None,
    stations: Stations = None,
    channel: Channels = None,
) -> None:
    """Give each event a label, a probability for each class, and whether it is unfamiliar."""
    from volclass.api import seismic
    from volclass.core.output import check_outputs, write_output

    check_outputs([output], [*paths, *filter(None, [stations])])
    table = seismic.classify(paths, model, onset, stations, channel or ())
    write_output(table, output)
    counts = ", ".join(f"{count} {label}" for label, count in table["label"].value_counts().items())
    typer.echo(f"Wrote {output}: {counts}; {table['unfamiliar'].sum()} unfamiliar.")
