"""Files in, labels and probabilities out. The commands and the server both come through here."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from volclass.core.cache import measure_items
from volclass.core.errors import InputError
from volclass.core.items import Preprocessor
from volclass.core.parallel import Workers
from volclass.core.progress import progress
from volclass.datasets import preprocessor_type
from volclass.learn.examples import Inputs
from volclass.learn.metrics import softmax
from volclass.learn.neighbours import Neighbours
from volclass.learn.predictions import Predictions
from volclass.models import model_family
from volclass.models.card import ModelFolder
from volclass.models.family import Model
from volclass.models.reasons import Exemplars, reasons

_CHUNK = 256
_ROWS_AT_ONCE = 2000


class Classifier:
    """A trained model, with the preprocessing that it was trained with.

    `volclass.api.models.open_classifier` opens one. The examples run in a project whose ash
    pictures are in the folder `grains`.

    Attributes
    ----------
    card : Card
        What it is, what it was trained on, and its scores.
    folder : pathlib.Path
        Where it is stored.

    Examples
    --------
    >>> Classifier("models/grains/xgboost").card.model
    'xgboost'
    """

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self.card = ModelFolder(self.folder).card

    @property
    def classes_(self) -> np.ndarray:
        """The classes, in the order of the columns of `predict_proba`.

        Examples
        --------
        >>> Classifier("models/grains/xgboost").classes_.tolist()
        ['altered', 'free_crystal', 'juvenile', 'lithic']
        """
        return np.array(self.card.classes)

    @cached_property
    def preprocessor(self) -> Preprocessor:
        card = self.card
        return preprocessor_type(card.kind).load(self.folder, card.preprocessing, card.preprocessor)

    @cached_property
    def model(self) -> Model:
        return model_family(self.card.family).load(self.folder, self.card.settings)

    def warm_up(self) -> None:
        """Load now what the first item would otherwise wait for."""
        if unknown := set(self.card.features) - set(self.preprocessor.feature_names):
            raise InputError(f"{self.card.title} needs {min(unknown)}, which is not measured.")
        _ = self.model, self._neighbours

    def predict(self, items: Any) -> np.ndarray:
        """The most probable class of each item.

        Parameters
        ----------
        items
            One item or a list, as for `classify`. One that cannot be read raises `InputError`.

        Returns
        -------
        numpy.ndarray
            The name of a class for each item.

        Examples
        --------
        >>> pictures = sorted(Path("grains/free_crystal").glob("*.png"))[:2]
        >>> Classifier("models/grains/xgboost").predict(pictures).tolist()
        ['free_crystal', 'free_crystal']
        """
        return np.asarray(self._all_of(items).label, str)

    def predict_proba(self, items: Any) -> np.ndarray:
        """The calibrated probability of each class.

        Parameters
        ----------
        items
            As for `predict`.

        Returns
        -------
        numpy.ndarray
            A row for each item, and a column for each of `classes_`.

        Examples
        --------
        >>> picture = next(Path("grains/lithic").glob("*.png"))
        >>> found = Classifier("models/grains/xgboost").predict_proba(picture)
        >>> found.shape, round(float(found.sum()), 6)
        ((1, 4), 1.0)
        """
        return np.asarray(self._all_of(items).probabilities)

    def classify(self, items: Any, explain: bool = False, vectors: bool = False) -> Predictions:
        """Classify each item that can be read, and say why the others cannot.

        Parameters
        ----------
        items
            One item or a list. An item is a path, a file's bytes, a function that gives those, an
            ObsPy `Stream` or `Trace` for an earthquake model, or a picture for an ash model. A
            DataFrame holds features, which are taken as they are, with no station correction.
        explain : bool
            Also say why each got its label.
        vectors : bool
            Also give each one's features or embedding.

        Returns
        -------
        Predictions
            By the position of each item.

        Examples
        --------
        >>> picture = next(Path("grains/lithic").glob("*.png"))
        >>> found = Classifier("models/grains/xgboost").classify([picture, "absent.png"])
        >>> list(found.table), list(found.problems)
        (['label', 'altered', 'free_crystal', 'juvenile', 'lithic', 'unfamiliar'], [1])
        """
        self.warm_up()
        if isinstance(items, pd.DataFrame):
            return self.classify_inputs(Inputs(self._features_in(items)), explain, vectors)
        is_stack = isinstance(items, np.ndarray) and items.ndim in (1, 4)
        several = is_stack or isinstance(items, list | tuple | Iterator | pd.Series | pd.Index)
        sources = list(items) if several else [items]
        parts, problems = [], dict[int, str]()
        workers: Workers = "one" if self.preprocessor.is_batched else "threads"
        for start in progress(range(0, max(len(sources), 1), _CHUNK), "Classifying"):
            some = sources[start : start + _CHUNK]
            chunk = measure_items(self._read, some, "Reading", workers=workers)
            made = dict(enumerate(chunk, start))
            problems |= {at: str(it) for at, it in made.items() if isinstance(it, InputError)}
            usable = {at: it for at, it in made.items() if isinstance(it, tuple)}
            names = list(self.preprocessor.feature_names) if self.card.features else []
            rows: Any = [row for row, _ in usable.values()]
            if names and self.preprocessor.is_batched:
                rows = self.preprocessor.features_of(rows)
            values = np.reshape(rows, (len(usable), len(names)))
            features = pd.DataFrame(values, pd.Index(usable, int), names)
            images = [image for _, image in usable.values()]
            parts.append(self.classify_inputs(Inputs(features, images), explain, vectors))
        return _joined(parts, problems)

    def classify_inputs(
        self, inputs: Inputs, explain: bool = False, vectors: bool = False
    ) -> Predictions:
        """Classify items whose features or pictures are already made."""
        card, ids = self.card, inputs.features.index
        if ids.empty:
            return Predictions.of(ids, card.classes, np.empty((0, len(card.classes))))
        if len(ids) > _ROWS_AT_ONCE:
            runs = np.array_split(np.arange(len(ids)), len(ids) // _ROWS_AT_ONCE + 1)
            parts = (self.classify_inputs(inputs.take(run), explain, vectors) for run in runs)
            return _joined(list(parts), {})
        rows = self.model.vectors(replace(inputs, features=inputs.features[list(card.features)]))
        probabilities = softmax(self.model.logits(rows), card.temperature)
        unfamiliar = self._neighbours.unfamiliar(rows)
        return replace(
            Predictions.of(ids, card.classes, probabilities, unfamiliar=unfamiliar),
            reasons=dict(zip(ids, self.reasons(rows, probabilities), strict=True))
            if explain
            else {},
            vectors=dict(zip(ids, rows, strict=True)) if vectors else {},
        )

    def reasons(self, vectors: np.ndarray, probabilities: np.ndarray) -> list[list[str]]:
        """For each row, the runner-up, and what favours the likeliest class over it."""
        return list(reasons(self.card, self.model, self._neighbours, vectors, probabilities))

    def was_trained_on(self, vectors: np.ndarray) -> np.ndarray:
        """Whether each row is a training item's, under any name. It knows up to 4,000 of them."""
        return self._neighbours.are_references(vectors)

    @cached_property
    def exemplars(self) -> Exemplars:
        return Exemplars(self.folder, self._neighbours)

    def held_out(self) -> pd.DataFrame:
        """Training items, each with its `truth` and the `label` from a fit that never saw it."""
        return ModelFolder(self.folder).held_out().widest().top_classes()

    @cached_property
    def _neighbours(self) -> Neighbours:
        return Neighbours.load(self.folder)

    def _all_of(self, items: Any) -> Predictions:
        found = self.classify(items)
        for position, problem in found.problems.items():
            raise InputError(f"Item {position + 1}: {problem}")
        return found

    def _features_in(self, table: pd.DataFrame) -> pd.DataFrame:
        if self.model.image_px:
            raise InputError(f"{self.card.title} needs the items themselves, not their features.")
        if absent := [name for name in self.card.features if name not in table]:
            raise InputError(f"The table has no column {absent[0]}, a feature of the model.")
        return table.reset_index(drop=True)

    def _read(self, source: Any) -> tuple[Any, np.ndarray | None]:
        """The item's features, or the item if it is measured with others; and any picture."""
        source = source() if callable(source) else source
        try:
            item = self.preprocessor.read(Path(source) if isinstance(source, str) else source)
        except OSError as error:
            raise InputError(f"{error.filename}: {error.strerror}.") from None
        image = self.preprocessor.image(item, size_px) if (size_px := self.model.image_px) else None
        if not self.card.features:
            return [], image
        return item if self.preprocessor.is_batched else self.preprocessor.features(item), image


def _joined(parts: Sequence[Predictions], problems: dict[int, str]) -> Predictions:
    return Predictions(
        pd.concat(part.probabilities for part in parts),
        pd.concat(part.flags for part in parts),
        problems,
        {at: why for part in parts for at, why in part.reasons.items()},
        {at: vector for part in parts for at, vector in part.vectors.items()},
    )
