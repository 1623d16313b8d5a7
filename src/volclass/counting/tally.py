"""A count in progress: its rounds, its labels and edits, and the shares that they give.

Every grain has a place in one random order. Counted rounds are dealt from the front of it, and show
no suggestion. Rounds with suggestions are dealt from the back, and are never counted. So the
counted grains stay a random pick, whatever else the person has seen. Once the model has seen the
sample, each round's grains are an even pick, which is first brought to the front.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd

from volclass.ash.componentry import (
    NOT_A_GRAIN,
    SAMPLE_KEYS,
    Componentry,
    SampleShares,
    checked_shares,
)
from volclass.ash.masks import cut_out
from volclass.ash.outline_edits import Tool, edit_outlines
from volclass.ash.pictures import MAX_SCAN_PIXELS, read_picture
from volclass.ash.scans import Scan
from volclass.ash.segmentation import Segmentation
from volclass.ash.settings import ComponentrySettings, Preprocessing
from volclass.ash.shares import even_pick, may_assist
from volclass.ash.sources import ImageFile, Source, picture_hash
from volclass.core.errors import InputError
from volclass.counting import store as stored
from volclass.counting.looks import Looks
from volclass.learn.adaptation import Adapted, SampleLearner, unit_rows
from volclass.learn.clusters import alike
from volclass.survey.database import Store

ROUND = 25
SUGGESTED_ROUND = 60
_PER_CLUSTER = 7


@dataclass(frozen=True)
class Sample:
    """The pictures that share their `SAMPLE_KEYS`, and their grains in random order."""

    keys: tuple[str, ...]
    pictures: pd.DataFrame
    grains: pd.DataFrame

    @property
    def title(self) -> str:
        return " ".join(self.keys).strip()

    @cached_property
    def dealt(self) -> pd.DataFrame:
        """The grains of the rounds that count."""
        return self.grains[(self.grains["round"] > 0) & (self.grains["suggested"] == "")]

    @cached_property
    def unfinished(self) -> list[int]:
        return sorted(map(int, self.dealt["round"][self.dealt["label"] == ""].unique()))

    @property
    def counted(self) -> pd.Index:
        """Half a round is no random pick, since like lies with like."""
        return self.dealt.index[~self.dealt["round"].isin(self.unfinished)]

    @property
    def left(self) -> pd.Index:
        return self.grains.index[self.grains["round"] == 0]

    def seen_outside(self, watch: str) -> str:
        """So that "none was seen" is never the last word when the person has seen some."""
        labelled = self.grains.index[self.grains["label"] == watch]
        if labelled.empty or labelled.isin(self.counted).any():
            return ""
        return f"But you labelled {len(labelled)} as {watch} outside the finished, counted rounds."

    def rounds(self, suggested: bool) -> list[int]:
        grains = self.grains[self.grains["suggested"] != ""] if suggested else self.dealt
        return sorted(map(int, grains["round"].unique()))


class Tally:
    """`pictures` and `grains` mirror the store. Each change puts new tables in their place."""

    pictures: pd.DataFrame
    grains: pd.DataFrame

    def __init__(
        self,
        folder: Path,
        store: Store,
        looks: Looks,
        settings: ComponentrySettings,
        sources: Mapping[str, Source],
    ) -> None:
        self.folder, self.store, self.looks, self._sources = folder, store, looks, sources
        self.definitions = stored.read_classes(store)
        self.classes = list(self.definitions)
        self.choices = [*self.classes, NOT_A_GRAIN]
        self.settings = settings.among(self.classes)
        self._learners: dict[tuple[str, ...], tuple[pd.Index, SampleLearner]] = {}
        self._scan: tuple[int, np.ndarray] | None = None
        self._reload()

    def sample(self, picture: int) -> Sample:
        keys = self.pictures.loc[picture, SAMPLE_KEYS]
        pictures = self.pictures[self.pictures[SAMPLE_KEYS].eq(keys).all(axis=1)]
        grains = self.grains[self.grains["picture"].isin(pictures.index)]
        return Sample(tuple(keys), pictures, grains)

    def samples(self) -> list[Sample]:
        first = self.pictures.drop_duplicates(SAMPLE_KEYS).sort_values(SAMPLE_KEYS)
        return [self.sample(picture) for picture in first.index]

    def shares(self, sample: Sample, provisional: bool = False) -> SampleShares:
        """From the finished rounds or, if `provisional`, from an unfinished one too."""
        labels = self._numbered(sample, sample.dealt.index if provisional else sample.counted)
        adapted = self._adapted(sample, labels)
        trained_on = sample.grains.index[labels >= 0].isin(self.looks.trained_on.copy())
        probabilities = adapted.cross_fitted if adapted and may_assist(trained_on) else None
        shares = checked_shares(sample.keys, self.classes, labels, probabilities)
        return replace(shares, suggested=int(sample.grains["suggested"].ne("").sum()))

    def componentry(self) -> Componentry:
        """Of the samples that have a finished round."""
        shares = map(self.shares, self.samples())
        return Componentry([sample for sample in shares if sample.checked], self.settings)

    def deal(self, sample: Sample) -> None:
        """The next grains to count, like with like."""
        if sample.left.empty:
            return
        grains = self._brought_forward(sample)
        if self.looks.has(list(grains)):
            vectors = self.looks.vectors(list(grains))
        else:
            vectors = np.array([_colour(stored.pixels(self.store, grain)) for grain in grains])
        self._add_round([(grains[rows], "") for rows in alike(unit_rows(vectors), _PER_CLUSTER)])

    def suggest(self, sample: Sample) -> None:
        """Deal grains that will not be counted, by the class that they most likely have."""
        labels = self._numbered(sample, sample.grains.index)
        if (grains := sample.left[-SUGGESTED_ROUND:]).empty:
            return
        if not (adapted := self._adapted(sample, labels)):
            raise InputError("There are no suggestions until the model has seen every grain.")
        table = pd.DataFrame(adapted.best, sample.grains.index, self.choices).loc[grains]
        surest = table.max(axis=1).sort_values(ascending=False).index
        best = table.idxmax(axis=1)[surest]
        self._add_round([(surest[best == name], name) for name in self.choices])

    def label(self, labels: Mapping[int, str]) -> None:
        """Within the caller's transaction. Call `show_labels` once that is committed."""
        for grain, label in labels.items():
            stored.update(self.store, "grains", [grain], label=label)

    def show_labels(self, labels: Mapping[int, str]) -> None:
        grains = self.grains.copy()
        grains.update(pd.Series(labels, name="label", dtype=str))
        self.grains = grains

    def describe(self, picture: int, **details: Any) -> None:
        """A picture of a single grain is described together with the others of its sample.

        So is a scan, in what its sample lacked. Any other change takes it out of that sample.
        """
        pictures = self.sample(picture).pictures
        single = pictures.index[pictures["preview_scale"].isna()]
        before = pictures.loc[picture, SAMPLE_KEYS]
        names = {key: details[key] for key in SAMPLE_KEYS}
        with self.store:
            if all(before[key] in ("", name) for key, name in names.items()):
                stored.update(self.store, "pictures", list(pictures.index), **names)
            ids = list(single) if picture in single else [picture]
            stored.update(self.store, "pictures", ids, **details)
        self._reload()

    def edit(self, picture: int, tool: Tool, stroke: np.ndarray) -> None:
        """A grain that is made from one in a round takes its place there, unlabelled."""
        if tool != "remove":
            pixels = self._scan_pixels(picture)
            stroke = stroke.clip(0, np.subtract(pixels.shape[1::-1], 1))
        ended, made = edit_outlines(tool, stroke, stored.outlines(self.store, picture))
        edit, stem = stored.last_edit(self.store, picture) + 1, self.pictures.at[picture, "stem"]
        parents = self.grains.loc[ended, ["round", "cluster", "place", "suggested"]]
        inherited = parents.to_dict("records")[0] if len(ended) == 1 else {}
        names = Scan(Segmentation(made, [], 0), b"", 1).places(str(stem))["image"]
        with self.store:
            stored.update(self.store, "grains", ended, ended_by=edit)
            for file, outline in zip(names, made, strict=True):
                facts = {"picture": picture, "made_by": edit, **inherited}
                stored.add_grain(self.store, file, cut_out(pixels, outline), outline, **facts)
        self._reload()

    def undo_edit(self, picture: int) -> None:
        with self.store:
            stored.undo_edit(self.store, picture)
        self._reload()

    def _reload(self) -> None:
        self.pictures = stored.read_pictures(self.store)
        self.grains = stored.read_grains(self.store)

    def _brought_forward(self, sample: Sample) -> pd.Index:
        """The next round's grains, which swap places in the order with those at its front."""
        ids, front, draws = sample.grains.index, sample.left[:ROUND], sample.grains["draw"]
        # A scan that was added late has grains ahead of those dealt, and must first catch up.
        is_behind = draws[front[0]] < sample.dealt["draw"][sample.dealt["made_by"] == 0].max()
        if is_behind or not self.looks.has(list(ids)):
            return front
        if adapted := self._adapted(sample, self._numbered(sample, ids)):
            probabilities = adapted.cross_fitted
        elif self.looks.classifier:
            probabilities = self.looks.probabilities(list(ids), self.choices)
        else:
            return front
        rows = even_pick(probabilities[ids.isin(sample.left)], ROUND, draws[sample.left].sum() % 1)
        picked = sample.left[rows]
        swapped = [*picked.difference(front, sort=False), *front.difference(picked, sort=False)]
        with self.store:
            for grain, other in zip(swapped, swapped[::-1], strict=True):
                stored.update(self.store, "grains", [grain], draw=draws[other])
        return picked

    def _add_round(self, clusters: list[tuple[pd.Index, str]]) -> None:
        (number,) = self.store.execute("SELECT max(round) + 1 FROM grains").fetchone()
        with self.store:
            for cluster, (grains, suggested) in enumerate(clusters):
                for place, grain in enumerate(grains):
                    where = {"round": number, "cluster": cluster, "place": place}
                    stored.update(self.store, "grains", [grain], suggested=suggested, **where)
        self._reload()

    def _numbered(self, sample: Sample, grains: pd.Index) -> np.ndarray:
        """For each of the sample's grains, its label's place among the `choices`, or −1."""
        labels = pd.Index(self.choices).get_indexer(sample.grains["label"])
        return np.where(sample.grains.index.isin(grains), labels, -1)

    def _adapted(self, sample: Sample, labels: np.ndarray) -> Adapted | None:
        ids, rows = sample.grains.index, np.flatnonzero(labels >= 0)
        if not rows.size or not self.looks.has(list(ids)):
            return None
        known, learner = self._learners.get(sample.keys, (None, None))
        if learner is None or not ids.equals(known):
            prior = self.looks.probabilities(list(ids), self.choices)
            learner = SampleLearner(self.looks.vectors(list(ids)), prior, ids.to_numpy())
            self._learners[sample.keys] = ids, learner
        return learner.adapt(rows, labels[rows])

    def _scan_pixels(self, picture: int) -> np.ndarray:
        if not self._scan or self._scan[0] != picture:
            row = self.pictures.loc[picture]
            source = self._sources.get(row["content"], ImageFile(Path(row["path"])))
            lost = f"The scan {row['stem']} has moved or changed. Run the command with its path."
            if isinstance(source, ImageFile) and not source.path.is_file():
                raise InputError(lost)
            if picture_hash(content := source.read_unless_large()) != row["content"]:
                raise InputError(lost)
            steps = Preprocessing(bit_depth=int(row["bit_depth"]) or None)
            self._scan = picture, read_picture(content, MAX_SCAN_PIXELS, steps).pixels
        return self._scan[1]


def _colour(grain: np.ndarray) -> np.ndarray:
    """Enough to group grains by, until the network has seen them."""
    lab = cv2.cvtColor(grain[..., :3], cv2.COLOR_RGB2Lab)
    mean, spread = cv2.meanStdDev(lab, mask=grain[..., 3].copy())
    return np.r_[mean[0], mean.ravel(), spread[0]]
