"""Measure the 33 features of each indexed picture that has not been measured before."""

import pandas as pd

from volclass.ash.features import FEATURE_NAMES
from volclass.ash.likeness import LIKENESS_NAMES
from volclass.ash.preprocessing import PREPROCESSING_FILE
from volclass.ash.remarks import BY_PARAMS, tell_remarks
from volclass.core.files import write_json
from volclass.core.output import write_table
from volclass.core.progress import say
from volclass.pipeline.items.ash_set_features import measure_set
from volclass.pipeline.project import Project

_NAMED = 5


def run(project: Project, name: str) -> None:
    index = pd.read_parquet(project.set_dir(name, "index") / "index.parquet")
    preprocessing = project.params.ash[name].preprocessing
    measured, problems, remarks = measure_set(project, name, index, preprocessing)
    usable = index.loc[measured.index]
    left_out = index.loc[list(problems), ["item"]].assign(reason=list(problems.values()))
    folder = project.set_dir(name, "features")
    for table, names in {"features": FEATURE_NAMES, "likeness": LIKENESS_NAMES}.items():
        write_table(usable[["item"]].join(measured[list(names)]), folder / f"{table}.parquet")
    write_table(usable, folder / "items.parquet")
    write_table(left_out.astype(str), folder / "left_out.parquet")
    # So that DVC retrains when it changes, even if no feature does.
    write_json(preprocessing.model_dump(), folder / PREPROCESSING_FILE)
    tell_remarks(remarks, BY_PARAMS)
    for reason, items in left_out.groupby("reason", sort=False)["item"]:
        more = f" and {len(items) - _NAMED:,} more" * (len(items) > _NAMED)
        say(f"Left out {', '.join(items[:_NAMED])}{more}: {reason}")
    say(f"{name}: measured {len(usable)} pictures and left out {len(left_out)}.")
