"""Adding the grains that a model is least sure of to its data set, for people to label."""

from pathlib import Path

from volclass.ash.componentry import SAMPLE_KEYS
from volclass.ash.scans import scan_stem
from volclass.core.errors import InputError
from volclass.core.files import content_hash
from volclass.core.output import write_table
from volclass.datasets.ash import AshPictures
from volclass.models.ash_analysis import Analysis
from volclass.pipeline.editing import set_param
from volclass.pipeline.folder import Project


def add_doubtful_grains(analysis: Analysis, count: int, root: Path | None) -> Path:
    project, name = Project.find(root), analysis.card.data_set
    if name not in project.params.ash:
        raise InputError(f"The model learnt from {name}, which is no ash data set of this project.")
    known = {image.name for image in AshPictures(project, name, "ash").files.values()}
    cut_out = {Path(image).name for image in known if scan_stem(image)}
    images = analysis.grains["image"].map(Path)
    present = images.map(lambda image: image.name in cut_out or str(image.resolve()) in known)
    if present.all():
        raise InputError(f"These grains are all in {name} already.")
    chosen = analysis.most_doubtful(analysis.grains[~present], count)
    if misread := [file for file in chosen["source"] if analysis.remarks[file].misread]:
        raise InputError(
            f"This model reads {misread[0]} wrongly, so its grains would spoil {name}. "
            "Retrain it first, with `dvc repro`."
        )
    digest = content_hash("".join(chosen["grain"] + chosen["image"]).encode())[:10]
    folder = Path("data/added", digest)
    chosen = chosen.assign(file=[f"{digest}-{number:04d}.png" for number in range(len(chosen))])
    added, table = project.params.ash[name].added, project.root / folder / "labels.csv"
    if folder not in added:
        if not table.exists():  # Otherwise it may have been filled in.
            analysis.write_cut_outs(chosen, table.parent)
            write_table(chosen[["file", *SAMPLE_KEYS, "grain"]], table)
        set_param(project.root, ["ash", name, "added"], [*added, folder])
    return table
