"""Why an item got its label and not the runner-up: in words, and by training items like it."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from safetensors.numpy import load_file, save_file

from volclass.ash.feature_words import FEATURE_WORDS
from volclass.learn.examples import Examples
from volclass.learn.neighbours import Neighbours, reference_rows
from volclass.models.card import Card
from volclass.models.family import Model

# A served model has none of the pipeline's libraries.
if TYPE_CHECKING:
    from volclass.datasets.dataset import Dataset

_FEATURES_NAMED = 3
_NEIGHBOURS_NAMED = 10
_EXEMPLARS_FILE = "exemplars.safetensors"
_EXEMPLARS_PER_CLASS = 150


def top_two(probabilities: np.ndarray) -> np.ndarray:
    """Each row's likeliest class and the runner-up."""
    return np.argsort(-probabilities, axis=1, kind="stable")[:, :2]


def reasons(
    card: Card, model: Model, neighbours: Neighbours, vectors: np.ndarray, probabilities: np.ndarray
) -> Iterator[list[str]]:
    """The runner-up, and then only what favours the label over it."""
    shap_values, ranked = model.explain(vectors), top_two(probabilities)
    nearest = neighbours.labels[neighbours.by_distance(vectors)[:, :_NEIGHBOURS_NAMED]]
    for at, (label, second) in enumerate(ranked):
        lines = [f"Runner-up: {card.classes[second]} {probabilities[at, second]:.0%}"]
        votes = np.bincount(nearest[at], minlength=len(card.classes))
        if shap_values is not None:
            support = shap_values[at, label] - shap_values[at, second]
            ranks = [feature for feature in np.argsort(-support) if support[feature] > 0]
            known = [feature for feature in ranks if np.isfinite(vectors[at, feature])]
            high = vectors[at] > neighbours.centre
            words = dict.fromkeys(_in_words(card.features[n], high[n]) for n in known)
            if words:
                lines.append(f"For {card.classes[label]}: {', '.join([*words][:_FEATURES_NAMED])}")
        elif votes[label] == votes.max():
            share = f"{votes[label]} of its {votes.sum()} nearest training items"
            lines.append(f"{share} are {card.classes[label]}")
        yield lines


def _in_words(feature: str, high: bool) -> str:
    return FEATURE_WORDS.get(feature, (f"{feature} is low", f"{feature} is high"))[int(high)]


def save_exemplars(dataset: "Dataset", examples: Examples, seed: int, folder: Path) -> None:
    """Keep small pictures of some training items, by their place among the neighbours."""
    kept = examples.targets.idxmax(axis=1).iloc[reference_rows(len(examples.items), seed)]
    items = examples.items["item"][kept.index].reset_index(drop=True)
    shuffled = kept.reset_index(drop=True).sample(frac=1, random_state=seed)
    chosen = items[shuffled.groupby(shuffled).head(_EXEMPLARS_PER_CLASS).index]
    if pictures := dataset.exemplars(list(chosen)):
        files = (np.frombuffer(picture, np.uint8) for picture in pictures)
        save_file(dict(zip(map(str, chosen.index), files, strict=True)), folder / _EXEMPLARS_FILE)


class Exemplars:
    """The pictures that `save_exemplars` kept. A model may have none."""

    def __init__(self, folder: Path, neighbours: Neighbours) -> None:
        file, self._neighbours = folder / _EXEMPLARS_FILE, neighbours
        stored = load_file(file) if file.exists() else {}
        self._pictures = {int(place): picture.tobytes() for place, picture in stored.items()}

    def nearest(self, vector: np.ndarray, label: int, count: int) -> list[bytes]:
        """Of those with the class numbered `label`."""
        places = self._neighbours.by_distance(vector[None])[0]
        of_class = places[self._neighbours.labels[places] == label]
        return [self._pictures[place] for place in of_class if place in self._pictures][:count]
