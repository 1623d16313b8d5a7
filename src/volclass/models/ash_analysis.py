"""A classifier applied to pictures and scans of ash: grains, labels and componentry."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import cv2
import numpy as np
import pandas as pd

from volclass.ash.checks import checked_labels, random_grains, read_checks, require_empty
from volclass.ash.componentry import (
    NOT_A_GRAIN,
    SAMPLE_KEYS,
    Componentry,
    SampleShares,
    checked_shares,
    grain_numbers,
    model_shares,
    one_row_a_grain,
)
from volclass.ash.grains import Reading, read_grains
from volclass.ash.index import describe_images
from volclass.ash.model_input import AshPreprocessor, CutOut
from volclass.ash.pictures import Remarks, encode_picture, tell_remarks
from volclass.ash.portraits import portrait
from volclass.ash.scans import Scan, distinct_stems, sizes
from volclass.ash.settings import ComponentrySettings, Preprocessing, ScanSettings
from volclass.ash.shares import may_assist
from volclass.ash.sources import HeldImage, Source, require_images, tell_problems
from volclass.core.errors import InputError
from volclass.core.output import write_table
from volclass.core.progress import progress
from volclass.core.tables import TableSource, source_name
from volclass.learn.adaptation import SampleLearner
from volclass.learn.confusion import confusion_draws, one_against_rest
from volclass.learn.predictions import Predictions
from volclass.models.card import Card
from volclass.models.classifier import Classifier

log = logging.getLogger(__name__)

_PORTRAIT_PX = 180


@dataclass(frozen=True)
class Analysis:
    """What a model found in some pictures of ash."""

    pictures: pd.DataFrame
    """A row for each grain in each picture: `image`, `source` (the picture) and `part` (its number
    there), `truth` (a checked label), its sample and size; for a page, `portrait`."""
    predictions: Predictions
    """By the index of `pictures`."""
    grains: pd.DataFrame
    """The first row of each grain, however many pictures show it, with its `label` and flags, and
    its `unaided` label: the model's own, before it learnt from the checks."""
    grain_predictions: Predictions
    """By the index of `grains`: the mean over each one's pictures, corrected by any checks."""
    unaided: pd.DataFrame
    """Their probabilities before any checks."""
    componentry: Componentry
    scans: Mapping[str, Scan]
    problems: Mapping[str, str]
    """Why each picture or grain that was left out could not be used."""
    dust: pd.DataFrame
    """The rows that left `pictures` because a check says that they are not grains."""
    classifier: Classifier
    sources: Mapping[str, Source]
    remarks: Mapping[str, Remarks]
    preprocessing: Preprocessing
    smallest_px: float | None

    @property
    def card(self) -> Card:
        """The model's."""
        return self.classifier.card

    @property
    def table(self) -> pd.DataFrame:
        """`image`, `label`, a probability for each class, `unfamiliar`, any `checked` label, which
        overrules the model's, and `model_version`."""
        table, truth = self.pictures[["image"]].join(self.predictions.table), self.pictures["truth"]
        if truth.ne("").any():
            table = table.assign(label=truth.mask(truth == "", table["label"]), checked=truth)
        return table.assign(model_version=self.card.model_version)

    def most_doubtful(self, grains: pd.DataFrame, count: int) -> pd.DataFrame:
        """Those of the unchecked `grains` whose likeliest class leads the next by least."""
        margins = self.grain_predictions.margin[grains.index[grains["truth"] == ""]]
        return grains.loc[margins.sort_values(kind="stable").index[:count]]

    def write_checks(self, folder: Path) -> Path:
        require_empty(folder)
        done = self.pictures[self.pictures["truth"] != ""]
        chosen = pd.concat([random_grains(self.grains, self.unaided), done, self.dust])
        names = [f"{number:03d}.png" for number in range(1, len(chosen) + 1)]
        self.write_cut_outs(chosen.assign(file=names), folder)
        sheet = chosen.assign(picture=names, label=chosen["truth"])
        write_table(
            sheet[["picture", "label", "sample", "image", "area_px"]], folder / "checks.csv"
        )
        return folder / "checks.csv"

    def write_cut_outs(self, chosen: pd.DataFrame, folder: Path) -> None:
        """Cut out each `chosen` row's grain again, and save it as its `file`."""
        folder.mkdir(parents=True, exist_ok=True)
        wanted = dict(list(chosen.groupby("source")))
        sources = [self.sources[str(name)] for name in wanted]
        for batch in read_grains(sources, self.preprocessing, self.smallest_px):
            for read in batch:
                rows = wanted[read.image.name]
                for part, area_px, file in rows[["part", "area_px", "file"]].to_numpy():
                    if part >= len(read.grains) or _area_px(read.grains[part]) != area_px:
                        raise InputError(
                            f"{read.image.name} has changed or gone. Classify it again."
                        )
                    (folder / file).write_bytes(encode_picture(read.grains[part]))


def analyse(
    sources: Sequence[Path | HeldImage],
    classifier: Classifier,
    checked: Sequence[TableSource],
    settings: ComponentrySettings,
    scanning: ScanSettings,
    sample: Mapping[str, str] | None,
    explain: bool,
) -> Analysis:
    if classifier.card.kind != "ash":
        raise InputError(f"The model is for {classifier.card.kind} data, not for ash.")
    images, classes = require_images(sources), classifier.card.classes
    settings = settings.among(classes)
    checks = [(source_name(sheet), read_checks(sheet, classes)) for sheet in checked]
    steps = cast(AshPreprocessor, classifier.preprocessor).steps.with_bit_depth(scanning.bit_depth)
    described = describe_images(sources, classes, sample)
    run = _Run(classifier, [image.name for image in images], explain, explain or bool(checks))
    for batch in progress(read_grains(images, steps, scanning.smallest_px), "Batches of pictures"):
        run.add(batch)
    tell_remarks(run.remarks)
    tell_problems(run.problems, sum(map(len, run.tables)))
    pictures = pd.concat(run.tables)
    kept = ~_cut_twice(pictures)
    pictures = _with_samples(pictures[kept].reset_index(drop=True), described)
    pictures["truth"] = checked_labels(checks, pictures)
    is_dust = pictures["truth"].eq(NOT_A_GRAIN).groupby(grain_numbers(pictures)).transform("any")
    if is_dust.all():
        raise InputError(
            f"Every picture is checked as {NOT_A_GRAIN}, so there is nothing to count."
        )
    dust, pictures = pictures[is_dust], pictures[~is_dust].reset_index(drop=True)
    kept[kept] = ~is_dust.to_numpy()
    predictions = Predictions(
        pd.concat(part.probabilities for part in run.predictions)[kept].reset_index(drop=True),
        pd.concat(part.flags for part in run.predictions)[kept].reset_index(drop=True),
    )
    vectors = pictures.pop("vector")
    own_scales = pictures.pop("um_per_px").astype(float)
    pictures = pictures.join(sizes(pictures["area_px"], scanning.um_per_px or own_scales))
    grains = one_row_a_grain(pictures)
    numbers = grain_numbers(pictures)
    merged = _mean_by_grain(predictions, numbers).take(grains.index)
    if explain or checks:
        means = vectors.groupby(numbers).apply(lambda views: np.mean(list(views), axis=0))
        merged = replace(merged, vectors=dict(numbers[grains.index].map(means)))
    grains = grains.join([merged.label.rename("unaided"), merged.flags])
    samples, learnt = _estimate(grains, merged, classifier)
    unaided = merged.probabilities.copy()
    merged.probabilities.update(learnt)
    by_number = learnt.set_axis(numbers[learnt.index])
    predictions.probabilities.update(by_number.reindex(numbers).set_axis(numbers.index))
    return Analysis(
        pictures,
        predictions,
        grains.join(merged.label),
        merged,
        unaided,
        Componentry(samples, settings),
        run.scans,
        run.problems | dict.fromkeys(dust["image"], f"it is checked as {NOT_A_GRAIN}."),
        dust.assign(truth=NOT_A_GRAIN),
        classifier,
        {image.name: image for image in images},
        run.remarks,
        steps,
        scanning.smallest_px,
    )


def _estimate(
    grains: pd.DataFrame, found: Predictions, classifier: Classifier
) -> tuple[list[SampleShares], pd.DataFrame]:
    """Each sample's shares, and new probabilities for the grains of samples that have checks."""
    classes, samples, learnt = pd.Index(found.classes), [], [found.probabilities[:0]]
    confusion = confusion_draws(classifier.held_out(), found.classes)
    for keys, rows in grains.groupby(SAMPLE_KEYS):
        labels, unfamiliar = classes.get_indexer(rows["truth"]), int(rows["unfamiliar"].sum())
        if not (checked := np.flatnonzero(labels >= 0)).size:
            counts = np.bincount(classes.get_indexer(rows["unaided"]), minlength=len(classes))
            rates = [one_against_rest(confusion, at, counts) for at in range(len(classes))]
            samples.append(model_shares(keys, found.classes, counts, rates, unfamiliar))
            continue
        vectors = np.array([found.vectors[at] for at in rows.index])
        learner = SampleLearner(vectors, found.probabilities.loc[rows.index].to_numpy())
        adapted = learner.adapt(checked, labels[checked])
        learnt.append(pd.DataFrame(adapted.best, rows.index, classes))
        assists = may_assist(classifier.was_trained_on(vectors[checked]))
        probabilities = adapted.cross_fitted if assists else None
        shares = checked_shares(keys, found.classes, labels, probabilities)
        samples.append(replace(shares, unfamiliar=unfamiliar))
    return samples, pd.concat(learnt)


class _Run:
    """Gathers the results of batch after batch, and lets their pixels go."""

    def __init__(
        self, classifier: Classifier, files: Sequence[str], portraits: bool, vectors: bool
    ) -> None:
        self._classifier, self._portraits, self._vectors = classifier, portraits, vectors
        self._stems = dict(zip(files, distinct_stems(files), strict=True))
        self.tables: list[pd.DataFrame] = []
        self.predictions: list[Predictions] = []
        self.scans: dict[str, Scan] = {}
        self.problems: dict[str, str] = {}
        self.remarks: dict[str, Remarks] = {}

    def add(self, batch: Sequence[Reading]) -> None:
        self.problems |= {read.image.name: read.problem for read in batch if read.problem}
        self.remarks |= {read.image.name: read.remarks for read in batch}
        if not (grains := [grain for read in batch for grain in read.grains]):
            return
        rows = pd.DataFrame([row for read in batch for row in self._rows(read)])
        found = self._classifier.classify(list(map(CutOut, grains)), vectors=self._vectors)
        self.problems |= {rows["image"][at]: problem for at, problem in found.problems.items()}
        if self._portraits:
            rows["portrait"] = [encode_picture(portrait(g, _PORTRAIT_PX), ".jpg") for g in grains]
        rows["vector"] = pd.Series(found.vectors, dtype=object)
        self.tables.append(rows.loc[found.ids])
        self.predictions.append(replace(found, vectors={}))

    def _rows(self, read: Reading) -> list[dict[str, object]]:
        source, stem = read.image.name, ""
        names = [source] * len(read.grains)
        if read.scan:
            self.scans[source], stem = read.scan, self._stems[source]
            names = [str(Path(source, name)) for name in read.scan.places(stem)["image"]]
            log.info(f"{source}: {read.scan.summary}.")
        return [
            {"image": name, "source": source, "part": part, "scan": stem}
            | {"content": f"{read.content}:{part}", "area_px": _area_px(grain)}
            | {"um_per_px": read.um_per_px}
            for part, (name, grain) in enumerate(zip(names, read.grains, strict=True))
        ]


def _area_px(grain: np.ndarray) -> int:
    return cv2.countNonZero(grain[..., 3])


def _cut_twice(pictures: pd.DataFrame) -> np.ndarray:
    """`segment` names a cut-out as its grain is named on the scan."""
    names, on_scan = pictures["image"].map(lambda image: Path(image).name), pictures["scan"] != ""
    if (again := ~on_scan & names.isin(names[on_scan.to_numpy()])).any():
        log.warning(f"Passed over {again.sum()} cut-outs of scans that are classified whole.")
    return again.to_numpy()


def _with_samples(pictures: pd.DataFrame, described: pd.DataFrame) -> pd.DataFrame:
    """Where no table says otherwise, a scan is a sample, and copies of a file are one grain."""
    table = pictures.join(described.drop(columns="label"), on="source")
    on_scan = table["scan"] != ""
    unnamed = table["scan"].where(on_scan, table["folder"])
    return table.assign(
        sample=table["sample"].mask(table["sample"] == "", unnamed),
        grain=table["grain"].mask(on_scan | table["grain"].eq(""), table["content"]),
    ).drop(columns=["scan", "folder", "content"])


def _mean_by_grain(predictions: Predictions, grains: pd.Series) -> Predictions:
    """A flag holds if at least half of a grain's pictures have it."""
    probabilities = predictions.probabilities.groupby(grains).transform("mean")
    return Predictions(probabilities, predictions.flags.groupby(grains).transform("mean") >= 0.5)
