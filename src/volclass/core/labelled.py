"""A folder of items: one subfolder per class, and an optional `labels.csv` beside them."""

import logging
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from itertools import zip_longest
from pathlib import Path, PurePosixPath, PureWindowsPath

import pandas as pd

from volclass.core.errors import InputError
from volclass.core.files import is_labels_table
from volclass.core.tables import Table, heading_key, read_table

log = logging.getLogger(__name__)

SHARE_HEADING = "share:"
"""In labels.csv, `share:<class>` heads the share of a grain that is of that class."""
_SET = re.compile(
    r"(?i)(?:.*[\W_])?(?:train|training|entrenamiento|entra[iî]nement|apprentissage|addestramento"
    r"|treino|treinamento|latih|pelatihan|test|testing|teste|prueba|uji|pengujian|val|valid"
    r"|validation|validaci[oó]n|dev|eval|holdout|fold|split)[\W_]?(?:set|data|images?|files)?\d*"
)
_PERIOD = re.compile(r"(?:19|20)\d\d[\d_.-]*")
# A table with fewer labels than this corrects the subfolders.
_MOST_CORRECTIONS = 10
_NO_CLASS = re.compile(r"unlabell?ed|unsorted|tosort|tolabel")
# The field's usual names, to tell a level of classes from one of samples, sites or years.
_USUAL_CLASS = re.compile(
    r"(?:vt|v?lp|hyb|hybrid|tremor|rockfall|explosion|regional|noise"
    r"|juvenile|lithic|altered(?:material)?|(?:free)?crystal)s?"
)
DESCRIPTORS = ("grain", "sample", "date", "size_fraction", "volcano", "eruptive_style")
_SPELLINGS = {
    "file": ["filename", "image", "path", "waveform"],
    "label": ["class", "labels", "etiqueta", "clase", "classe", "etichetta", "kelas"],
    **dict.fromkeys(DESCRIPTORS, ()),
}
# A word, even `none` or `NA`, may be the name of a class.
_NO_LABEL = ("-", "--", "#N/A")


def folder_labels(files: Sequence[str]) -> pd.DataFrame:
    """Each file's `label`, and its `sample` where the class folders lie inside others.

    The classes are the first level at which the paths differ, past any division into training
    and test sets, or into years. A deeper level wins if only it has the field's usual names.

    >>> folder_labels(["train/a/1.png", "train/b/2.png", "test/a/3.png"])["label"].tolist()
    ['a', 'b', 'a']
    >>> folder_labels(["vent/VT/1.sac", "rim/LP/2.sac"]).to_numpy().tolist()
    [['VT', 'vent'], ['LP', 'rim']]
    """
    paths = _without_sets([PurePosixPath(file).parent.parts for file in files])
    levels = [pd.Series(names, dtype=str) for names in zip_longest(*paths, fillvalue="")]
    found = pd.DataFrame({"label": ""}, range(len(files)), dtype=str)
    if not (levels := [names for names in levels if names.nunique() > 1]):
        return found
    top, *deeper = levels
    deeper = [names for names in deeper if names.ne("").mean() > 0.5]
    are_periods = all(_PERIOD.fullmatch(name) for name in top.unique() if name)
    usual = (names for names in [top, *deeper] if _are_usual_classes(names.unique()))
    names = next(usual, deeper[0] if deeper and are_periods else top)
    no_class = [name for name in names.unique() if _NO_CLASS.fullmatch(heading_key(name))]
    found["label"] = names.mask(names.isin(no_class), "")
    return found if names is top else found.assign(sample=top)


def _without_sets(paths: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Beside other classes, a lone `test` or `train` with no subfolders is a class too."""
    for depth in range(max(map(len, paths), default=0)):
        below: dict[str, set[str]] = {}
        for parts in set(paths):
            if len(parts) > depth:
                below.setdefault(parts[depth], set()).update(parts[depth + 1 :])
        sets = set(filter(_SET.fullmatch, below))
        inside = set().union(*(below[name] for name in sets))
        elsewhere = set(below).union(*(below[name] for name in set(below) - sets))
        if sets and (sets == set(below) or (inside and len(sets) > 1) or inside & elsewhere):
            dropped = sets | {name for name in below if below[name] & inside}
            return [
                p[:depth] + p[depth + 1 :] if dropped & set(p[depth:][:1]) else p for p in paths
            ]
    return paths


def _are_usual_classes(names: Collection[str]) -> bool:
    return any(_USUAL_CLASS.fullmatch(heading_key(name)) for name in names)


def find_labels_table(folder: Path) -> Path | None:
    return min(filter(is_labels_table, folder.iterdir()), default=None)


def index_folder(folder: Path, files: Sequence[str], all_listed: bool = True) -> pd.DataFrame:
    """Describe `files`, which are POSIX paths relative to `folder`.

    The columns are `item` (the path), `label`, `row` (in the labels table, else 0) and those
    `DESCRIPTORS` that the table has; "" is unknown. A label in the table overrides the subfolder's.
    With `all_listed`, every file that the table lists must be among `files`.
    """
    index = pd.DataFrame({"item": pd.Series(files, dtype=str), "row": 0})
    index = index.join(folder_labels(files).apply(one_spelling, key=str.casefold))
    index["label"] = one_spelling(index["label"])
    if (path := find_labels_table(folder)) is None:
        return index
    table = read_table(path, _SPELLINGS, required=["file"])
    if not all_listed:
        here = [match is not None for match in match_names(list(table.cells["file"]), files)]
        table = replace(table, cells=table.cells.loc[here])
    described = table.cells.assign(row=table.cells.index).set_index(_listed_files(table, files))
    if "date" in table:
        described["date"] = table.times("date").dt.strftime("%Y-%m-%d").to_numpy()
    described = described.reindex(index["item"]).reset_index(drop=True)
    index["row"] = described["row"].fillna(0).astype(int)
    if "label" in table:
        stated = described["label"].fillna("")
        stated = stated.mask(stated.isin(_NO_LABEL), "")
        if not _are_classes(index["label"], stated, described.get("sample")):
            index["label"] = ""
        index["label"] = one_spelling(stated.mask(stated == "", index["label"]))
    elif len(table.cells.columns) > 1 and not any(
        name in DESCRIPTORS or str(name).startswith(SHARE_HEADING) for name in table.cells
    ):
        log.warning(f"{path} has no column headed label, so it labels nothing.")
    for column in DESCRIPTORS:
        if column in table:
            values = described[column].fillna("")
            values = values.mask(values == "", index.get(column, ""))
            index[column] = one_spelling(values, str.casefold)
    return index


def _are_classes(folders: pd.Series, stated: pd.Series, samples: pd.Series | None) -> bool:
    """Beside a table of labels, subfolders may be classes that it corrects, or samples."""

    def keys(names: pd.Series) -> set[str]:
        return set(map(heading_key, names.dropna().unique())) - {""}

    names, labels = keys(folders), keys(stated)
    if not labels or not names or names & labels or _are_usual_classes(names):
        return True
    if samples is not None and names & keys(samples):
        return False
    count = stated.ne("").sum()
    corrects = 2 * count <= len(stated) and (count < _MOST_CORRECTIONS or len(labels) == 1)
    if count < len(stated):
        taken = "classes" if corrects else "samples, so the other files have no label"
        log.warning(f"labels.csv names no subfolder as a class. They were taken as {taken}.")
    return bool(corrects)


def class_key(name: str) -> str:
    """The same whatever the letters' case or width, with _ for a space, or with a full stop.

    >>> {class_key(name) for name in ("LP", "lp.", "\\uff2c\\uff30")}
    {'lp'}
    """
    plain = unicodedata.normalize("NFKC", name).casefold().replace("_", " ")
    return " ".join(plain.rstrip(" .\N{IDEOGRAPHIC FULL STOP}").split()) or name


def one_spelling(names: pd.Series, key: Callable[[str], str] = class_key) -> pd.Series:
    """Names that have one `key` become their commonest spelling or, in a tie, the first."""
    names = names.astype(str).str.normalize("NFC")
    counts = Counter(names)
    commonest = {key(name): name for name, _ in reversed(counts.most_common())}
    return names.map({name: commonest[key(name)] for name in counts}).astype(str)


def misspellings(counts: Mapping[str, int], rare: int = 2) -> dict[str, str]:
    """The commoner label that each one respells, or nearly spells if it is that `rare`.

    >>> misspellings({"flow": 30, "flwo": 1, "fall": 2, "free crystal": 3, "Free_crystal": 9})
    {'flwo': 'flow', 'free crystal': 'Free_crystal'}
    """
    usual = {heading_key(label): label for label in sorted(counts, key=counts.__getitem__)}
    meant = {}
    for label, count in counts.items():
        if usual[heading_key(label)] != label:
            meant[label] = usual[heading_key(label)]
        elif count <= rare:
            common = [other for other, times in counts.items() if times >= max(5, 2 * count)]
            swapped = [c for c in common if sorted(c.casefold()) == sorted(label.casefold())]
            if near := swapped or get_close_matches(label, common, 1, 0.8):
                meant[label] = near[0]
    return meant


def match_names(names: Sequence[str], items: Sequence[str]) -> list[str | None]:
    """The item that each name means: its id, or a file name or stem that only one item has."""

    def key(name: str) -> str:
        return unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./").casefold()

    meanings: dict[str, set[str]] = {}
    for item in items:
        path = PurePosixPath(key(item))
        stem = path.stem if path.suffix[1:].isalpha() else path.name
        for spelling in (key(item), path.name, stem):
            meanings.setdefault(spelling, set()).add(item)
    only = {spelling: min(found) for spelling, found in meanings.items() if len(found) == 1}
    exact = set(items)
    return [name if name in exact else only.get(key(name)) for name in names]


def match_paths(paths: Sequence[str], items: Sequence[str]) -> list[str | None]:
    """As `match_names`, or else by the longest end of a path, since its folder may have moved."""

    def ends(path: str) -> list[str]:
        parts = PureWindowsPath(unicodedata.normalize("NFC", path).casefold()).parts
        return ["/".join(parts[start:]) for start in range(len(parts))]

    by_end = defaultdict(set)
    for item in items:
        for end in ends(item):
            by_end[end].add(item)

    def by_longest_end(path: str) -> str | None:
        found = next((by_end[end] for end in ends(path) if end in by_end), set())
        return min(found) if len(found) == 1 else None

    by_file = match_names([PureWindowsPath(path).name for path in paths], items)
    guesses = zip(match_names(paths, items), map(by_longest_end, paths), by_file, strict=True)
    return [whole or end or file for whole, end, file in guesses]


def _listed_files(table: Table, files: Sequence[str]) -> pd.Index:
    names = table.cells["file"]
    listed = pd.Series(match_names(list(names), files), index=names.index)
    if listed.isna().any():
        row = int(listed.isna().idxmax())
        raise table.error(row, f"file is {names[row]!r}, which is not one file in that folder.")
    if listed.duplicated().any():
        row = int(listed.duplicated().idxmax())
        first = int(listed.eq(listed[row]).idxmax())
        raise InputError(f"{table.path}, rows {first} and {row}: {names[row]} is listed twice.")
    return pd.Index(listed)
