"""Telling an analyst's class from the other words in a catalogue."""

import logging
import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from volclass.core.cells import is_empty
from volclass.core.clocks import squashed
from volclass.core.errors import InputError
from volclass.core.labelled import class_key, one_spelling

log = logging.getLogger(__name__)

CLASS_NAME = (
    "(?:event|volc|volcano|volcanic|analyst|manual|sub)?"
    "(?:label|class|classification|tag|clase|classe|clasificacion|classificazione|classificacao"
    "|etiqueta|etichetta|kelas|klasifikasi)|volc(?:ano|anic)?(?:event)?type"
)
"""What a column or a comment that holds classes is called, without its spaces and accents."""
_VOLCANIC = re.compile(
    "(?:d?vt[ab]?|v?lp|lf|hy?b|hybrid|hibrido|tremor|tornillo|rockfall|lahar|pyroclasticflow"
    "|vt(?:distal|proximal)|volcanotectonic|(?:volcanic)?(?:very)?longperiod"
    "|volcanic(?:hybrid|rockfall|tremor))"
)
# Swarm's word for a tag that has no class yet.
_NO_CLASS = ["unclassified", "unlabelled", "unlabeled"]


def is_volcanic(word: str) -> bool:
    """Whether it is one of the usual names of a volcanic earthquake's class.

    >>> [is_volcanic(word) for word in ("LP", "Rock Fall", "volcanic long-period", "A", "manual")]
    [True, True, True, False, False]
    """
    return bool(_VOLCANIC.fullmatch(squashed(word)))


def named_classes(codes: pd.Series, classes: Mapping[str, str], key: str, path: Path) -> pd.Series:
    """The class of each code, or "". NA is no label, unless `classes`, set at `key`, lists it.

    >>> named_classes(pd.Series(["lp.", "x"]), {"LP": "LP"}, "classes", Path("a.csv")).tolist()
    ['LP', '']
    """
    blank = is_empty(codes) | codes.str.lower().isin(_NO_CLASS)
    if not classes:
        if words := [word for word in codes[blank].unique() if word.isalpha()]:
            log.warning(
                f"{path}: {words[0]} was taken as no label. If it is a class, list it in {key}."
            )
        return one_spelling(codes.mask(blank, ""))
    if codes.eq("").all() and len(codes):
        raise InputError(
            f"{key} is set, but {path} has no classes. In a table, columns.label names theirs."
        )
    any_case = {class_key(code): label for code, label in classes.items()}
    labels = codes.map(classes).fillna(
        codes.map({code: any_case.get(class_key(code)) for code in codes.unique()})
    )
    if labels.isna().all() and (found := sorted(set(codes[~blank]))):
        raise InputError(f"{key} has none of the codes in {path}: {', '.join(found[:20])}.")
    return labels.fillna("").astype(str)
