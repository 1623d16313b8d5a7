"""What is known of each picture: its label, grain, sample and date."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd

from volclass.ash.componentry import SAMPLE_KEYS, grain_numbers, is_uncounted
from volclass.ash.copies import format_copies
from volclass.ash.scans import scan_stem
from volclass.ash.sources import (
    HeldImage,
    ImageFile,
    content_of,
    find_images,
    is_zip,
    require_images,
    set_images,
    zipped_files,
)
from volclass.ash.volcashdb import CLASSES, SHEET_NAME, describe_names, read_sheet
from volclass.core.errors import InputError
from volclass.core.files import find_files
from volclass.core.labelled import SHARE_HEADING, find_labels_table, index_folder
from volclass.core.output import FRACTION_COLUMNS, unsigned_fractions
from volclass.core.parallel import map_items
from volclass.core.tables import Table, heading_key, read_table
from volclass.core.verdicts import leading_classes

log = logging.getLogger(__name__)

_MOST_TALLIED = 1_000_000
_MOST_NAMED = 20
_EXTRAS = {"subtype": ["sub_type"], "sharpest_view": [], "counted": []}
_SPELLINGS = {"file": ["filename", "image", "path"], **_EXTRAS}


class ImageIndex(NamedTuple):
    items: pd.DataFrame
    """The columns of `index_folder`, and `subtype`, `sharpest_view` and `counted` where known."""
    shares: pd.DataFrame
    """For the same rows, the share of each class that a label is divided among, or NaN."""


def index_images(path: Path, items: Sequence[str]) -> ImageIndex:
    """Describe the pictures that `set_images(path)` names.

    A labels table overrides VolcAshDB's spreadsheet, which overrides its file names.
    Failing all those, a cut-out's sample is its scan.
    """
    index, shares = _index_zip(path, items) if is_zip(path) else _index_folder(path, items)
    known = _from_volcashdb(path, items)
    known_shares = known.filter(CLASSES.values())
    known = known.drop(columns=known_shares.columns)
    if "label" in known and not index["label"].map(_is_volcashdb_class).any():
        # Folders named after exports, volcanoes or samples are not classes.
        index["label"] = index["label"].where(index["row"] > 0, "")
    for column in known.dropna(axis=1, how="all"):
        stated = index.get(column, known[column])
        index[column] = stated.mask(stated == "").fillna(known[column])
    for name in known_shares.dropna(axis=1, how="all"):
        shares[name] = shares.get(name, known_shares[name]).fillna(known_shares[name])
    if "label" in known:
        relabelled = index["label"].ne(known["label"]) & known["label"].notna()
        shares.loc[relabelled, shares.columns.intersection(known_shares.columns)] = None
    index = index.fillna("")
    if (scans := index["item"].map(scan_stem)).ne("").any():
        stated = index.get("sample", scans)
        index["sample"] = stated.mask(stated == "", scans)
    for column in index.columns.intersection(FRACTION_COLUMNS):
        index[column] = unsigned_fractions(index[column].astype(str))
    return ImageIndex(index, shares.astype(float))


def describe_images(
    sources: Sequence[Path | HeldImage],
    classes: Sequence[str] | None = None,
    sample: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """By each picture's name: `label`, `grain` and `SAMPLE_KEYS`, "" where unknown, and `folder`.

    `folder` stands in for the sample where nothing else tells it. It is the named folder or zip,
    or a subfolder of it when those are not among a model's `classes`. What `sample` says holds
    wherever a zip's own table or a picture's name is silent, and no other table is read.
    """
    places: dict[Path, list[Path]] = {}
    for path in (source for source in sources if isinstance(source, Path)):
        places.setdefault(path if path.is_dir() or is_zip(path) else path.parent, []).append(path)
    uses = Counter(place.resolve().name for place in places)
    tables, copies = [], dict[str, str]()
    for place, named in places.items():
        # `jan/photos` and `feb/photos` are two samples.
        folder = place.as_posix() if uses[name := place.resolve().name] > 1 else name
        images = find_images(named)
        names = [image.name for image in images]
        tables.append(_describe(place, folder, named, names, classes, sample is None))
        copies |= format_copies(images)
    held = pd.DataFrame(index=[source.name for source in sources if isinstance(source, HeldImage)])
    columns = ["label", "grain", *SAMPLE_KEYS, "counted", "sharpest_view", "folder"]
    table = pd.concat([*tables, held]).reindex(columns=columns).astype(str).fillna("")
    for key in set(SAMPLE_KEYS).intersection(sample or {}):
        table[key] = table[key].replace("", (sample or {})[key])
    table["sample"] = table["sample"].mask(table["sample"] == "", table.index.map(scan_stem))
    table = table[~table.index.duplicated()]
    return table.assign(grain=table["grain"].replace("", None).fillna(copies).fillna(""))


def tidy_details(sample: Mapping[str, str]) -> dict[str, str]:
    """Spelt as a labels table's would be."""
    if unknown := set(sample) - set(SAMPLE_KEYS):
        raise InputError(f"A sample has no {min(unknown)}, only {', '.join(SAMPLE_KEYS)}.")
    details = pd.Series(sample, dtype=str).str.strip()
    if given := details.get("date"):
        try:
            details["date"] = date.fromisoformat(given[:10]).isoformat()
            if details["date"] < "1000":
                raise ValueError
        except ValueError:
            raise InputError(f"The date is {given!r}. Give it as YYYY-MM-DD.") from None
    return dict(unsigned_fractions(details))


def labelled_grains(
    pictures: Sequence[Path | HeldImage] | pd.DataFrame, labels: Sequence[str] | None = None
) -> pd.DataFrame:
    """`label`, `grain` and `SAMPLE_KEYS` of each picture, or of each row of a table."""
    if isinstance(pictures, pd.DataFrame):
        spellings = {"label": ["class"], **dict.fromkeys(["grain", "counted", *SAMPLE_KEYS], ())}
        table = read_table(pictures, spellings | {"count": []}, ["label"])
        grains = table.cells.reindex(columns=list(spellings), fill_value="")
        if "date" in table:
            grains["date"] = table.times("date").dt.strftime("%Y-%m-%d").fillna("")
        if "count" in table:
            grains = grains.loc[grains.index.repeat(_tallies(table))].assign(grain="")
            grains = grains.reset_index(drop=True)
    else:
        images = require_images(pictures)
        grains = describe_images(pictures).loc[[image.name for image in images]]
        grains["content"] = map_items(content_of, images, "Looking for copies")
        grains["sample"] = grains["sample"].mask(grains["sample"] == "", grains["folder"])
        grains["sample"] = _counts_apart(grains, pictures)
    if labels is not None:
        if len(labels) != len(grains):
            raise InputError(f"There are {len(grains)} pictures, but {len(labels)} labels.")
        grains["label"] = pd.Series(list(labels), grains.index, str).fillna("")
    uncounted = is_uncounted(grains["counted"])
    if uncounted.any() and grains["label"][~uncounted].eq("").all():
        raise InputError("No round of that count is finished. Resume it with `volclass ash count`.")
    if (unlabelled := grains["label"].eq("")).all():
        raise InputError(
            "No picture has a label. Sort them into class folders, or add labels.csv. "
            "For labels from the gallery or questionnaire, see the project's report."
        )
    if unlabelled.any():
        log.warning(f"{unlabelled.sum()} pictures have no label, and are not counted.")
    if "content" in grains:
        _tell_conflicts(grains[~unlabelled])
    return grains.reset_index(drop=True)


def _tell_conflicts(pictures: pd.DataFrame) -> None:
    numbers = grain_numbers(pictures.reset_index(drop=True)).to_numpy()
    differ = pictures["label"].map(heading_key).groupby(numbers).transform("nunique") > 1
    grains = pictures.index.to_series()[differ].groupby(numbers[differ]).agg(" and ".join)
    if len(grains):
        lines = [
            f"The pictures of {len(grains)} grains differ in their labels. A grain counts as most "
            "of them say, and in a tie it is left out:",
            *grains[:_MOST_NAMED],
        ]
        log.warning("\n".join(lines) + "\nand others." * (len(grains) > _MOST_NAMED))


def _tallies(table: Table) -> pd.Series:
    counts = table.numbers("count")
    if (wrong := (counts < 0) | (counts % 1 != 0)).any():
        raise table.error(int(wrong.idxmax()), f"{table.headings['count']} is no number of grains.")
    if counts.sum() > _MOST_TALLIED:
        raise InputError(f"The counts add up to more than the limit of {_MOST_TALLIED:,} grains.")
    return counts.astype(int)


def _counts_apart(grains: pd.DataFrame, sources: Sequence[Path | HeldImage]) -> pd.Series:
    """Two counts' samples may share a name by chance, as their scans do. Each then has its path."""
    places = pd.Series("", grains.index)
    for source in sources:
        if isinstance(source, Path) and (source.is_dir() or is_zip(source)):
            inside = grains.index.isin([image.name for image in find_images([source])])
            if grains["counted"][inside].ne("").any():
                places[inside] = f"{source.as_posix()}/"
    shared = places.groupby([grains[key] for key in SAMPLE_KEYS]).transform("nunique") > 1
    return places.where(shared, "") + grains["sample"]


def labels_source(path: Path) -> Path:
    """The table that the index's `row` counts in, or `path` itself if there is none."""
    if is_zip(path):
        table = _zipped_table(path)
        return Path(table.name) if table else path
    return find_labels_table(path if path.is_dir() else path.parent) or path


def _is_volcashdb_class(name: str) -> bool:
    return name.casefold().replace("_", " ").replace("-", " ") in {*CLASSES, "altered"}


def _index_folder(folder: Path, items: Sequence[str]) -> ImageIndex:
    index = index_folder(folder, items)
    shares = pd.DataFrame(index=index.index)
    if (path := find_labels_table(folder)) is None:
        return ImageIndex(index, shares)
    table = read_table(path, _SPELLINGS, required=["file"])
    for heading in map(str, table.cells.filter(regex=f"^{SHARE_HEADING}")):
        shares[heading.removeprefix(SHARE_HEADING)] = index["row"].map(table.numbers(heading))
    extras = table.cells.filter(list(_EXTRAS))
    return ImageIndex(index.join(extras, on="row"), shares)


def _zipped_table(path: Path) -> ImageFile | None:
    tables = [file for file in zipped_files(path) if _base_name(file).lower() == "labels.csv"]
    return min(tables, key=lambda file: file.inner_path.count("/"), default=None)


def _index_zip(path: Path, items: Sequence[str]) -> ImageIndex:
    table = _zipped_table(path)
    inner = table.inner_path.removesuffix(_base_name(table)) if table else ""
    with _unpacked(table) as folder:
        index, shares = _index_folder(folder, [item.removeprefix(inner) for item in items])
    return ImageIndex(index.assign(item=pd.Series(items, dtype=str)), shares)


def _from_volcashdb(path: Path, items: Sequence[str]) -> pd.DataFrame:
    names = [PurePosixPath(item).name for item in items]
    known = describe_names(list(dict.fromkeys(names)))
    for file in find_files([path], [".xlsx", ".zip"]):
        for sheet in zipped_files(file) if is_zip(file) else [ImageFile(file)]:
            if _base_name(sheet).lower() == SHEET_NAME:
                with _unpacked(sheet) as folder:
                    known = read_sheet(folder / _base_name(sheet)).combine_first(known)
    return known.reindex(names).reset_index(drop=True)


def _base_name(file: ImageFile) -> str:
    return Path(file.name).name


@contextmanager
def _unpacked(file: ImageFile | None) -> Iterator[Path]:
    """A folder that holds just `file`. Errors still name the file where the user has it."""
    with TemporaryDirectory() as folder:
        try:
            if file:
                Path(folder, _base_name(file)).write_bytes(file.read())
            yield Path(folder)
        except InputError as error:
            place = str(Path(file.name).parent) if file else folder
            raise InputError(str(error).replace(folder, place)) from None


def _describe(
    place: Path,
    folder: str,
    named: list[Path],
    names: list[str],
    classes: Sequence[str] | None,
    beside: bool,
) -> pd.DataFrame:
    """The pictures of those `names`, which were found in the `named` paths of one `place`."""
    if place not in named and not (beside and find_labels_table(place)):
        return describe_names(names).assign(folder=folder)
    images = set_images(place)
    index, shares = index_images(place, list(images))
    subfolders = index["label"].where(index["row"] == 0, "")
    divided = shares.fillna(0)[shares.sum(axis=1) > 0]
    leading = leading_classes(divided, index["label"]).reindex(divided.index, fill_value="")
    index.loc[divided.index, "label"] = leading
    known = set(map(heading_key, classes or ()))
    are_samples = classes is not None and known.isdisjoint(map(heading_key, subfolders))
    index["folder"] = subfolders.where(subfolders.ne("") & are_samples, folder)
    return index.set_axis([image.name for image in images.values()]).reindex(names)
