"""Applying a kind's champion to a project's own items."""

import logging

from volclass.core.errors import InputError
from volclass.datasets import open_dataset
from volclass.datasets.dataset import Dataset
from volclass.learn.predictions import Predictions
from volclass.models.card import SYNTHETIC_WARNING, Card
from volclass.pipeline.folder import Project
from volclass.pipeline.records import CheckedCatalogue, ClassifiedCatalogue
from volclass.registry.published import champion_folder, published_champions

log = logging.getLogger(__name__)


def predict_items(dataset: Dataset) -> Predictions:
    """For every item that is usable by the champion's own version of the preprocessing."""
    if reason := _incompatibility(dataset, published_champions(dataset.project).get(dataset.kind)):
        raise InputError(reason)

    from volclass.models.classifier import Classifier

    if (folder := champion_folder(dataset.project, dataset.kind)) is None:
        raise InputError(_incompatibility(dataset, None))
    champion = Classifier(folder)
    if reason := _incompatibility(dataset, champion.card):
        raise InputError(reason)
    inputs = dataset.model_inputs(champion.preprocessor, champion.model.image_px)
    return champion.classify_inputs(inputs)


def classify_catalogue(project: Project, name: str) -> None:
    dataset, record = open_dataset(project, name), ClassifiedCatalogue.of(project, name)
    card = published_champions(project).get(dataset.kind)
    if (reason := _incompatibility(dataset, card)) or card is None:
        note = f"{name} is not classified. {reason}"
    else:
        from volclass.seismic.catalogues.quakeml import write_quakeml

        found = predict_items(dataset)
        table, events = found.to_frame("event"), CheckedCatalogue.of(project, name).events
        named = table.assign(model_version=card.model_version)
        record.save(events=named, probabilities=found.probabilities, flags=found.flags)
        write_quakeml(events, table, record.quakeml_path, card.synthetic)
        note = f"{name}: {len(table):,} events classified by {card.title}."
        note += f" {SYNTHETIC_WARNING}" if card.synthetic else ""
    record.save(note=note)
    log.info(note)


def _incompatibility(dataset: Dataset, card: Card | None) -> str:
    """Why the model of `card` must not classify the data set, or nothing if it may."""
    if card is None:
        return f"There is no {dataset.kind} champion yet."
    if card.synthetic and not dataset.synthetic and card.data_set != dataset.name:
        return f"The champion, {card.title}, is not applied to real data."
    ours = dataset.preprocessor().settings
    if differing := [key for key in ours if card.preprocessor.get(key) != ours[key]]:
        return f"The champion, {card.title}, was trained for another {differing[0]}."
    return ""
