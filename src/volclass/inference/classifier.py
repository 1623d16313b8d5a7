"""Files in, labels and probabilities out. The commands and the server both come through here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from volclass.core.cache import measure_items
from volclass.core.errors import InputError
from volclass.core.progress import progress
from volclass.inference.card import PREDICTIONS_FILE, Card
from volclass.inference.inputs import Input
from volclass.inference.reasons import feature_reasons, neighbour_reasons
from volclass.learn.calibration import softmax
from volclass.learn.novelty import Familiarity
from volclass.learn.selection import top_classes

_CHUNK = 256

Loader = Callable[[], Any]
"""Gives what the kind's `input_maker` takes, such as a file's bytes or an RGBA grain."""


@dataclass(frozen=True)
class Classified:
    """Results by the position of each item."""

    table: pd.DataFrame
    """`label`, a probability for each class, and `unfamiliar`."""
    problems: dict[int, str] = field(default_factory=dict)
    reasons: dict[int, list[str]] = field(default_factory=dict)


class Classifier:
    """A model folder, with the preprocessing that its card describes."""

    def __init__(self, folder: Path) -> None:
        self.folder = Path(folder)
        self.card = Card.load(self.folder)
        self._familiarity = Familiarity.load(self.folder)

    @cached_property
    def _make_input(self) -> Callable[[Any], Input]:
        inputs = import_module(f"volclass.inference.{self.card.kind}_inputs")
        return inputs.input_maker(self.card, self.folder)

    @cached_property
    def model(self) -> Any:
        """A `Network` or `BoostedTrees`; each loads only its own library."""
        if self.card.network:
            from volclass.learn.vision.network import Network

            return Network.load(self.folder, self.card.network)
        from volclass.learn.boosting import BoostedTrees

        return BoostedTrees.load(self.folder)

    def warm_up(self) -> None:
        """Load now what the first item would otherwise wait for."""
        _ = self._make_input, self.model

    def classify(self, loaders: Sequence[Loader], explain: bool = False) -> Classified:
        """Classify each item that can be read. With `explain`, say why it got its label."""
        self.warm_up()
        tables = [self.classify_inputs([], []).table]
        problems: dict[int, str] = {}
        reasons: dict[int, list[str]] = {}
        for start in progress(range(0, len(loaders), _CHUNK), "Classifying"):
            chunk = loaders[start : start + _CHUNK]
            made = dict(enumerate(measure_items(self._load, chunk, "Reading"), start))
            problems |= {at: str(it) for at, it in made.items() if isinstance(it, InputError)}
            usable = {at: it for at, it in made.items() if isinstance(it, Input)}
            frames = [it.frame for it in usable.values()]
            features = [it.features for it in usable.values()]
            found = self.classify_inputs(frames, features, explain)
            tables.append(found.table.set_axis(pd.Index(list(usable), dtype=int)))
            reasons |= dict(zip(usable, found.reasons.values(), strict=explain))
        return Classified(pd.concat(tables), problems, reasons)

    def classify_inputs(self, frames: Any, features: Any, explain: bool = False) -> Classified:
        """Classify frames and rows of features that are already made; the card says which count."""
        card = self.card
        if not len(frames if card.network else features):
            return Classified(self._table(np.empty((0, len(card.classes))), np.empty(0, bool)))
        parts = [self.model.vectors(frames)] if card.network else []
        vectors = np.hstack(parts + ([np.asarray(features)] if card.features else []))
        probabilities = softmax(self.model.logits(vectors), card.temperature)
        table = self._table(probabilities, self._familiarity.unfamiliar(vectors))
        if not explain:
            return Classified(table)
        if card.network:
            reasons = neighbour_reasons(self._familiarity, vectors, card.classes)
        else:
            towards_label = self.model.contributions(vectors)[table.index, probabilities.argmax(1)]
            reasons = feature_reasons(towards_label, vectors, self._familiarity, card.features)
        return Classified(table, reasons=dict(enumerate(reasons)))

    def held_out(self) -> pd.DataFrame:
        """Training items, each with its `truth` and the `label` from a fit that never saw it."""
        return top_classes(pd.read_parquet(self.folder / PREDICTIONS_FILE))

    def _load(self, loader: Loader) -> Input:
        return self._make_input(loader())

    def _table(self, probabilities: np.ndarray, unfamiliar: np.ndarray) -> pd.DataFrame:
        classes = np.array(self.card.classes)
        table = pd.DataFrame(probabilities, columns=classes)
        table.insert(0, "label", classes[probabilities.argmax(axis=1)])
        return table.assign(unfamiliar=unfamiliar)
