"""Measure the 33 features of each indexed picture that has not been measured before."""

import pandas as pd

from volclass.ash.features import FEATURE_NAMES, features_and_likeness, measure_images
from volclass.ash.likeness import LIKENESS_NAMES
from volclass.core.output import write_table
from volclass.core.progress import say
from volclass.pipeline.items.ash_images import project_images
from volclass.pipeline.items.cache import item_cache
from volclass.pipeline.project import Project

_NAMED_PROBLEMS = 10


def run(project: Project, name: str) -> None:
    index = pd.read_parquet(project.set_dir(name, "index") / "index.parquet")
    images = project_images(project, name)
    measured, problems = measure_images(
        [images[item] for item in index["item"]],
        keys=list(index["content"]),
        cache=item_cache(project, features_and_likeness),
        measure=features_and_likeness,
        names=FEATURE_NAMES + LIKENESS_NAMES,
    )
    usable = index.loc[measured.index]
    left_out = index.loc[list(problems), ["item"]].assign(reason=list(problems.values()))
    folder = project.set_dir(name, "features")
    for table, names in {"features": FEATURE_NAMES, "likeness": LIKENESS_NAMES}.items():
        write_table(usable[["item"]].join(measured[list(names)]), folder / f"{table}.parquet")
    write_table(usable, folder / "items.parquet")
    write_table(left_out.astype(str), folder / "left_out.parquet")
    for item, reason in left_out.head(_NAMED_PROBLEMS).to_numpy():
        say(f"Left out {item}: {reason}")
    say(f"{name}: measured {len(usable)} pictures and left out {len(left_out)}.")
