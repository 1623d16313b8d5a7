"""The report on a catalogue: its events, what was measured, and what the champion makes of them."""

from collections.abc import Iterator

import pandas as pd

from volclass.core.tables import read_table
from volclass.pipeline.project import Project
from volclass.pipeline.sections.catalogue_classes import class_blocks, read_classified
from volclass.report.catalogue_figures import gutenberg_richter_plot, map_and_section
from volclass.report.event_figures import daily_counts, index_histogram, index_timeline
from volclass.report.page import Block, DataTable, Folded, Heading, Paragraph, Picture, Section
from volclass.seismic.magnitudes import fit_gutenberg_richter
from volclass.seismic.station_terms import MIN_SHARED_EVENTS, read_station_terms

_LEFT_OUT_SHOWN = 200


def section(project: Project, name: str) -> Section:
    subset = project.params.catalogues[name].subset
    events = _read_events(project, name)
    blocks: list[Block] = [
        Paragraph(
            f"{len(events):,} events lie within {subset.radius_km:g} km of the centre and above "
            f"{subset.max_depth_km:g} km, or have no location. {events['measured'].sum():,} "
            "could be measured. Catalogues lack LPs, which pickers and locators miss."
        )
    ]
    if len(events):
        blocks += [
            *_activity(project, name, events),
            *class_blocks(project, name, events),
            *_frequency_index(project, name, events.dropna(subset="frequency_index")),
            *_places_and_sizes(project, name, events),
            *_left_out(events[~events["measured"]]),
        ]
    return Section(f"Earthquakes: {name}", blocks, synthetic=project.set_is_synthetic(name))


def _read_events(project: Project, name: str) -> pd.DataFrame:
    """Every event of the subset by its id, with its measurement or the reason that it has none."""
    features = project.set_dir(name, "features")
    events = pd.read_parquet(project.set_dir(name, "catalogue") / "events.parquet")
    events = events.set_index("event").join(
        [
            pd.read_parquet(features / "items.parquet", columns=["item", "station"]).set_index(
                "item"
            ),
            pd.read_parquet(features / "features.parquet").set_index("item")[["frequency_index"]],
            pd.read_parquet(project.set_dir(name, "windows") / "left_out.parquet").set_index(
                "event"
            ),
        ]
    )
    return events.assign(measured=events["reason"].isna())


def _activity(project: Project, name: str, events: pd.DataFrame) -> Iterator[Block]:
    measured = events[events["measured"]]
    classified = read_classified(project, name)
    labels = classified["label"].reindex(measured.index)
    yield Picture(
        daily_counts(
            measured.assign(label=labels.fillna("Not classified")),
            list(classified.columns.difference(["label", "unfamiliar"])),
            events.loc[~events["measured"], "time"],
            pd.read_parquet(project.set_dir(name, "windows") / "uptime.parquet"),
        ),
        "Events by day (UTC). A lull means little where events are left out or stations down.",
    )


def _frequency_index(project: Project, name: str, events: pd.DataFrame) -> Iterator[Block]:
    if events.empty:
        return
    values = events["frequency_index"]
    yield Heading("Frequency index")
    yield Picture(
        index_timeline(events),
        "log10 of the mean amplitude in 5–20 Hz over that in 1–5 Hz, corrected for station terms "
        "and coloured by the nearest usable station. LPs lie low and VTs high.",
    )
    batches = read_table(
        project.set_dir(name, "batches") / "batches.csv", {}, required=["event"]
    ).cells
    drawn = batches.assign(value=values.reindex(batches["event"]).to_numpy()).dropna()
    yield Picture(
        index_histogram(values, _strata(values, drawn), drawn["value"]),
        "The strata from which each batch takes the same quota.",
    )
    yield from _station_terms(project, name)


def _strata(values: pd.Series, drawn: pd.DataFrame) -> pd.Series:
    """Each event takes the stratum of the drawn event that is nearest to it in value."""
    known = drawn.drop_duplicates("value").set_index("value")["stratum"].sort_index()
    return known.reindex(values, method="nearest").set_axis(values.index).fillna("all")


def _station_terms(project: Project, name: str) -> Iterator[Block]:
    folder = project.set_dir(name, "features")
    by_channel = (
        pd.read_parquet(folder / "by_channel.parquet").query("weight > 0").groupby("channel")
    )
    table = by_channel["frequency_index"].agg(**{"Events": "size", "Mean FI as recorded": "mean"})
    table["Station term"] = read_station_terms(folder / "station_terms.csv")["frequency_index"]
    yield DataTable(
        table.astype({"Station term": float}).rename_axis("Channel").reset_index(),
        "Each sensor's term is taken off its features. A sensor that shares fewer than "
        f"{MIN_SHARED_EVENTS} events with others has none, so a change to it can mimic a change "
        "at the volcano.",
    )


def _places_and_sizes(project: Project, name: str, events: pd.DataFrame) -> Iterator[Block]:
    subset = project.params.catalogues[name].subset
    if events[["latitude", "magnitude"]].notna().any(axis=None):
        yield Heading("Places and sizes")
    if events["latitude"].notna().any():
        stations = pd.read_parquet(project.set_dir(name, "catalogue") / "stations.parquet")
        first, last = events["time"].min(), events["time"].max()
        in_service = stations[~(stations["start"].gt(last) | stations["end"].lt(first))]
        yield Picture(
            map_and_section(events, in_service, subset),
            f"The cross is at {subset.centre[0]}°, {subset.centre[1]}°. Area grows with magnitude.",
        )
    if events["magnitude"].notna().any():
        magnitudes = events["magnitude"].to_numpy()
        fit = fit_gutenberg_richter(magnitudes)
        yield Picture(
            gutenberg_richter_plot(magnitudes, fit),
            f"Mc by maximum curvature, and b from the {fit.events:,} events at or above it. "
            "That Mc tends to be too low, and b with it: check that the line fits. "
            "Mc filters nothing."
            if fit
            else "There are too few events to estimate Mc and the b-value.",
        )


def _left_out(events: pd.DataFrame) -> Iterator[Block]:
    if events.empty:
        return
    yield Heading("Events left out")
    counts = events["reason"].value_counts().rename_axis("Reason").reset_index(name="Events")
    yield DataTable(counts, "Gaps are never filled. windows/left_out.csv lists every event.")
    # The rarest reasons come first, as they would be lost among the common ones.
    rarity = events.groupby("reason")["reason"].transform("size")
    shown = events.iloc[rarity.argsort(kind="stable")[:_LEFT_OUT_SHOWN]].rename_axis("event")
    rows = shown.reset_index()[["event", "reason", "detail"]].rename(columns=str.capitalize)
    yield Folded(f"{len(shown)} of them, with details", [DataTable(rows)])
