"""Which of a labelled folder's subfolders name classes."""

import re
from collections.abc import Collection, Sequence
from itertools import zip_longest
from pathlib import PurePosixPath

import pandas as pd

from volclass.core.tables import heading_key

_PART = r"(?:set|data|split|images?|files)?\d*"
_TRAINING = re.compile(rf"(?:train|training|entrenamiento|entra[iî]nement|treino|latih){_PART}")
_HELD_OUT = re.compile(
    r"(?:test|testing|val|valid|validation|dev|eval|holdout|prueba|validaci[oó]n|teste|uji)" + _PART
)
_NO_CLASS = re.compile(r"unlabell?ed|unsorted|tosort|tolabel")
# The field's usual names, to tell a level of classes from one of samples, sites or years.
_USUAL_CLASS = re.compile(
    r"(?:vt|v?lp|hyb|hybrid|tremor|rockfall|explosion|regional|noise"
    r"|juvenile|lithic|altered(?:material)?|(?:free)?crystal)s?"
)


def folder_labels(files: Sequence[str]) -> pd.DataFrame:
    """Each file's `label`, and its `sample` where the class folders lie inside others.

    The classes are the first level at which the paths differ, past any division into training
    and test sets. A deeper level takes its place if only that one has the field's usual names.

    >>> folder_labels(["train/a/1.png", "train/b/2.png", "test/a/3.png"])["label"].tolist()
    ['a', 'b', 'a']
    >>> folder_labels(["2019/VT/1.sac", "2020/LP/2.sac"]).to_numpy().tolist()
    [['VT', '2019'], ['LP', '2020']]
    """
    paths = (PurePosixPath(file).parent.parts for file in files)
    levels = [pd.Series(names, dtype=str) for names in zip_longest(*paths, fillvalue="")]
    levels = [names for names in levels if names.nunique() > 1 and not _are_sets(names.unique())]
    found = pd.DataFrame({"label": ""}, range(len(files)), dtype=str)
    if not levels:
        return found
    names = next((names for names in levels if are_usual_classes(names.unique())), levels[0])
    no_class = [name for name in names.unique() if _NO_CLASS.fullmatch(heading_key(name))]
    found["label"] = names.mask(names.isin(no_class), "")
    return found if names is levels[0] else found.assign(sample=levels[0])


def are_usual_classes(names: Collection[str]) -> bool:
    return any(_USUAL_CLASS.fullmatch(heading_key(name)) for name in names)


def _are_sets(names: Collection[str]) -> bool:
    """Beside other classes, `test` alone may be one, of test pulses."""
    keys = [heading_key(name) for name in names if name]
    return any(map(_TRAINING.fullmatch, keys)) or all(map(_HELD_OUT.fullmatch, keys))
