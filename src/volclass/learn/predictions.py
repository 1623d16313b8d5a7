"""What a classifier says of some items."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

FLAGS = ("unfamiliar",)
"""The yes-or-no columns of every result, in the CLI, the pipeline and the server alike."""
RESERVED_NAMES = {"item", "image", "event", "label", "onset", "warning", "model_version", *FLAGS}


@dataclass(frozen=True)
class Predictions:
    """A probability for each class of each item.

    Attributes
    ----------
    probabilities : pandas.DataFrame
        By item and class. `Classifier.classify` knows an item by its position.
    flags : pandas.DataFrame
        By item. `unfamiliar` marks one that is out of the training distribution.
    problems : mapping
        Why each item that was left out could not be used.
    reasons : mapping
        Why each item got its label, if that was asked for.
    vectors : mapping
        What the model's last step took for each item, if that was asked for.

    Examples
    --------
    >>> found = Predictions.of(["a", "b"], ["VT", "LP"], [[0.75, 0.25], [0.5, 0.5]])
    >>> found.label.tolist(), found.margin.tolist()
    (['VT', 'VT'], [0.5, 0.0])
    """

    probabilities: pd.DataFrame
    flags: pd.DataFrame
    problems: Mapping[Any, str] = field(default_factory=dict)
    reasons: Mapping[Any, list[str]] = field(default_factory=dict)
    vectors: Mapping[Any, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(cls, ids: Any, classes: Sequence[str], probabilities: Any, **flags: Any) -> Self:
        """From arrays. A flag that is not given is false."""
        table = pd.DataFrame(probabilities, pd.Index(ids), list(classes), dtype=float)
        every_flag = dict.fromkeys(FLAGS, False) | flags
        return cls(table, pd.DataFrame(every_flag, table.index, dtype=bool))

    @property
    def ids(self) -> pd.Index:
        return self.probabilities.index

    @property
    def classes(self) -> list[str]:
        return list(self.probabilities.columns)

    @property
    def label(self) -> pd.Series:
        """Each item's most probable class."""
        top = self.probabilities.to_numpy().argmax(axis=1)
        return pd.Series(np.take(self.classes, top), self.ids, str, "label")

    @property
    def margin(self) -> pd.Series:
        """How far each item's most probable class leads the next."""
        ranked = np.sort(self.probabilities.to_numpy())
        return pd.Series(ranked[:, -1] - ranked[:, -2], self.ids, name="margin")

    @property
    def table(self) -> pd.DataFrame:
        """`label`, a probability for each class, and the flags, indexed by item."""
        return pd.concat([self.label, self.probabilities, self.flags], axis=1)

    def to_frame(self, id_column: str = "item") -> pd.DataFrame:
        """The `table`, with the ids as its first column."""
        return self.table.reset_index(names=id_column)

    def take(self, ids: Any) -> Self:
        """Those of the given items, in that order."""
        return replace(self, probabilities=self.probabilities.loc[ids], flags=self.flags.loc[ids])
