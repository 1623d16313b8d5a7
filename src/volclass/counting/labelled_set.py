"""A count's folder as a labelled set, which `init --ash` takes."""

import numpy as np

from volclass.ash.componentry import NOT_A_GRAIN, SAMPLE_KEYS
from volclass.core.files import replacing
from volclass.core.output import write_output
from volclass.core.synthetic import MARKER, mark_synthetic
from volclass.counting import store as stored
from volclass.counting.tally import Tally

_GRAINS_FOLDER = "grains"


def write_labelled_set(tally: Tally) -> None:
    """`labels.csv`, and those of the cut-outs that it lists which are not there yet."""
    counted = [grain for sample in tally.samples() for grain in sample.counted]
    grains = tally.grains.sort_index().join(tally.pictures, on="picture")
    folder, is_grain = tally.folder / _GRAINS_FOLDER, grains["label"] != NOT_A_GRAIN
    present = {file.name for file in folder.iterdir()} if folder.exists() else set()
    for grain, file in grains["file"][is_grain & ~grains["file"].isin(present)].items():
        with replacing(folder / file) as draft:
            draft.write_bytes(stored.png(tally.store, grain))
    is_spent = grains["label"].ne("") | grains["suggested"].ne("")
    table = grains.assign(
        file=f"{_GRAINS_FOLDER}/" + grains["file"],
        counted=np.select([grains.index.isin(counted), is_spent], ["yes", "no"], ""),
        scan=grains["stem"].where(grains["preview_scale"].notna(), ""),
    )
    columns = ["file", "label", *SAMPLE_KEYS, "counted", "scan", "number"]
    write_output(table.loc[is_grain, columns], tally.folder / "labels.csv")
    for file in present & {*stored.ended_files(tally.store), *grains["file"][~is_grain]}:
        (folder / file).unlink(missing_ok=True)
    if tally.pictures["synthetic"].any() and not (tally.folder / MARKER).exists():
        mark_synthetic(tally.folder)
