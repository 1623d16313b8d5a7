"""Pictures of ash: segmenting, measuring, classifying and counting grains."""

import logging
import re
from collections.abc import Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import cast

import cv2
import numpy as np
import pandas as pd

from volclass.api.models import open_classifier
from volclass.ash.analysis import (
    Analysis,
    checked_labels,
    doubtful_grains,
    merge_views,
    random_grains,
    read_checks,
)
from volclass.ash.componentry import (
    SAMPLE_KEYS,
    Componentry,
    estimate_componentry,
    labelled_componentry,
)
from volclass.ash.features import measure_images
from volclass.ash.grains import Reading, read_grains, scan_blobs
from volclass.ash.index import describe_images
from volclass.ash.masks import portrait
from volclass.ash.model_input import AshPreprocessor
from volclass.ash.pictures import (
    MAX_SCAN_PIXELS,
    Remarks,
    encode_picture,
    read_picture,
    tell_remarks,
)
from volclass.ash.scans import CutOutFolder, Scan, cut_scan, distinct_stems, scan_stem, sizes
from volclass.ash.settings import (
    DEFAULT_COMPONENTRY,
    DEFAULT_SCANNING,
    ComponentrySettings,
    Preprocessing,
    ScanSettings,
)
from volclass.ash.shares import confusion_draws
from volclass.ash.sources import OVERLAY_SUFFIX, ImageFile, require_images, tell_problems
from volclass.ash.volcashdb_download import download_particles
from volclass.core.errors import InputError
from volclass.core.files import content_hash
from volclass.core.output import write_table
from volclass.core.parallel import map_items
from volclass.core.progress import progress
from volclass.core.synthetic import is_synthetic
from volclass.datasets.ash import AshPictures
from volclass.models.classifier import Classifier
from volclass.pipeline.editing import set_param
from volclass.pipeline.folder import Project

log = logging.getLogger(__name__)


_PORTRAIT_PX = 180
_SITE = "https://volcashdb.ipgp.fr"


def segment(
    scans: Sequence[Path], folder: Path, settings: ScanSettings = DEFAULT_SCANNING
) -> pd.DataFrame:
    """Write each whole grain as an RGBA PNG, an overlay of each scan, and `grains.csv`.

    Gives this call's rows of that table. What `folder` holds from other scans stays. Cut-outs from
    an earlier run on the same scan are replaced, unless a person's work would be lost.
    """
    folder = Path(folder)
    images = [image for image in require_images(scans) if not _is_own_cut_out(image, folder)]
    by_stem = dict(zip(distinct_stems([image.name for image in images]), images, strict=True))
    cut_outs = CutOutFolder(folder)
    cut_outs.check_namesakes({stem: image.name for stem, image in by_stem.items()})
    tables, problems, remarks = {}, {}, {}
    try:
        for stem, image in by_stem.items():
            try:
                tables[stem], remarks[image.name] = _write_scan(image, stem, cut_outs, settings)
            except InputError as error:
                problems[image.name] = str(error)
    finally:
        cut_outs.save()
    tell_remarks(remarks)
    tell_problems(problems, len(tables))
    if not tables:
        raise InputError(f"{folder} holds only cut-outs. Name the scans to segment.")
    return pd.concat(tables.values(), ignore_index=True)


def _is_own_cut_out(image: ImageFile, folder: Path) -> bool:
    return bool(scan_stem(image.name)) and image.path.resolve().is_relative_to(folder.resolve())


def _write_scan(
    image: ImageFile, stem: str, folder: CutOutFolder, settings: ScanSettings
) -> tuple[pd.DataFrame, Remarks]:
    preprocessing = Preprocessing(bit_depth=settings.bit_depth)
    picture = read_picture(image.read_unless_large(), MAX_SCAN_PIXELS, preprocessing)
    own_scale = None if settings.um_per_px else picture.um_per_px
    blobs, remarks = scan_blobs(picture.pixels), picture.remarks
    del picture  # Its pixels may have been copied without their alpha.
    scan, grains = cut_scan(blobs, settings.smallest_px)
    del blobs  # To make room for the files.
    table = scan.places(stem, settings.um_per_px or own_scale).assign(scan=image.name)
    files = dict(zip(table["image"], map_items(encode_picture, grains, "Writing"), strict=True))
    folder.replace_scan(stem, table, files | {f"{stem}{OVERLAY_SUFFIX}": scan.overlay()})
    scale = f" Its own scale is {own_scale:.4g} µm a pixel." if own_scale else ""
    log.info(f"{image.name}: {scan.summary}.{scale}")
    return table, remarks


def features(paths: Sequence[Path], bit_depth: int | None = None) -> pd.DataFrame:
    """`image` and the 33 features of each picture of a grain in files, folders and zips.

    `bit_depth` is that of pictures stored in 16 bits. A broken picture is named on standard error
    and left out.
    """
    images = require_images(paths)
    table, problems, remarks = measure_images(images, Preprocessing(bit_depth=bit_depth))
    tell_remarks(remarks)
    tell_problems({images[at].name: problem for at, problem in problems.items()}, len(table))
    table.insert(0, "image", [images[position].name for position in table.index])
    return table.reset_index(drop=True)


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
    shares = estimate_componentry(
        grains, classes, confusion_draws(classifier.held_out(), classes), settings
    )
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
            log.info(f"{source}: {read.scan.summary}.")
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
        log.warning(f"Passed over {again.sum()} cut-outs of scans that are classified whole.")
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


def componentry(
    paths: Sequence[Path],
    settings: ComponentrySettings = DEFAULT_COMPONENTRY,
    page: Path | None = None,
) -> Componentry:
    """The componentry of the grains that a person has labelled. It needs no model."""
    require_images(paths)
    pictures = describe_images(paths).reset_index(drop=True)
    if (unlabelled := pictures["label"].eq("")).all():
        raise InputError(
            "No picture has a label. Sort them into class folders, or add labels.csv. "
            "For labels from the gallery or questionnaire, see the project's report."
        )
    if unlabelled.any():
        log.warning(f"{unlabelled.sum()} pictures have no label, and are not counted.")
    pictures["sample"] = pictures["sample"].mask(pictures["sample"] == "", pictures["folder"])
    found = labelled_componentry(pictures, settings)
    if page:
        from volclass.report.ash_page import check_page, write_labelled_page

        check_page(page)
        write_labelled_page(found, page, is_synthetic(*map(Path, paths)))
    return found


def require_empty(folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty, and may hold your labels. Choose a new folder.")


def write_checks(analysis: Analysis, folder: Path) -> Path:
    """Write 50 random grains of each sample, and give the table in which to label them.

    Neither shows the model's label, which would sway the person who checks. The grains that are
    checked already come last, with their labels, so that the new table is complete by itself.
    """
    require_empty(folder := Path(folder))
    done = analysis.pictures[analysis.pictures["truth"] != ""]
    chosen = pd.concat([random_grains(analysis.grains), done])
    names = [f"{number:03d}.png" for number in range(1, len(chosen) + 1)]
    _write_cut_outs(analysis, chosen.assign(file=names), folder)
    sheet = chosen.assign(picture=names, label=chosen["truth"])[
        ["picture", "label", "sample", "image"]
    ]
    write_table(sheet, folder / "checks.csv")
    return folder / "checks.csv"


def add_doubtful(analysis: Analysis, count: int, project: Path | None = None) -> Path:
    """Add the `count` most doubtful grains, unlabelled, to the data set that trained the model.

    Gives a table of them for `volclass survey round --items`. The set's own folder is untouched.
    """
    found, name = Project.find(project), analysis.data_set
    if name not in found.params.ash:
        raise InputError(f"The model learnt from {name}, which is no ash data set of this project.")
    known = {image.name for image in AshPictures(found, name, "ash").files.values()}
    cut_out = {Path(image).name for image in known if scan_stem(image)}
    images = analysis.grains["image"].map(Path)
    present = images.map(lambda image: image.name in cut_out or str(image.resolve()) in known)
    if present.all():
        raise InputError(f"These grains are all in {name} already.")
    chosen = doubtful_grains(analysis.grains[~present], analysis.classes, count)
    if misread := [file for file in chosen["source"] if analysis.remarks[file].misread]:
        raise InputError(
            f"This model reads {misread[0]} wrongly, so its grains would spoil {name}. "
            "Retrain it first, with `dvc repro`."
        )
    digest = content_hash("".join(chosen["grain"] + chosen["image"]).encode())[:10]
    folder = Path("data/added", digest)
    chosen = chosen.assign(file=[f"{digest}-{number:04d}.png" for number in range(len(chosen))])
    added, table = found.params.ash[name].added, found.root / folder / "labels.csv"
    if folder not in added:
        if not table.exists():  # Otherwise it may have been filled in.
            _write_cut_outs(analysis, chosen, table.parent)
            write_table(chosen[["file", *SAMPLE_KEYS, "grain"]], table)
        set_param(found.root, ["ash", name, "added"], [*added, folder])
    return table


def _write_cut_outs(analysis: Analysis, chosen: pd.DataFrame, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    wanted = dict(list(chosen.groupby("source")))
    files = [analysis.files[name] for name in wanted]
    for batch in read_grains(files, analysis.preprocessing, analysis.smallest_px):
        for read in batch:
            for part, file in wanted[read.image.name][["part", "file"]].to_numpy():
                (folder / file).write_bytes(encode_picture(read.grains[part]))


def download(
    folder: Path,
    volcano: str | None = None,
    sample: str | None = None,
    limit: int | None = None,
    site: str | None = None,
) -> pd.DataFrame:
    """Fetch VolcAshDB's pictures with their labels and licence, and give the labels.

    `volcano` and `sample` keep the particles whose name contains them. A second call resumes.
    """
    site = site or _SITE
    if not site.startswith(("http://", "https://")):
        raise InputError(f"The site's address must begin with https://, unlike {site!r}.")
    # The site reads these as regular expressions.
    wanted = {"volc_name": volcano, "sample_code": sample}
    filters = {key: re.sub(r"([^\w -])", r"\\\1", text) for key, text in wanted.items() if text}
    return download_particles(Path(folder), site.rstrip("/").removesuffix("/api"), filters, limit)
