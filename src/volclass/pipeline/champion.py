"""Applying the champion to a project's own items."""

import pandas as pd

from volclass.core.errors import InputError
from volclass.core.files import read_json
from volclass.inference.card import Card
from volclass.pipeline.project import Project


def published_champions(project: Project) -> dict[str, Card]:
    """The champions' cards, as the last run of `publish` found them."""
    champions = read_json(project.champions_file) if project.champions_file.exists() else {}
    return {kind: Card.model_validate(champion["card"]) for kind, champion in champions.items()}


def misfit(project: Project, name: str, card: Card | None) -> str:
    """Why the model of `card` must not classify the data set, or nothing if it may."""
    if card is None:
        return f"There is no {project.kind(name)} champion yet."
    if card.synthetic and not project.set_is_synthetic(name) and card.data_set != name:
        return f"The champion, {card.title}, is not applied to real data."
    if card.window != project.window(name):
        return f"The champion, {card.title}, was trained for another window or band."
    return ""


def predict_items(project: Project, name: str) -> pd.DataFrame:
    """`item, label`, a probability for each class and `unfamiliar`, for every usable item."""
    kind = project.kind(name)
    if reason := misfit(project, name, published_champions(project).get(kind)):
        raise InputError(reason)

    from volclass.inference.classifier import Classifier
    from volclass.pipeline.items.frames import item_frames
    from volclass.registry.store import open_store

    with open_store(project.root) as store:
        if (version := store.champion(kind)) is None:
            raise InputError(misfit(project, name, None))
        classifier = Classifier(store.folder(version))
    card, folder = classifier.card, project.set_dir(name, "features")
    if reason := misfit(project, name, card):
        raise InputError(reason)
    items = pd.read_parquet(folder / "items.parquet")
    measured = pd.read_parquet(folder / "features.parquet")
    features = measured.iloc[:, card.feature_positions(list(measured))].to_numpy(float)
    frames = item_frames(project, name, items, card.network.size_px) if card.network else []
    return items[["item"]].join(classifier.classify_inputs(frames, features).table)
