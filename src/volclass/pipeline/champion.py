"""Applying the champion to a project's own items."""

from typing import TYPE_CHECKING

import pandas as pd

from volclass.core.errors import InputError
from volclass.core.files import read_json
from volclass.inference.card import Card
from volclass.pipeline.project import Project

if TYPE_CHECKING:
    from volclass.inference.classifier import Classifier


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
    predicted = predict_set(project, name)
    items = pd.read_parquet(project.set_dir(name, "features") / "items.parquet", columns=["item"])
    return items.merge(predicted)


def predict_set(project: Project, name: str) -> pd.DataFrame:
    """The same for every item that is usable by the champion's own version of the preprocessing."""
    kind = project.kind(name)
    if reason := misfit(project, name, published_champions(project).get(kind)):
        raise InputError(reason)

    from volclass.inference.classifier import Classifier
    from volclass.registry.store import open_store

    with open_store(project.root) as store:
        if (version := store.champion(kind)) is None:
            raise InputError(misfit(project, name, None))
        classifier = Classifier(store.folder(version))
    if reason := misfit(project, name, classifier.card):
        raise InputError(reason)
    items, table = (_grains if kind == "ash" else _events)(project, name, classifier)
    return pd.DataFrame({"item": items}, dtype=str).join(table, how="inner")


def _events(project: Project, name: str, model: "Classifier") -> tuple[list[str], pd.DataFrame]:
    from volclass.pipeline.items.event_frames import framed
    from volclass.pipeline.items.event_measures import model_features, model_windows

    card, window = model.card, project.params.event_sets[name].window
    if card.network:
        windows = model_windows(project, name, card, model.folder)
        frames = framed(windows.values(), window, card.network.size_px)
        return list(windows), model.classify_inputs(frames, []).table
    measured = model_features(project, name, card, model.folder)
    features = measured.iloc[:, card.feature_positions(list(measured))].to_numpy(float)
    return list(measured.index), model.classify_inputs([], features).table


def _grains(project: Project, name: str, model: "Classifier") -> tuple[list[str], pd.DataFrame]:
    from volclass.pipeline.items.ash_model_inputs import model_inputs

    items = pd.read_parquet(project.set_dir(name, "features") / "items.parquet")
    items, frames, features = model_inputs(project, name, items, model.card, model.folder)
    return list(items["item"]), model.classify_inputs(frames, features).table
