"""List an ash data set's pictures with their labels and content hashes, and validate that."""

from collections import Counter
from pathlib import Path

import pandas as pd

from volclass.ash.index import SHARE, index_images, labels_source
from volclass.ash.sources import ImageFile, set_images
from volclass.core.errors import InputError
from volclass.core.files import content_hash
from volclass.core.labelled import misspellings
from volclass.core.output import write_table
from volclass.core.parallel import map_items
from volclass.core.progress import say
from volclass.pipeline.expectations import validate
from volclass.pipeline.items.ash_images import set_folders
from volclass.pipeline.project import Project


def run(project: Project, name: str) -> None:
    parts = [_index(project, path, prefix) for prefix, path in set_folders(project, name).items()]
    index = pd.concat(parts, ignore_index=True)
    index = index.fillna({column: "" for column in index if not column.startswith(SHARE)})
    write_table(index, project.set_dir(name, "index") / "index.parquet")
    classes = index["label"][index["label"] != ""].value_counts().sort_index()
    labelled = ", ".join(f"{count} {label}" for label, count in classes.items())
    say(f"{name}: {len(index)} pictures ({labelled or 'none labelled'}).")


def _index(project: Project, path: Path, prefix: str) -> pd.DataFrame:
    if not (images := set_images(path)):
        raise InputError(f"{path} holds no pictures.")
    index = index_images(path, list(images))
    index["content"] = map_items(_content, list(images.values()), "Hashing pictures")
    validate(project, "ash", _as_checked(index), labels_source(path))
    return index.drop(columns="row").assign(item=prefix + index["item"])


def _content(image: ImageFile) -> str:
    try:
        return content_hash(image.read())
    except InputError as error:  # The next stage names it and goes on.
        return content_hash(str(error).encode())


def _as_checked(index: pd.DataFrame) -> pd.DataFrame:
    """The index as the suite sees it: by row or file name, with what spans rows or columns."""
    shares = index.filter(like=SHARE).astype(float)
    checks = index.assign(
        label_misspells=index["label"].map(misspellings(Counter(filter(None, index["label"])))),
        smallest_share=shares.min(axis=1),
        sum_of_shares=shares.sum(axis=1, min_count=1),
    )
    places = [row or item for row, item in zip(index["row"].tolist(), index["item"], strict=True)]
    return checks.set_axis(pd.Index(places, dtype=object))
