"""What a data set's labels are made from, kept so that each fit can make its own.

Raters' scales and weights, the sharpness and the paper's ICCs are fitted across items. Labels
that were made once from every rating would carry the held-out items' ratings into training.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from volclass.core.files import read_json, write_json
from volclass.core.labelled import class_key
from volclass.core.output import write_table
from volclass.core.verdicts import family_labels, leading_classes
from volclass.labels.ratings import COVERED, Ratings
from volclass.labels.settings import Method
from volclass.labels.soft import plain_labels, soft_labels


@dataclass(frozen=True)
class RatedItems:
    ratings: Ratings
    items: Mapping[str, str]
    """The item that each event means. Other events are not used."""

    def of(self, items: pd.Index) -> Ratings:
        meant = pd.Series(self.items, dtype=str)
        return self.ratings.only(self.ratings.table["event"].isin(meant.index[meant.isin(items)]))

    def covering(self, labels: pd.Series) -> "RatedItems":
        """With only those `COVERED` rows that give an item its label in `labels`."""
        table = self.ratings.scored
        wanted = table["event"].map(self.items).map(labels.to_dict())
        agrees = table[self.ratings.classes].idxmax(axis=1).eq(wanted)
        kept = replace(self.ratings, table=table).only(table["rater"].ne(COVERED) | agrees)
        return RatedItems(kept, {event: self.items[event] for event in kept.table["event"]})


@dataclass(frozen=True)
class LabelSources:
    own: pd.DataFrame
    """The labels that came with the items, by item and class."""
    studies: Sequence[RatedItems]
    method: Method
    temperature: float

    @property
    def classes(self) -> list[str]:
        rated = (name for study in self.studies for name in study.ratings.classes)
        return list(dict.fromkeys([*rated, *self.own.columns]))

    @property
    def items(self) -> pd.Index:
        rated = [item for study in self.studies for item in study.items.values()]
        return pd.Index([*rated, *self.own.index], dtype=str).unique()

    @property
    def by_people(self) -> pd.DataFrame:
        """The plain mean label of each item that people labelled one by one."""
        own = replace(self, studies=[study.covering(pd.Series()) for study in self.studies])
        return own.strata(own.items)[0]

    @property
    def overruled(self) -> pd.Index:
        """The items whose own label is not the one that their raters give."""
        if self.own.empty:
            return self.own.index
        rated = self.by_people.loc[self.own.index]
        return self.own.index[rated.idxmax(axis=1) != self.own.idxmax(axis=1)]

    def with_agreed_families(self, families: pd.Series) -> "LabelSources":
        """A family's label yields to a member's own, and holds only while no one disputes it."""
        given = self.by_people
        labels = family_labels(leading_classes(given), families).drop(given.index, errors="ignore")
        return replace(self, studies=[study.covering(labels) for study in self.studies])

    def labels(self, items: pd.Index) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The targets and the truth of `items`, from the ratings of those items alone."""
        return self._made(items, lambda found: soft_labels(found, self.method, self.temperature))

    def strata(self, items: pd.Index) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The same from plain means, so that no item's ratings move another item's stratum."""
        return self._made(items, plain_labels)

    def _made(
        self, items: pd.Index, label: Callable[[Ratings], pd.DataFrame]
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Raters' labels, else the item's own. Those asked for out of doubt only train.

        An item that was rated more than once gets the mean, weighted by raters.
        """
        targets, truth = np.zeros((2, len(items), len(self.classes)))
        for study in self.studies:
            if (ratings := study.of(items)).scored.empty:
                continue
            labels = label(ratings).reindex(columns=self.classes, fill_value=0).to_numpy(float)
            labels = labels * ratings.events[["raters"]].to_numpy()
            rows = items.get_indexer(ratings.events["event"].map(study.items))
            audited = ratings.selections == "audit"
            np.add.at(targets, rows, labels)
            np.add.at(truth, rows[audited], labels[audited])
        own = self.own.reindex(items, columns=self.classes, fill_value=0).to_numpy(float)

        def table(sums: np.ndarray) -> pd.DataFrame:
            totals = sums.sum(axis=1, keepdims=True)
            shares = np.divide(sums, totals, out=own.copy(), where=totals > 0)
            return pd.DataFrame(shares, items, self.classes)

        return table(targets), table(truth)

    def save(self, folder: Path) -> None:
        write_table(self.own.rename_axis("item").reset_index(), folder / "own.parquet")
        for number, study in enumerate(self.studies):
            study.ratings.save(folder / f"ratings_{number}.parquet")
        settings = {"method": self.method, "temperature": self.temperature}
        write_json(settings | {"items": [s.items for s in self.studies]}, folder / "sources.json")

    @classmethod
    def load(cls, folder: Path) -> "LabelSources":
        saved = read_json(folder / "sources.json")
        studies = [
            RatedItems(Ratings.load(folder / f"ratings_{number}.parquet"), items)
            for number, items in enumerate(saved.pop("items"))
        ]
        return cls(pd.read_parquet(folder / "own.parquet").set_index("item"), studies, **saved)


def spelt_alike(
    own: pd.DataFrame, studies: Sequence[RatedItems]
) -> tuple[pd.DataFrame, list[RatedItems]]:
    """`Free crystal` in a ratings file is the folder `free_crystal`."""
    spellings: dict[str, str] = {}
    own = own.rename(columns={name: spellings.setdefault(class_key(name), name) for name in own})
    return own, [replace(study, ratings=study.ratings.respelt(spellings)) for study in studies]


def usable_beside(
    own: pd.DataFrame, studies: Sequence[RatedItems], name: str, notes: list[str]
) -> pd.DataFrame:
    """The items' own labels, unless they share no class with the ratings. Adds to `notes`."""
    rated = {label for study in studies for label in study.ratings.classes}
    if not own.empty and rated.isdisjoint(own.columns):
        notes.append(f"The labels of {name} share no class with its ratings, so they are not used.")
        return own.iloc[:0, :0]
    ours, theirs = sorted(set(own.columns) - rated), sorted(rated - set(own.columns))
    if ours and theirs:
        notes.append(
            f"Only the labels of {name} have {', '.join(ours)}, and only its ratings have "
            f"{', '.join(theirs)}. Each is learnt as a class of its own; where two mean the same, "
            "give them one name."
        )
    return own
