"""A catalogue's table of results: every event, and the champion's classes if there are any."""

import logging

import numpy as np
import pandas as pd

from volclass.datasets.catalogue_activity import every_event, peoples_labels, with_peoples_labels
from volclass.datasets.catalogued import CataloguedEvents
from volclass.learn.class_counts import class_counts, every_class, period_confusions
from volclass.models.card import SYNTHETIC_WARNING
from volclass.pipeline.folder import Project
from volclass.pipeline.records import ClassifiedCatalogue
from volclass.registry.champions import champion_for, incompatibility, predict_items
from volclass.registry.published import published_champions
from volclass.seismic.rates import time_bins

log = logging.getLogger(__name__)

_FACTS = ["time", "magnitude", "amplitude", "amplitude_unit", "frequency_index", "frequency_type"]
_FACTS += ["family", "reason"]
_UNUSABLE = "not usable by the champion's preprocessing"


def classify_catalogue(project: Project, name: str) -> None:
    dataset, record = CataloguedEvents.of(project, name), ClassifiedCatalogue.of(project, name)
    events, card = every_event(dataset)[_FACTS], published_champions(project).get(dataset.kind)
    reason = incompatibility(dataset, card) if len(events) else "It has no events."
    if reason or card is None:
        note = f"{name} is not classified. {reason}"
    else:
        from volclass.datasets.exports import export_quakeml, export_tags

        champion = champion_for(dataset)
        found = predict_items(dataset, champion)
        confusions = period_confusions(champion.held_out(), found.classes)
        labelled = found.ids.get_indexer(events.index) >= 0
        events["reason"] = events["reason"].mask(~labelled & events["reason"].eq(""), _UNUSABLE)
        events = found.table.merge(
            events, "right", left_index=True, right_index=True, suffixes=("", "_of_event")
        )
        events["model_version"] = card.model_version
        events = with_peoples_labels(events.assign(event=events.index), peoples_labels(dataset))
        events = events.drop(columns="event")
        record.save(
            probabilities=found.probabilities,
            flags=found.flags,
            confusions=confusions,
            counts=_counts(events, found.classes, confusions).assign(
                model_version=card.model_version
            ),
            model=card.title,
        )
        results = events.loc[events["labelled_by"] != "", [*found.table, "labelled_by"]]
        export_quakeml(dataset, results, record.quakeml_path, card.synthetic)
        export_tags(dataset, results["label"], record.folder / "swarm_tags.csv")
        note = f"{name}: {labelled.sum():,} of {len(events):,} events classified by {card.title}."
        note += f" {SYNTHETIC_WARNING}" if card.synthetic else ""
    record.save(events=events.reset_index(names="event"), note=note)
    log.info(note)


def _counts(events: pd.DataFrame, classes: list[str], confusions: np.ndarray) -> pd.DataFrame:
    every, tables = every_class(events["label"], classes), {}
    for span, own in events.groupby(time_bins(events["time"]), observed=False):
        counts = class_counts(own, classes, confusions, every)
        tables[span.left, span.right] = counts.assign(unclassified=own["labelled_by"].eq("").sum())
    return pd.concat(tables, names=["start", "end", "class"]).reset_index()
