"""Pictures of ash: segmenting, measuring, classifying and counting grains.

Pictures are given as a file, a folder, a zip, an array, a PIL image, or a list of any of those.
An array is rows by columns, in grey, RGB or RGBA, and gives the same numbers as its file. Pictures
in memory are named `picture-1`, `picture-2` and so on. A broken one is logged and left out.
"""

import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, overload

import pandas as pd

from volclass.ash.settings import (
    DEFAULT_COMPONENTRY,
    DEFAULT_SCANNING,
    ComponentrySettings,
    ScanSettings,
)
from volclass.ash.sources import Pictures, as_sources, require_images
from volclass.core.errors import InputError
from volclass.core.tables import TableSource

if TYPE_CHECKING:
    from volclass.ash.componentry import Componentry
    from volclass.ash.cut_outs import Grains
    from volclass.models.ash_analysis import Analysis
    from volclass.models.classifier import Classifier

__all__ = ["ComponentrySettings", "ScanSettings", "add_doubtful", "classify", "componentry"]
__all__ += ["count", "download", "features", "segment", "write_checks"]

log = logging.getLogger(__name__)


@overload
def segment(scans: Pictures, folder: None = None, settings: ScanSettings = ...) -> "Grains": ...
@overload
def segment(scans: Pictures, folder: str | Path, settings: ScanSettings = ...) -> pd.DataFrame: ...
def segment(
    scans: Pictures, folder: str | Path | None = None, settings: ScanSettings = DEFAULT_SCANNING
) -> "Grains | pd.DataFrame":
    """Cut each whole grain out of slide scans.

    Parameters
    ----------
    folder
        Where to write an RGBA PNG of each grain, an overlay of each scan, and `grains.csv`. An
        earlier run's cut-outs of the same scan are replaced, unless a person's work would be lost.
    settings
        The scale, the size of dust, and the bit depth.

    Returns
    -------
    Grains or pandas.DataFrame
        The `table`, `cut_outs` and `overlays`. With a `folder`, this call's rows of `grains.csv`.

    Examples
    --------
    >>> import numpy as np
    >>> scan = np.full((200, 300, 3), 250, np.uint8)
    >>> scan[50:110, 40:100] = scan[90:150, 180:260] = 60
    >>> grains = segment(scan, settings=ScanSettings(um_per_px=5))
    >>> grains.table["phi"].round(1).tolist(), grains.cut_outs[0].shape[2]
    ([1.6, 1.4], 4)
    """
    from volclass.ash.cut_outs import cut_grains, write_grains

    images = require_images(as_sources(scans))
    if folder is None:
        return cut_grains(images, settings)
    return write_grains(images, Path(folder), settings)


def features(paths: Pictures, bit_depth: int | None = None) -> pd.DataFrame:
    """Measure the shape, texture and colour of the one grain in each picture.

    Parameters
    ----------
    bit_depth
        The camera's, for pictures stored in 16 bits. By default it is tagged or inferred.

    Returns
    -------
    pandas.DataFrame
        `image` and the 33 features of Benet et al. (2023).

    Examples
    --------
    >>> from PIL import Image
    >>> cut_out = Image.new("RGBA", (60, 20), "grey").crop((-5, -5, 65, 25))
    >>> features(cut_out)[["image", "aspect_rat"]]
           image  aspect_rat
    0  picture-1         3.0
    """
    from volclass.ash.features import feature_table

    return feature_table(require_images(as_sources(paths)), bit_depth)


def count(
    paths: Pictures,
    folder: str | Path,
    model: "str | Path | Classifier | None" = None,
    classes: Sequence[str] = (),
    settings: ComponentrySettings = DEFAULT_COMPONENTRY,
    scanning: ScanSettings = DEFAULT_SCANNING,
    sample: Mapping[str, str] | None = None,
    port: int = 7702,
    ready: Callable[[str], None] = log.warning,
) -> "Componentry":
    """Serve the counting page until interrupted, and give the componentry of what was counted.

    Parameters
    ----------
    paths
        Scans, or pictures of single grains. With an empty list, the count in `folder` is resumed.
    folder
        Where every label is saved. It becomes a labelled set, with the shares and the page to hand
        on. Further scans can be added to it.
    model
        As for `classify`. If there is no champion either, a frozen network starts from nothing.
    classes
        By default the count's own, or the model's, or juvenile, lithic, altered and free_crystal.
    settings
        The class that matters most, and the margin and detection limit at which to stop.
    sample
        The `sample`, `date`, `size_fraction` and `volcano` of the pictures that are new to it.
    ready
        Called with the link, which only this machine can open.

    Examples
    --------
    >>> count("slide.tif", "counts", sample={"date": "2027-03-01"}, ready=print)  # doctest: +SKIP
    http://127.0.0.1:7702/9c1f0d6e5a4b43b2a7c8d9e0f1a2b3c4/
    """
    from volclass.counting.serving import open_tally, serve

    sources, classifier = as_sources(paths), _counting_model(model)
    given = classes, settings, scanning, sample or {}
    with open_tally(Path(folder), sources, classifier, *given) as tally:
        return serve(tally, port, ready)


def _counting_model(model: "str | Path | Classifier | None") -> "Classifier | None":
    """Unless one is named, the project's champion if it has one that has seen real ash."""
    from volclass.api.models import open_classifier
    from volclass.pipeline.folder import Project
    from volclass.registry.published import champion_folder

    if model is not None:
        return open_classifier("ash", model)
    try:
        folder = champion_folder(Project.find(), "ash")
    except InputError:
        return None
    from volclass.models.classifier import Classifier

    return champion if folder and not (champion := Classifier(folder)).card.synthetic else None


def classify(
    paths: Pictures,
    model: "str | Path | Classifier | None" = None,
    checked: TableSource | Sequence[TableSource] | None = None,
    settings: ComponentrySettings = DEFAULT_COMPONENTRY,
    scanning: ScanSettings = DEFAULT_SCANNING,
    page: str | Path | None = None,
    sample: Mapping[str, str] | None = None,
) -> "Analysis":
    """Label each grain in cut-outs, pictures and scans, and estimate each sample's componentry.

    Parameters
    ----------
    model
        A model's folder or MLflow URI, or an opened classifier. By default, the project's champion.
    checked
        A table, or several, of `image` and `label` for grains, picked at random, that a person
        labelled. The shares then rest on them, and the model learns their sample.
    page
        An HTML file to write.
    sample
        The `sample`, `date`, `size_fraction` and `volcano` of them all, in place of a labels.csv.

    Returns
    -------
    Analysis
        Its `table` has each grain's label and probabilities, and its `componentry` the shares.

    Examples
    --------
    >>> from tempfile import mkdtemp
    >>> from volclass.api.project import init
    >>> from volclass.demo.particles import write_particles
    >>> from volclass.pipeline import stages
    >>> write_particles((home := Path(mkdtemp())) / "mine", 60, seed=1)
    >>> project = init(home / "project", ash=home / "mine")
    >>> for stage in (stages.ash_index, stages.features, stages.split):  # As `dvc repro` does.
    ...     stage(project, "mine")
    >>> stages.train(project, "mine", "xgboost")
    >>> write_particles(home / "new", 12, seed=2)
    >>> analysis = classify(home / "new", project.model_dir("mine", "xgboost"))
    >>> list(analysis.table)[:7]
    ['image', 'label', 'altered', 'free_crystal', 'juvenile', 'lithic', 'unfamiliar']
    >>> write_checks(analysis, home / "check").name, add_doubtful(analysis, 3, project.root).name
    ('checks.csv', 'labels.csv')
    """
    from volclass.api.models import open_classifier
    from volclass.ash.index import tidy_details
    from volclass.models.ash_analysis import analyse
    from volclass.models.classifier import Classifier

    sources = as_sources(paths)
    if page:
        from volclass.report.ash_page import check_page, write_sample_page

        check_page(Path(page))
    sheets = [checked] if isinstance(checked, TableSource) else checked or []
    classifier = model if isinstance(model, Classifier) else open_classifier("ash", model)
    sample = sample and tidy_details(sample)
    analysis = analyse(sources, classifier, sheets, settings, scanning, sample, explain=bool(page))
    if page:
        write_sample_page(analysis, Path(page))
    return analysis


def write_checks(analysis: "Analysis", folder: str | Path) -> Path:
    """Write 50 random grains of each sample, and give the table in which to label them.

    Neither shows the model's label, which would sway the person who checks. Grains that are checked
    already come last, with their labels, so that the table is complete. `classify` has an example.
    """
    return analysis.write_checks(Path(folder))


def add_doubtful(analysis: "Analysis", count: int, project: str | Path | None = None) -> Path:
    """Add the `count` most doubtful grains, unlabelled, to the data set that trained the model.

    Gives a table of them for `volclass survey round --items`. The set's own folder is untouched.
    `classify` has an example.
    """
    from volclass.project.doubtful_grains import add_doubtful_grains

    return add_doubtful_grains(analysis, count, Path(project) if project else None)


def componentry(
    paths: Pictures | pd.DataFrame,
    settings: ComponentrySettings = DEFAULT_COMPONENTRY,
    page: str | Path | None = None,
    labels: Sequence[str] | None = None,
) -> "Componentry":
    """Give the componentry of grains that a person has labelled. It needs no model.

    Parameters
    ----------
    paths
        Pictures, or a DataFrame of `label` and any of `grain`, `sample`, `date`, `size_fraction`,
        `volcano` and `count`, which is how many grains a row stands for.
    page
        An HTML file to write.
    labels
        One for each picture, in place of class folders and labels.csv.

    Examples
    --------
    >>> grains = pd.DataFrame({"label": ["juvenile"] * 5 + ["lithic"] * 15})
    >>> componentry(grains).table()["share"].tolist()
    [0.25, 0.75]
    """
    from volclass.ash.componentry import labelled_componentry
    from volclass.ash.index import labelled_grains
    from volclass.core.synthetic import is_synthetic

    given = paths if isinstance(paths, pd.DataFrame) else as_sources(paths)
    found = labelled_componentry(labelled_grains(given, labels), settings)
    if page:
        from volclass.report.ash_page import check_page, write_labelled_page

        check_page(Path(page))
        files = [one for one in given if isinstance(one, Path)]
        write_labelled_page(found, Path(page), is_synthetic(*files))
    return found


def download(
    folder: str | Path,
    volcano: str | None = None,
    sample: str | None = None,
    limit: int | None = None,
    site: str | None = None,
) -> pd.DataFrame:
    """Fetch VolcAshDB's pictures with their labels and licence, and give the labels.

    `volcano` and `sample` keep the particles whose name contains them, `limit` keeps the first so
    many, and `site` is a mirror's address. A second call resumes.

    Examples
    --------
    >>> labels = download("kelud", volcano="Kelud", limit=100)  # doctest: +SKIP
    """
    from volclass.ash.volcashdb_download import download_particles

    return download_particles(
        Path(folder), site, {"volc_name": volcano, "sample_code": sample}, limit
    )
