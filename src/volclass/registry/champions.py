"""Applying a kind's champion to a project's own items."""

from typing import TYPE_CHECKING

from volclass.core.errors import InputError
from volclass.datasets.dataset import Dataset
from volclass.learn.predictions import Predictions
from volclass.models.card import Card
from volclass.registry.published import champion_folder, published_champions

if TYPE_CHECKING:
    from volclass.models.classifier import Classifier


def champion_for(dataset: Dataset) -> "Classifier":
    """The champion of its kind, which must be one that may classify it."""
    if reason := incompatibility(dataset, published_champions(dataset.project).get(dataset.kind)):
        raise InputError(reason)

    from volclass.models.classifier import Classifier

    if (folder := champion_folder(dataset.project, dataset.kind)) is None:
        raise InputError(incompatibility(dataset, None))
    champion = Classifier(folder)
    if reason := incompatibility(dataset, champion.card):
        raise InputError(reason)
    return champion


def predict_items(dataset: Dataset, champion: "Classifier | None" = None) -> Predictions:
    """For every item that is usable by the champion's own version of the preprocessing."""
    champion = champion or champion_for(dataset)
    inputs = dataset.model_inputs(champion.preprocessor, champion.model.image_px)
    return champion.classify_inputs(inputs)


def incompatibility(dataset: Dataset, card: Card | None) -> str:
    """Why the model of `card` must not classify the data set, or nothing if it may."""
    if card is None:
        return f"There is no {dataset.kind} champion yet."
    if card.synthetic and not dataset.synthetic and card.data_set != dataset.name:
        return f"The champion, {card.title}, is not applied to real data."
    ours = dataset.preprocessor().settings
    if differing := [key for key in ours if card.preprocessor.get(key) != ours[key]]:
        return f"The champion, {card.title}, was trained for another {differing[0]}."
    return ""
