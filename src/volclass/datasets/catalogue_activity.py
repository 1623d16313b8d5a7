"""Every event of a catalogue, measured or not, in the record from which pages are made."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from volclass.core.verdicts import family_labels
from volclass.datasets.catalogued import CataloguedEvents
from volclass.datasets.dataset import Dataset
from volclass.datasets.identity import among_events
from volclass.seismic.activity import (
    EVENT_COLUMNS,
    SPAN_COLUMNS,
    Activity,
    frequency_types,
    typed,
)


def every_event(dataset: CataloguedEvents) -> pd.DataFrame:
    """By id, oldest first: the catalogue's columns, `EVENT_COLUMNS`, and any `reason` and `detail`.

    What the catalogue does not give is measured, or else NaN or "".
    """
    given = dataset.catalogue.events.set_index("event").drop(columns="label")
    usable = dataset.cuts.attempts.query("fault == ''").groupby("event")["channel"]
    features = dataset.features().reindex(columns=["frequency_index", "duration_s"])
    known = pd.DataFrame(
        {
            **features.reindex(given.index),
            "stations": usable.size().reindex(given.index, fill_value=0),
            "amplitude": np.nan,
            "amplitude_channel": usable.first().reindex(given.index),
            "clipped": False,
            "found_by": "catalogue",
            **dataset.cuts.left_out.reindex(given.index),
        }
    )
    events = given.assign(**given.filter(known.columns).replace("", np.nan).combine_first(known))
    events["frequency_type"] = frequency_types(events["frequency_index"])
    text = [*(name for name, kind in EVENT_COLUMNS.items() if kind is str), "reason", "detail"]
    return events.assign(**events.reindex(columns=text[1:]).astype(str).fillna(""))


def peoples_labels(dataset: Dataset) -> pd.Series:
    """By id, the class of each event that people labelled, even if it could not be measured."""
    if not isinstance(dataset, CataloguedEvents) or not dataset.catalogue.has("events"):
        return pd.Series(dtype=str)
    events = dataset.catalogue.events
    own = events.query("label != ''").set_index("event")["label"]
    if not dataset.split.has("verdicts"):
        return own
    given = dataset.split.verdicts
    return given["label"].groupby(among_events(given, events)).first().combine_first(own)


def with_peoples_labels(events: pd.DataFrame, given: pd.Series) -> pd.DataFrame:
    """People's `label` in place of the model's, and `labelled_by`: people, family or model."""
    agreed = family_labels(given, events["family"].set_axis(events["event"]))
    own, shared = (events["event"].map(labels).astype(str) for labels in (given, agreed))
    by_model = events["label"].fillna("").ne("")
    source = np.select([own.notna(), shared.notna(), by_model], ["people", "family", "model"], "")
    return events.assign(label=own.fillna(shared).fillna(events["label"]), labelled_by=source)


def catalogue_activity(dataset: CataloguedEvents) -> Activity:
    """Without a model's classes. Triggered data has no spans, as its gaps are no outages."""
    cuts, archive = dataset.cuts, cache(dataset.archive)
    spans = typed(SPAN_COLUMNS)
    if cuts.has("spans") and cuts.uptime["measure"].eq("time").any():
        ends = {
            end: pd.to_datetime(cuts.spans[f"{end}_s"], unit="s", utc=True)
            for end in ("start", "end")
        }
        spans = cuts.spans[["channel"]].assign(**ends)
    activity = Activity(
        every_event(dataset).reset_index(),
        spans=spans,
        read=lambda *stretch: archive().read(*stretch),
        name=dataset.name,
        synthetic=dataset.synthetic,
    )
    if not dataset.params.detect:
        return activity

    from volclass.datasets.detections import DetectedCatalogue

    found = DetectedCatalogue.of(dataset.project, dataset.name)
    faults = tuple(found.faults) if found.has("faults") else ()
    return replace(activity, rsam=found.rsam, tremor=found.tremor, spans=found.spans, faults=faults)
