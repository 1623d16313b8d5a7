"""The report on a catalogue, and on what the champion makes of it."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from volclass.datasets.catalogue_activity import (
    catalogue_activity,
    peoples_labels,
    with_peoples_labels,
)
from volclass.datasets.catalogued import CataloguedEvents
from volclass.learn.class_counts import class_counts, every_class
from volclass.pipeline.records import ClassifiedCatalogue, ProposedBatches, Reports
from volclass.report.briefing_text import findings
from volclass.report.event_figures import (
    counts_plot,
    gutenberg_richter_plot,
    index_histogram,
    index_timeline,
    map_and_section,
)
from volclass.report.page import (
    Block,
    DataTable,
    Finding,
    Folded,
    Gallery,
    Heading,
    Link,
    Paragraph,
    Picture,
    Plot,
    Section,
)
from volclass.report.situation import Situation
from volclass.seismic.activity import Activity
from volclass.seismic.panels import EventPainter
from volclass.seismic.rates import time_bins
from volclass.seismic.seismicity import fit_gutenberg_richter, magnitude_counts
from volclass.seismic.station_terms import MIN_SHARED_EVENTS, read_station_terms

_LEFT_OUT_SHOWN = 200
_PANELS = 6
_ALWAYS_SAID = ("Rate", "Types")


def classified_activity(dataset: CataloguedEvents) -> Activity:
    """With the champion's classes, if it gave any."""
    activity = catalogue_activity(dataset)
    record = ClassifiedCatalogue.of(dataset.project, dataset.name)
    if (found := record.predictions()) is None:
        return activity
    events = activity.events.merge(
        found.table, "left", left_on="event", right_index=True, suffixes=("", "_p")
    )
    return replace(
        activity,
        events=with_peoples_labels(events, peoples_labels(dataset)),
        classes=tuple(found.classes),
        confusions=record.confusions if record.has("confusions") else None,
        model=record.model if record.has("model") else "the champion",
    )


def catalogue_section(dataset: CataloguedEvents) -> Section:
    subset, situation = dataset.params.subset, Situation(classified_activity(dataset))
    events = situation.events.set_index("event")
    events["measured"] = dataset.items().index.get_indexer(events.index) >= 0
    events["station"] = dataset.items().get("station")
    reports = Reports.of(dataset.project)
    chosen = "were detected"
    if subset:
        chosen = f"lie within {subset.radius_km:g} km of the centre and above "
        chosen += f"{subset.max_depth_km:g} km, or have no location"
    blocks: list[Block] = [
        Paragraph(
            f"{len(events):,} events {chosen}. {events['measured'].sum():,} could be measured."
            + " Catalogues lack LPs, which pickers and locators miss." * (not situation.detected)
        ),
        Link(
            "Open the briefing, whose timeline can be zoomed.",
            reports.briefing(dataset.name).relative_to(reports.folder).as_posix(),
        ),
    ]
    if len(events):
        blocks += [
            _counts(dataset, situation),
            *_class_blocks(dataset, situation.activity, events),
            *_frequency_index(dataset, events[events["measured"]].dropna(subset="frequency_index")),
            *_places_and_sizes(dataset, events),
            *_left_out(events[events["reason"] != ""]),
        ]
    answers = [
        found for found in findings(situation) if found.notable or found.subject in _ALWAYS_SAID
    ]
    answers += [_whole_record(situation)] if len(events) > 1 else []
    return Section(f"Earthquakes: {dataset.name}", blocks, dataset.synthetic, answers)


def _whole_record(situation: Situation) -> Finding:
    times = situation.events["time"]
    by_day = times.dt.floor("D").value_counts()
    text = f"{len(times):,} events on {times.min():%Y-%m-%d}."
    if len(by_day) > 1:
        text = f"{len(times):,} events from {times.min():%Y-%m-%d} to {times.max():%Y-%m-%d}."
        text += f" The busiest day was {by_day.idxmax():%Y-%m-%d}, with {by_day.max():,}."
    if fit := fit_gutenberg_richter(situation.events["magnitude"].to_numpy()):
        text += f" The b-value is {fit.b_value:.2f} ± {fit.b_error:.2f}, above M {fit.mc:z.1f}."
    return Finding("Whole record", text)


def _counts(dataset: CataloguedEvents, situation: Situation) -> Plot:
    bins = time_bins(situation.events["time"])
    counts = pd.DataFrame(
        {name: bins[situation.types == name].value_counts(sort=False) for name in situation.colours}
    )
    spans = bins.cat.categories
    counts.index = pd.MultiIndex.from_arrays([spans.left, spans.right], names=["start", "end"])
    caption = f"All {len(situation.events):,} events, measured or not, by UTC."
    if model := situation.activity.model:
        caption += f" Classes are from {model}, or from people where they gave one."
    elif len(situation.colours) > 1:
        caption += " Types are provisional: they go by the frequency index alone."
    if len(uptime := dataset.cuts.uptime):
        caption += " A lull means little where stations were down."
    numbers = counts.assign(events=counts.sum(axis=1)).reset_index()
    return Plot("event_counts", counts_plot(numbers, situation.colours, uptime), caption, numbers)


def _frequency_index(dataset: CataloguedEvents, events: pd.DataFrame) -> Iterator[Block]:
    if events.empty:
        return
    # A detection's own index has no station term, and batches do not go by it.
    values = dataset.measured.features["frequency_index"].reindex(events.index).dropna()
    events = events.loc[values.index].assign(frequency_index=values)
    yield Heading("Frequency index")
    yield Plot(
        "frequency_index_by_time",
        index_timeline(events),
        "log10 of the mean amplitude in 5–20 Hz over that in 1–5 Hz, corrected for station terms "
        "and coloured by the nearest usable station. LPs lie low and VTs high.",
        events[["time", "station", "frequency_index"]].reset_index(),
    )
    batches = ProposedBatches.of(dataset.project, dataset.name).batches
    drawn = batches.assign(value=values.reindex(batches["event"]).to_numpy()).dropna()
    yield Plot(
        "frequency_index_histogram",
        index_histogram(values, strata := _strata(values, drawn), drawn["value"]),
        "The strata from which each batch takes the same quota. They are not the types, whose "
        "edges are fixed.",
        values.to_frame().assign(stratum=strata).reset_index(),
    )
    yield from _station_terms(dataset)


def _strata(values: pd.Series, drawn: pd.DataFrame) -> pd.Series:
    """Each event takes the stratum of the drawn event that is nearest to it in value."""
    known = drawn.drop_duplicates("value").set_index("value")["stratum"].sort_index()
    return known.reindex(values, method="nearest").set_axis(values.index).fillna("all")


def _station_terms(dataset: CataloguedEvents) -> Iterator[Block]:
    by_channel = dataset.measured.by_channel[["frequency_index", "weight"]]
    heard = by_channel[by_channel["weight"] > 0].groupby("channel")["frequency_index"]
    table = heard.agg(**{"Events": "size", "Mean FI as recorded": "mean"})
    table["Station term"] = read_station_terms(dataset.measured.path("station_terms"))[
        "frequency_index"
    ]
    yield DataTable(
        table.astype({"Station term": float}).rename_axis("Channel").reset_index(),
        "Each sensor's term is taken off its features. A sensor that shares fewer than "
        f"{MIN_SHARED_EVENTS} events with others has none, so a change to it can mimic a change "
        "at the volcano.",
        name="station_terms",
    )


def _places_and_sizes(dataset: CataloguedEvents, events: pd.DataFrame) -> Iterator[Block]:
    subset = dataset.params.subset
    if events[["latitude", "magnitude"]].notna().any(axis=None):
        yield Heading("Places and sizes")
    if subset and events["latitude"].notna().any():
        stations = dataset.catalogue.stations
        first, last = events["time"].min(), events["time"].max()
        in_service = stations[~(stations["start"].gt(last) | stations["end"].lt(first))]
        yield Plot(
            "map",
            map_and_section(events, in_service, subset),
            f"The cross is at {subset.centre[0]}°, {subset.centre[1]}°. Area grows with magnitude.",
            events[["latitude", "longitude", "depth_km", "magnitude", "measured"]].reset_index(),
        )
    if events["magnitude"].notna().any():
        magnitudes = events["magnitude"].to_numpy()
        fit, counts = fit_gutenberg_richter(magnitudes), magnitude_counts(magnitudes)
        yield Plot(
            "gutenberg_richter",
            gutenberg_richter_plot(counts, fit),
            f"Mc by maximum curvature, and b from the {fit.events:,} events at or above it. "
            "That Mc tends to be too low, and b with it: check that the line fits. "
            "Mc filters nothing."
            if fit
            else "There are too few events to estimate Mc and the b-value.",
            counts.assign(mc=fit.mc, b_value=fit.b_value, b_error=fit.b_error) if fit else counts,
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
    dataset: CataloguedEvents, activity: Activity, events: pd.DataFrame
) -> Iterator[Block]:
    record = ClassifiedCatalogue.of(dataset.project, dataset.name)
    if (
        not (found := record.predictions())
        or (ids := found.ids.intersection(dataset.items().index)).empty
    ):
        yield Paragraph(record.note if record.has("note") else "No champion has classified it yet.")
        return
    by_model = events.index[events["labelled_by"] == "model"]
    classes = every_class(events["label"], found.classes)
    labelled = events["label"].value_counts().reindex(classes, fill_value=0)
    totals, caption = labelled.to_frame("Labelled"), f"Events in each class, by {activity.model}."
    caption += " An event that people labelled, itself or through its family, counts as they said."
    if activity.confusions is not None:
        totals[["Low", "High"]] = class_counts(events, found.classes, activity.confusions)[
            ["low", "high"]
        ]
        caption += (
            " Low and High are the 95% interval of the true number, given how the model confuses "
            "classes in held-out periods."
        )
    unfamiliar = events["unfamiliar"].eq(True).groupby(events["label"]).sum()
    totals["Unfamiliar"] = unfamiliar.reindex(classes, fill_value=0)
    yield DataTable(totals.reset_index(names="Class"), caption, name="class_counts")
    if (ids := ids.intersection(by_model)).empty:
        return
    classified, probabilities = found.take(ids).table, found.take(ids).probabilities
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
        "Of the events that nobody has labelled: those unlike anything that the champion was "
        "trained on, then those it is least sure of.",
        width_px=280,
    )


def _verdict(probabilities: pd.Series, unfamiliar: bool) -> str:
    likeliest = ", ".join(f"{label} {p:.0%}" for label, p in probabilities.nlargest(3).items())
    return f"Unfamiliar. {likeliest}" if unfamiliar else likeliest
