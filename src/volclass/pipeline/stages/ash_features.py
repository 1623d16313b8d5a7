"""Measure the 33 features of each indexed picture that has not been measured before."""

import pandas as pd

from volclass.ash.features import image_features, measure_images
from volclass.core.output import write_table
from volclass.core.progress import say
from volclass.pipeline.items.ash_images import project_images
from volclass.pipeline.items.cache import item_cache
from volclass.pipeline.project import Project

_NAMED_PROBLEMS = 10


def run(project: Project, name: str) -> None:
    index = pd.read_parquet(project.set_dir(name, "index") / "index.parquet")
    images = project_images(project, name)
    features, problems = measure_images(
        [images[item] for item in index["item"]],
        keys=list(index["content"]),
        cache=item_cache(project, image_features),
    )
    usable = index.loc[features.index]
    left_out = index.loc[list(problems), ["item"]].assign(reason=list(problems.values()))
    folder = project.set_dir(name, "features")
    write_table(usable[["item"]].join(features), folder / "features.parquet")
    write_table(usable, folder / "items.parquet")
    write_table(left_out.astype(str), folder / "left_out.parquet")
    for item, reason in left_out.head(_NAMED_PROBLEMS).to_numpy():
        say(f"Left out {item}: {reason}")
    say(f"{name}: measured {len(usable)} pictures and left out {len(left_out)}.")
