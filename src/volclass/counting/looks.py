"""A network's view of each grain, worked out while the person is already counting."""

import logging
from collections.abc import Callable, Sequence
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from volclass import __version__
from volclass.core.cache import ItemCache, cached
from volclass.core.errors import InputError
from volclass.core.tables import heading_key

if TYPE_CHECKING:
    from volclass.models.classifier import Classifier

log = logging.getLogger(__name__)

_CACHE_FILE = ".cache.sqlite"
_UNKNOWN_CLASS = 0.02
_Describe = Callable[[Sequence[np.ndarray]], np.ndarray]


class Looks:
    """By grain, a row of the model's probabilities, if there is a model, and then a vector."""

    def __init__(self, folder: Path, classifier: "Classifier | None", tag: str) -> None:
        self.classifier, self.rows = classifier, dict[int, np.ndarray]()
        self._cache_file, self._tag = folder / _CACHE_FILE, tag
        self._describe: tuple[str, _Describe] | None = None
        self.trained_on = set[int]()
        self.failure = ""

    def add(self, grains: Sequence[int], pixels: Callable[[int], np.ndarray]) -> None:
        name, describe = self._describe = self._describe or self._describer()
        cache = ItemCache(self._cache_file, f"{self._tag} {__version__} {name} ")
        keys = list(map(str, grains))
        rows = cached(lambda new: describe([pixels(grains[at]) for at in new]), keys, cache)
        if self.classifier:
            vectors = np.array(rows)[:, len(self.classifier.card.classes) :]
            self.trained_on.update(compress(grains, self.classifier.was_trained_on(vectors)))
        self.rows |= dict(zip(grains, rows, strict=True))

    def has(self, grains: Sequence[int]) -> bool:
        return all(grain in self.rows for grain in grains)

    def vectors(self, grains: Sequence[int]) -> np.ndarray:
        start = len(self.classifier.card.classes) if self.classifier else 0
        return np.array([self.rows[grain][start:] for grain in grains])

    def probabilities(self, grains: Sequence[int], classes: Sequence[str]) -> np.ndarray:
        """Before any label, up to a factor. The last of the `classes` is for what is no grain."""
        if not self.classifier:
            return np.tile([*np.ones(len(classes) - 1), _UNKNOWN_CLASS], (len(grains), 1))
        own = list(map(heading_key, self.classifier.card.classes))
        table = pd.DataFrame([self.rows[grain][: len(own)] for grain in grains], columns=own)
        wanted = list(map(heading_key, classes))
        return table.reindex(columns=wanted, fill_value=_UNKNOWN_CLASS).to_numpy()

    def _describer(self) -> tuple[str, _Describe]:
        from volclass.ash.masks import input_image

        if self.classifier:
            return self.classifier.card.fingerprint, self._classified
        from volclass.models.pretrained import frozen_embedder

        try:
            embed = frozen_embedder()
        except InputError as error:
            from volclass.ash.features import grain_features

            log.warning(f"{error} This count learns from shape, texture and colour instead.")
            return "features", lambda grains: np.array(list(map(grain_features, grains)))
        return "frozen", lambda grains: embed([input_image(one, embed.image_px) for one in grains])

    def _classified(self, grains: Sequence[np.ndarray]) -> np.ndarray:
        from volclass.ash.model_input import CutOut

        assert self.classifier
        found = self.classifier.classify(list(map(CutOut, grains)), vectors=True)
        for problem in found.problems.values():
            raise InputError(problem)
        return np.hstack([found.probabilities, list(found.vectors.values())], dtype=np.float32)
