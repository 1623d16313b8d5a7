"""The features of an ash data set's items, as a model takes them."""

from collections.abc import Sequence

import pandas as pd

from volclass.ash.preprocessing import PREPROCESSING_FILE
from volclass.pipeline.project import Project


def training_features(
    project: Project, name: str, items: Sequence[str]
) -> tuple[pd.DataFrame, dict[str, bytes]]:
    """The features of `items`, in order, and the files that a model of them must carry."""
    features = pd.read_parquet(project.set_dir(name, "features") / "features.parquet")
    preprocessing = project.params.ash[name].preprocessing.model_dump_json() + "\n"
    return features.set_index("item").loc[items], {PREPROCESSING_FILE: preprocessing.encode()}
