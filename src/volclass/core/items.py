"""What every kind of item has: duplicates, pictures for a person, and a way into a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class ItemViews:
    """What an expert sees of an item. Nothing in it tells the place, time or station."""

    pictures: Mapping[str, bytes]
    """PNGs. Always `main` and `thumbnail`; an event adds `longer` and, if any, `stations`."""
    facts: Mapping[str, str] = field(default_factory=dict)
    """Such as {"Depth": "3.1 km"}."""


class Preprocessor(Protocol):
    """The steps from a file to a model's input. It is stored with each model trained on it."""

    column: ClassVar[str] = "file"
    """The column of a request to the model server."""
    requirements: ClassVar[str] = ""
    """The libraries that it needs in a server."""
    is_batched: ClassVar[bool] = False
    """Whether its items are small, and `features_of` many is faster than `features` of each.

    Small items keep the GIL, so they are read on one thread.
    """
    feature_names: ClassVar[Sequence[str]]

    @property
    def version(self) -> int:
        """Raised whenever an output changes. Every released version must go on working."""
        return 1

    @property
    def settings(self) -> dict[str, Any]:
        """What a data set must share with a model for the model to classify it."""
        return {}

    def read(self, source: Any) -> Any:
        """The item in a file's bytes, or at its path. A bad one raises `InputError`."""

    def features(self, item: Any) -> np.ndarray:
        """The values of `feature_names`."""

    def features_of(self, items: Sequence[Any]) -> np.ndarray:
        """A row of `features` for each."""
        return np.reshape(list(map(self.features, items)), (len(items), len(self.feature_names)))

    def image(self, item: Any, size_px: int) -> np.ndarray:
        """The square RGBA picture that a network takes."""
        raise NotImplementedError(f"{type(self).__name__} makes no input for a network.")

    def describe(self) -> str:
        """A sentence for the model's card, if its user should know something."""
        return ""

    def save(self, folder: Path) -> None:
        """Write whatever `load` needs besides the version and settings."""

    @classmethod
    def load(cls, folder: Path, version: int, settings: Mapping[str, Any]) -> Self:
        return cls()


def duplicate_groups(
    items: pd.DataFrame, pairs: np.ndarray | None = None, within: Sequence[str] = ("sample",)
) -> np.ndarray:
    """A number for each item, shared by all that show the same thing.

    Those are items with the same `content` or `family`, the same `grain` name `within` a sample,
    which may number its grains from 1, or any of the `pairs` of rows.

    >>> items = pd.DataFrame({"grain": ["a", "a", "", ""], "content": ["x", "y", "y", "z"]})
    >>> duplicate_groups(items).tolist()
    [0, 0, 0, 1]
    >>> duplicate_groups(pd.DataFrame({"family": ["F1", "", "F1", ""]})).tolist()
    [0, 1, 0, 2]
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    names = items.reindex(columns=[*within, "grain", "content", "family"]).astype(str).fillna("")
    rows = pd.Series(np.arange(len(items)), names.index)
    edges = [np.empty((0, 2), int) if pairs is None else pairs]
    for *scope, key in [(*within, "grain"), ("content",), ("family",)]:
        alike = [names[column].to_numpy() for column in (*scope, key)]
        first = rows.groupby(alike).transform("min")
        edges.append(np.column_stack([rows, first])[names[key].to_numpy() != ""])
    links = np.concatenate(edges)
    graph = coo_array((np.ones(len(links)), links.T), shape=(len(rows), len(rows)))
    return np.asarray(connected_components(graph, directed=False)[1])
