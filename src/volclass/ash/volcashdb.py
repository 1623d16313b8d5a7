"""What VolcAshDB says of its particles, in their file names and in its export's spreadsheet."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import pandas as pd

from volclass.core.cells import is_empty
from volclass.core.tables import read_table

SHEET_NAME = "particles_info.xlsx"
CLASSES = {
    "altered material": "altered",
    "free crystal": "free_crystal",
    "juvenile": "juvenile",
    "lithic": "lithic",
}
# AMF, amphibole, must not pass for an altered grain.
_CODES = {
    "free crystal": "PG|PX|AMF|SU|OL|OT",
    "altered material": "AW|AH",
    "juvenile": "JJ|JH",
    "lithic": "LL|LJ",
}
_FILE_NAME = re.compile(
    r"(?:\d{13}_)?(?P<sample>[^_]+_[^_]+)_(?P<particle>(?:[^_]+_){2,3})(?:mf|b\d*)_[^_]+_"
    rf"(?P<size_fraction>[^_]+)_(?P<subtype>{'|'.join(_CODES.values())})[a-z]*"
)
_EXPERIMENT_NAME = re.compile(r"(?P<sample>[^_]+-EXP_[^_]+)_.*_(?P<size_fraction>[^_]+)")
_SHEET_COLUMNS = {
    "file": ["Image Path"],
    "volcano": ["volc_name"],
    "date": ["afe_date"],
    "subtype": ["sub_type"],
    **dict.fromkeys(["eruptive_style", *CLASSES], ()),
}


def describe_name(file: str) -> dict[str, str]:
    """What a file's name tells, which is nothing unless VolcAshDB named it.

    >>> described = describe_name("KEL-16-DB2_1_01_4_86_mf_5x_phi1phi2_AMF.png")
    >>> described["label"], described["sample"], described["grain"]
    ('free_crystal', 'KEL-16-DB2_1', 'KEL-16-DB2_1_01_4_86_phi1phi2')
    """
    stem = PurePosixPath(file).stem
    if experiment := _EXPERIMENT_NAME.fullmatch(stem):
        return experiment.groupdict()
    if not (name := _FILE_NAME.fullmatch(stem)):
        return {}
    main_type = next(kind for kind, codes in _CODES.items() if name["subtype"] in codes.split("|"))
    return {
        "label": CLASSES[main_type],
        "grain": f"{name['sample']}_{name['particle']}{name['size_fraction']}",
        **{key: name[key] for key in ("sample", "size_fraction", "subtype")},
    }


def describe_names(files: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame(map(describe_name, files), index=list(files), dtype=str)


def read_sheet(path: Path) -> pd.DataFrame:
    """An export's `Particles_Info.xlsx`, by file name. Its feature columns are not ours."""
    table = read_table(path, _SHEET_COLUMNS, required=["file", *CLASSES])
    facts = table.cells.filter(["volcano", "eruptive_style", "date", "subtype"])
    facts = facts.mask(facts.apply(is_empty))
    if "date" in facts:
        facts["date"] = calendar_dates(facts["date"])
    percentages = pd.DataFrame({name: table.numbers(name) for name in CLASSES})
    if (outside := (percentages.lt(0) | percentages.gt(100)).any(axis=1)).any():
        raise table.error(int(outside.idxmax()), "a class's percentage is outside 0 to 100.")
    names = table.cells["file"].map(lambda file: PurePosixPath(file).name)
    sheet = facts.join(percentage_labels(percentages)).set_index(names)
    return sheet[~sheet.index.duplicated()]


def calendar_dates(dates: pd.Series) -> pd.Series:
    """The day of each ISO time. Years before present, such as -3000, are no calendar date."""
    return dates.str.extract(r"^(\d{4}-\d\d-\d\d)")[0]


def percentage_labels(percentages: pd.DataFrame) -> pd.DataFrame:
    """A share for each of `CLASSES`, and the largest as `label`; empty if all are 0."""
    known = percentages.fillna(0).rename(columns=CLASSES)
    known = known[known.sum(axis=1) > 0]
    shares = known.div(known.sum(axis=1), axis=0)
    return shares.assign(label=known.idxmax(axis=1).astype(str)).reindex(percentages.index)
