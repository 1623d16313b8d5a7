"""Which sample, date and grain each of the pictures named on a command line belongs to."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from volclass.ash.componentry import SAMPLE_KEYS
from volclass.ash.index import index_images
from volclass.ash.scans import scan_stem
from volclass.ash.sources import find_images, is_zip, set_images
from volclass.ash.volcashdb import describe_names
from volclass.core.labelled import find_labels_table
from volclass.core.tables import heading_key


def describe_images(
    paths: Sequence[Path],
    classes: Sequence[str] | None = None,
    sample: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """By each picture's name: `label`, `grain` and `SAMPLE_KEYS`, "" where unknown, and `folder`.

    `folder` stands in for the sample where nothing else tells it. It is the named folder or zip,
    or a subfolder of it when those are not among a model's `classes`. What `sample` says holds
    wherever a zip's own table or a picture's name is silent, and no other table is read.
    """
    places: dict[Path, list[Path]] = {}
    for path in map(Path, paths):
        places.setdefault(path if path.is_dir() or is_zip(path) else path.parent, []).append(path)
    tables = [_describe(place, named, classes, sample is None) for place, named in places.items()]
    table = (
        pd.concat(tables)
        .reindex(columns=["label", "grain", *SAMPLE_KEYS, "folder"])
        .astype(str)
        .fillna("")
    )
    for key in set(SAMPLE_KEYS).intersection(sample or {}):
        table[key] = table[key].replace("", (sample or {})[key])
    table["sample"] = table["sample"].mask(table["sample"] == "", table.index.map(scan_stem))
    return table[~table.index.duplicated()]


def _describe(
    place: Path, named: list[Path], classes: Sequence[str] | None, beside: bool
) -> pd.DataFrame:
    names = [image.name for image in find_images(named)]
    folder = place.resolve().name
    if place not in named and not (beside and find_labels_table(place)):
        return describe_names(names).assign(folder=folder)
    images = set_images(place)
    index = index_images(place, list(images)).set_axis([image.name for image in images.values()])
    subfolders = index["label"].where(index["row"] == 0, "")
    known = set(map(heading_key, classes or ()))
    are_samples = classes is not None and known.isdisjoint(map(heading_key, subfolders))
    index["folder"] = subfolders.where(subfolders.ne("") & are_samples, folder)
    return index.reindex(names)
