"""`volclass ash classify`."""

from collections.abc import Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import cast

import cv2
import numpy as np
import pandas as pd

from volclass.api.models import open_classifier
from volclass.ash.analysis import Analysis, merge_views
from volclass.ash.checks import checked_labels, read_checks
from volclass.ash.componentry import componentry
from volclass.ash.confusion import confusion_draws
from volclass.ash.describing import describe_images
from volclass.ash.display import portrait
from volclass.ash.model_input import AshPreprocessor
from volclass.ash.pictures import encode_picture
from volclass.ash.reading import Reading, read_grains
from volclass.ash.remarks import Remarks, tell_remarks
from volclass.ash.scans import Scan, distinct_stems, sizes
from volclass.ash.settings import (
    DEFAULT_COMPONENTRY,
    DEFAULT_SCANNING,
    ComponentrySettings,
    ScanSettings,
)
from volclass.ash.sources import require_images, tell_problems
from volclass.core.progress import progress, say
from volclass.models.classifier import Classifier

_PORTRAIT_PX = 180


def classify(
    paths: Sequence[Path],
    model: str | Path | None = None,
    checked: Path | Sequence[Path] | None = None,
    settings: ComponentrySettings = DEFAULT_COMPONENTRY,
    scanning: ScanSettings = DEFAULT_SCANNING,
    page: Path | None = None,
    sample: Mapping[str, str] | None = None,
) -> Analysis:
    """Label each grain in cut-outs, pictures and scans, and work out each sample's componentry.

    `checked` is a table, or several, of `image` and `label` for grains, picked at random, that a
    person labelled. `page` is an HTML file to write. A broken picture is named and left out.
    `sample` gives the `sample`, `date`, `size_fraction` and `volcano` of them all, in place of a
    labels.csv beside them.
    """
    images = require_images(paths)
    if page:
        from volclass.report.ash_page import check_page, write_sample_page

        check_page(page)
    classifier = open_classifier("ash", model)
    classes = classifier.card.classes
    settings = settings.among(classes)
    sheets = [checked] if isinstance(checked, str | PathLike) else checked or []
    checks = {Path(sheet): read_checks(sheet, classes) for sheet in sheets}
    trained_with = cast(AshPreprocessor, classifier.preprocessor).steps
    preprocessing = trained_with.with_bit_depth(scanning.bit_depth)
    described = describe_images(paths, classes, sample)
    run = _Run(classifier, [image.name for image in images], explain=page is not None)
    batches = read_grains(images, preprocessing, scanning.smallest_px)
    for batch in progress(batches, "Batches of pictures"):
        run.add(batch)
    tell_remarks(run.remarks)
    tell_problems(run.problems, sum(map(len, run.tables)))
    pictures = _with_samples(_without_cut_twice(pd.concat(run.tables)), described)
    own_scales = pictures.pop("um_per_px").astype(float)
    pictures = pictures.join(sizes(pictures["area_px"], scanning.um_per_px or own_scales))
    pictures["truth"] = checked_labels(checks, list(pictures["image"]))
    grains = merge_views(pictures, classes)
    shares = componentry(grains, classes, confusion_draws(classifier.held_out(), classes), settings)
    analysis = Analysis(
        pictures,
        grains,
        classes,
        shares,
        run.scans,
        run.problems,
        files={image.name: image for image in images},
        remarks=run.remarks,
        preprocessing=preprocessing,
        smallest_px=scanning.smallest_px,
        model=classifier.card.title,
        data_set=classifier.card.data_set,
        synthetic=classifier.card.synthetic,
    )
    if page:
        write_sample_page(analysis, page)
    return analysis


class _Run:
    """Gathers the results of batch after batch, and lets their pixels go."""

    def __init__(self, classifier: Classifier, files: Sequence[str], explain: bool) -> None:
        self._classifier, self._explain = classifier, explain
        self._stems = dict(zip(files, distinct_stems(files), strict=True))
        self.tables: list[pd.DataFrame] = []
        self.scans: dict[str, Scan] = {}
        self.problems: dict[str, str] = {}
        self.remarks: dict[str, Remarks] = {}

    def add(self, batch: Sequence[Reading]) -> None:
        self.problems |= {read.image.name: read.problem for read in batch if read.problem}
        self.remarks |= {read.image.name: read.remarks for read in batch}
        if not (grains := [grain for read in batch for grain in read.grains]):
            return
        rows = pd.DataFrame([row for read in batch for row in self._rows(read)])
        found = self._classifier.classify([partial(np.asarray, g) for g in grains], self._explain)
        self.problems |= {rows["image"][at]: problem for at, problem in found.problems.items()}
        if self._explain:
            rows["portrait"] = [encode_picture(portrait(g, _PORTRAIT_PX), ".jpg") for g in grains]
            rows["reasons"] = pd.Series(found.reasons)
        names = {name: f"p:{name}" for name in self._classifier.card.classes}
        self.tables.append(rows.join(found.table.rename(columns=names), how="inner"))

    def _rows(self, read: Reading) -> list[dict[str, object]]:
        source, stem = read.image.name, ""
        names = [source] * len(read.grains)
        if read.scan:
            self.scans[source], stem = read.scan, self._stems[source]
            names = [str(Path(source, name)) for name in read.scan.places(stem)["image"]]
            say(f"{source}: {read.scan.summary}.")
        return [
            {"image": name, "source": source, "part": part, "scan": stem}
            | {"content": f"{read.content}:{part}", "area_px": cv2.countNonZero(grain[..., 3])}
            | {"um_per_px": read.um_per_px}
            for part, (name, grain) in enumerate(zip(names, read.grains, strict=True))
        ]


def _without_cut_twice(pictures: pd.DataFrame) -> pd.DataFrame:
    """`segment` names a cut-out as its grain is named on the scan."""
    names, on_scan = pictures["image"].map(lambda image: Path(image).name), pictures["scan"] != ""
    if (again := ~on_scan & names.isin(names[on_scan.to_numpy()])).any():
        say(f"Passed over {again.sum()} cut-outs of scans that are classified whole.")
    return pictures[~again.to_numpy()].reset_index(drop=True)


def _with_samples(pictures: pd.DataFrame, described: pd.DataFrame) -> pd.DataFrame:
    """Where no table says otherwise, a scan is a sample, and copies of a file are one grain."""
    table = pictures.join(described.drop(columns="label"), on="source")
    on_scan = table["scan"] != ""
    unnamed = table["scan"].where(on_scan, table["folder"])
    return table.assign(
        sample=table["sample"].mask(table["sample"] == "", unnamed),
        grain=table["grain"].mask(on_scan | table["grain"].eq(""), table["content"]),
    ).drop(columns=["scan", "folder", "content"])
