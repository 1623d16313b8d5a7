"""The labels that one study's ratings can give its items."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from volclass.labels.ratings import Ratings
from volclass.labels.soft import soft_labels
from volclass.learn.label_trial import hard_labels
from volclass.pipeline.params.ratings import SoftLabelParams

_EVENT = ["batch", "event"]


def cast_votes(ratings: Ratings) -> pd.DataFrame:
    """Each answer's vote, for its highest class; a tie splits it. Some answers cast none."""
    scores = ratings.scored[ratings.classes]
    best = scores.max(axis=1)
    # A rater who moved no slider up from where it rests has chosen nothing.
    moved_up = best > -1 if ratings.form == "one_sided" else best >= 0
    top = scores.eq(best, axis=0)[moved_up | scores.notna().all(axis=1)]
    return top.div(top.sum(axis=1), axis=0)


@dataclass(frozen=True)
class RaterLabels:
    """Every array has a row for each of `items`, and a column for each class."""

    ratings: Ratings
    rated: pd.Series
    """The item that each row of the ratings means; missing where there is none."""

    @cached_property
    def votes(self) -> pd.DataFrame:
        votes = cast_votes(self.ratings)
        return votes[self.rated[votes.index].notna()]

    @cached_property
    def items(self) -> pd.Index:
        """Those that have a vote."""
        return pd.Index(self.rated[self.votes.index].unique(), dtype=str).sort_values()

    def audited_votes(self) -> np.ndarray:
        """Shares of the votes. All zero for an item that was only picked for being doubtful."""
        selection = self.ratings.table.groupby(_EVENT)["selection"].transform("max")
        return self._by_item(self.votes[selection[self.votes.index] != "uncertain"])

    def majority(self, rng: np.random.Generator) -> np.ndarray:
        return hard_labels(self._by_item(self.votes), rng)

    def lone_rater(self, rng: np.random.Generator) -> np.ndarray:
        """Raters queue in a random order, and an item takes the vote of the first who rated it."""
        codes, raters = pd.factorize(self.ratings.table["rater"][self.votes.index])
        queue = self.votes.iloc[rng.permutation(len(raters))[codes].argsort(kind="stable")]
        return hard_labels(self._by_item(queue[~self.rated[queue.index].duplicated()]), rng)

    def soft(self, chosen: np.ndarray, params: SoftLabelParams) -> np.ndarray:
        """The `chosen` rows alone, from their ratings alone: labels are fitted across items."""
        table = self.ratings.scored
        table = table[self.rated[table.index].isin(self.items[chosen])]
        labels = self.label_events(Ratings(table, self.ratings.form), params)
        by_answer = table[_EVENT].join(labels.set_index(_EVENT), on=_EVENT)
        return np.asarray(self._by_item(by_answer[self.ratings.classes])[chosen])

    def label_events(self, ratings: Ratings, params: SoftLabelParams) -> pd.DataFrame:
        return soft_labels(ratings, params.method, params.temperature)

    def _by_item(self, answers: pd.DataFrame) -> np.ndarray:
        means = answers.groupby(self.rated[answers.index]).mean()
        return np.asarray(means.reindex(self.items, fill_value=0), float)
