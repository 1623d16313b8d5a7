"""The report on a catalogue or a folder of event files, and on what the champion makes of it."""

from collections.abc import Iterator

import pandas as pd

from volclass.datasets.catalogued import CataloguedEvents
from volclass.datasets.events import EventFiles
from volclass.learn.predictions import Predictions
from volclass.pipeline.records import ClassifiedCatalogue, ProposedBatches
from volclass.report.event_figures import (
    daily_counts,
    gutenberg_richter_plot,
    index_histogram,
    index_timeline,
    map_and_section,
)
from volclass.report.page import (
    Block,
    DataTable,
    Folded,
    Gallery,
    Heading,
    Paragraph,
    Picture,
    Plot,
    Section,
)
from volclass.seismic.panels import EventPainter
from volclass.seismic.seismicity import fit_gutenberg_richter
from volclass.seismic.station_terms import MIN_SHARED_EVENTS

_LEFT_OUT_SHOWN = 200
_PANELS = 6
_CLASSES_SHOWN = 12


def catalogue_section(dataset: CataloguedEvents) -> Section:
    subset = dataset.params.subset
    events = _read_events(dataset)
    found = ClassifiedCatalogue.of(dataset.project, dataset.name).predictions()
    blocks: list[Block] = [
        Paragraph(
            f"{len(events):,} events lie within {subset.radius_km:g} km of the centre and above "
            f"{subset.max_depth_km:g} km, or have no location. {events['measured'].sum():,} "
            "could be measured. Catalogues lack LPs, which pickers and locators miss."
        )
    ]
    if len(events):
        blocks += [
            *_activity(dataset, events, found),
            *_class_blocks(dataset, events, found),
            *_frequency_index(dataset, events.dropna(subset="frequency_index")),
            *_places_and_sizes(dataset, events),
            *_left_out(events[~events["measured"]]),
        ]
    return Section(f"Earthquakes: {dataset.name}", blocks, dataset.synthetic)


def _read_events(dataset: CataloguedEvents) -> pd.DataFrame:
    """Every event of the subset by its id, with its measurement or the reason that it has none."""
    measured = [dataset.items()[["station"]], dataset.features()[["frequency_index"]]]
    events = dataset.catalogue.events.set_index("event").join([*measured, dataset.cuts.left_out])
    return events.assign(measured=events["reason"].isna())


def _activity(
    dataset: CataloguedEvents, events: pd.DataFrame, found: Predictions | None
) -> Iterator[Block]:
    measured = events[events["measured"]]
    labels = (found.label if found else pd.Series(dtype=str)).reindex(measured.index)
    yield Plot(
        "daily_counts",
        daily_counts(
            measured.assign(label=labels.fillna("Not classified")),
            sorted(found.classes) if found else [],
            events.loc[~events["measured"], "time"],
            dataset.cuts.uptime,
        ),
        "Events by day (UTC). A lull means little where events are left out or stations down.",
    )


def _frequency_index(dataset: CataloguedEvents, events: pd.DataFrame) -> Iterator[Block]:
    if events.empty:
        return
    values = events["frequency_index"]
    yield Heading("Frequency index")
    yield Plot(
        "frequency_index_by_time",
        index_timeline(events),
        "log10 of the mean amplitude in 5–20 Hz over that in 1–5 Hz, corrected for station terms "
        "and coloured by the nearest usable station. LPs lie low and VTs high.",
    )
    batches = ProposedBatches.of(dataset.project, dataset.name).batches
    drawn = batches.assign(value=values.reindex(batches["event"]).to_numpy()).dropna()
    yield Plot(
        "frequency_index_histogram",
        index_histogram(values, _strata(values, drawn), drawn["value"]),
        "The strata from which each batch takes the same quota.",
    )
    yield from _station_terms(dataset)


def _strata(values: pd.Series, drawn: pd.DataFrame) -> pd.Series:
    """Each event takes the stratum of the drawn event that is nearest to it in value."""
    known = drawn.drop_duplicates("value").set_index("value")["stratum"].sort_index()
    return known.reindex(values, method="nearest").set_axis(values.index).fillna("all")


def _station_terms(dataset: CataloguedEvents) -> Iterator[Block]:
    by_channel = dataset.measured.by_channel.query("weight > 0").groupby("channel")
    table = by_channel["frequency_index"].agg(**{"Events": "size", "Mean FI as recorded": "mean"})
    table["Station term"] = dataset.measured.station_terms["frequency_index"]
    yield DataTable(
        table.astype({"Station term": float}).rename_axis("Channel").reset_index(),
        "Each sensor's term is taken off its features. A sensor that shares fewer than "
        f"{MIN_SHARED_EVENTS} events with others has none, so a change to it can mimic a change "
        "at the volcano.",
    )


def _places_and_sizes(dataset: CataloguedEvents, events: pd.DataFrame) -> Iterator[Block]:
    subset = dataset.params.subset
    if events[["latitude", "magnitude"]].notna().any(axis=None):
        yield Heading("Places and sizes")
    if events["latitude"].notna().any():
        stations = dataset.catalogue.stations
        first, last = events["time"].min(), events["time"].max()
        in_service = stations[~(stations["start"].gt(last) | stations["end"].lt(first))]
        yield Plot(
            "map",
            map_and_section(events, in_service, subset),
            f"The cross is at {subset.centre[0]}°, {subset.centre[1]}°. Area grows with magnitude.",
        )
    if events["magnitude"].notna().any():
        magnitudes = events["magnitude"].to_numpy()
        fit = fit_gutenberg_richter(magnitudes)
        yield Plot(
            "gutenberg_richter",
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


def _class_blocks(
    dataset: CataloguedEvents, events: pd.DataFrame, found: Predictions | None
) -> Iterator[Block]:
    if found is None or (ids := found.ids.intersection(dataset.items().index)).empty:
        yield Paragraph(
            "No champion fits this catalogue's window and band yet, so nothing is classified."
        )
        return
    found = found.take(ids)
    classified, probabilities = found.table, found.probabilities
    totals = pd.DataFrame(
        {
            "Likeliest for": classified["label"].value_counts(),
            "Sum of probabilities": probabilities.sum(),
            "Unfamiliar": classified.groupby("label")["unfamiliar"].sum(),
        }
    ).fillna(0)
    totals = totals.astype({"Likeliest for": int, "Unfamiliar": int}).rename_axis("Class")
    yield DataTable(totals.reset_index(), "Events in each class, by the champion.", decimals=1)
    # Unfamiliar events first, and then those whose likeliest class is least likely.
    doubt = (classified["unfamiliar"] - probabilities.max(axis=1)).nlargest(_PANELS)
    painter = EventPainter(dataset.window)
    yield Heading("The events that most need an expert")
    yield Gallery(
        [
            Picture(
                painter.main(cuts[0]),
                f"{event}, {events.at[event, 'time']:%Y-%m-%d %H:%M:%S}",
                [_verdict(probabilities.loc[event], bool(classified.at[event, "unfamiliar"]))],
            )
            for event, cuts in dataset.windows(list(doubt.index)).items()
        ],
        "Those unlike anything that the champion was trained on, then those it is least sure of.",
        width_px=280,
    )


def _verdict(probabilities: pd.Series, unfamiliar: bool) -> str:
    likeliest = ", ".join(f"{label} {p:.0%}" for label, p in probabilities.nlargest(3).items())
    return f"Unfamiliar. {likeliest}" if unfamiliar else likeliest


def event_files_section(dataset: EventFiles) -> Section:
    window, features, items = dataset.window, dataset.features(), dataset.items()
    items = items.assign(label=items["label"].replace("", "Unlabelled"))
    left_out = dataset.measured.left_out.reset_index()
    blocks: list[Block] = [
        Paragraph(
            f"{len(items):,} of {len(items) + len(left_out):,} event files were measured, in "
            f"windows of {window.length_s:g} s and one band for all, "
            f"{window.band_hz[0]:g}–{window.top_hz:g} Hz."
        )
    ]
    if len(items):
        blocks += _classes(dataset, items, features)
    if len(left_out):
        blocks.append(DataTable(left_out.rename(columns=str.capitalize), "Files left out."))
    return Section(f"Labelled waveforms: {dataset.name}", blocks, dataset.synthetic)


def _classes(dataset: EventFiles, items: pd.DataFrame, features: pd.DataFrame) -> Iterator[Block]:
    by_class = features.groupby(items["label"])
    table = pd.DataFrame({"Events": by_class.size()})
    if "sample" in items:
        table["Sites"] = items.groupby("label")["sample"].nunique()
    table["Median duration (s)"] = by_class["duration_s"].median()
    table["Median centroid (Hz)"] = by_class["centroid_hz"].median()
    yield DataTable(table.rename_axis("Class").reset_index(), decimals=1)
    from_median = (features - by_class.transform("median")).abs() / features.std()
    typical = from_median.sum(axis=1).groupby(items["label"]).idxmin().head(_CLASSES_SHOWN)
    painter = EventPainter(dataset.window)
    windows = dataset.windows(list(typical))
    yield Gallery(
        [
            Picture(painter.main(windows[item][0]), str(label), [item])
            for label, item in typical.items()
        ],
        "The event whose features lie nearest its class's median.",
        width_px=280,
    )
    if features["frequency_index"].notna().all():
        histogram = index_histogram(features["frequency_index"], items["label"])
        yield Plot("frequency_index_histogram", histogram, "The frequency index of each class.")
