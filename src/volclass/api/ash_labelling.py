"""Handing grains that were classified to people, to check or to rate."""

from pathlib import Path

import pandas as pd

from volclass.ash.analysis import Analysis
from volclass.ash.checks import doubtful_grains, random_grains
from volclass.ash.componentry import SAMPLE_KEYS
from volclass.ash.pictures import encode_picture
from volclass.ash.reading import read_grains
from volclass.ash.scans import scan_stem
from volclass.core.errors import InputError
from volclass.core.files import content_hash
from volclass.core.output import write_table
from volclass.datasets.ash import AshPictures
from volclass.pipeline.editing import set_param
from volclass.pipeline.folder import Project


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
