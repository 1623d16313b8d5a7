"""The features of an ash data set's items, as a model takes them."""

from collections.abc import Sequence

import pandas as pd

from volclass.ash.preprocessing import PREPROCESSING_FILE
from volclass.pipeline.project import Project


def training_features(
    project: Project, name: str, items: Sequence[str]
) -> tuple[pd.DataFrame, dict[str, bytes]]:
    """The features of `items`, in order, and the files that a model of them must carry."""
    folder = project.set_dir(name, "features")
    features = pd.read_parquet(folder / "features.parquet").set_index("item")
    return features.loc[items], {PREPROCESSING_FILE: (folder / PREPROCESSING_FILE).read_bytes()}
