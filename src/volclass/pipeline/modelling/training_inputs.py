"""The labelled items' features, which the split keeps beside its folds.

Training reads nothing else of the features, so new unlabelled items retrain no model.
"""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from volclass.core.files import find_files, replacing
from volclass.core.output import write_table
from volclass.learn.examples import Examples
from volclass.pipeline.project import Project

_CARRIED = "for_model"


def measure_labelled(
    project: Project, name: str, items: Sequence[str]
) -> tuple[pd.DataFrame, dict[str, bytes]]:
    """The features of `items`, in order, and the files that a model of them must carry."""
    if project.kind(name) == "ash":
        from volclass.pipeline.items.ash_measures import training_features
    else:
        from volclass.pipeline.items.event_measures import training_features
    return training_features(project, name, items)


def save_training_inputs(
    project: Project, name: str, features: pd.DataFrame, carried: Mapping[str, bytes]
) -> None:
    folder = project.set_dir(name, "split")
    write_table(features.rename_axis("item").reset_index(), folder / "features.parquet")
    for file, content in carried.items():
        with replacing(folder / _CARRIED / file) as draft:
            draft.write_bytes(content)


def labelled_features(project: Project, name: str, examples: Examples) -> pd.DataFrame:
    """The features of the `examples`, without any that the data set's band does not allow."""
    features = pd.read_parquet(project.set_dir(name, "split") / "features.parquet")
    return features.set_index("item").loc[examples.items["item"]].dropna(axis=1, how="all")


def copy_carried_files(project: Project, name: str, model_folder: Path) -> None:
    if (carried := project.set_dir(name, "split") / _CARRIED).exists():
        for file in find_files([carried]):
            shutil.copyfile(file, model_folder / file.name)
