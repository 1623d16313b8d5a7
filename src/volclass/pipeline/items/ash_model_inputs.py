"""An ash data set's grains, with the preprocessing that a stored model was trained with."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from volclass.ash.features import FEATURE_NAMES
from volclass.ash.preprocessing import Preprocessing
from volclass.ash.remarks import tell_remarks
from volclass.inference.card import Card
from volclass.pipeline.items.ash_frames import ash_frames
from volclass.pipeline.items.ash_set_features import measure_set
from volclass.pipeline.project import Project


def model_inputs(
    project: Project, name: str, items: pd.DataFrame, card: Card, folder: Path
) -> tuple[pd.DataFrame, Sequence[np.ndarray], np.ndarray]:
    """The rows of `items` that the model in `folder` can read, and their frames and features."""
    preprocessing = Preprocessing.of_model(card.preprocessing, folder)
    measured, _, remarks = measure_set(project, name, items, preprocessing)
    tell_remarks({file: remark for file, remark in remarks.items() if remark.misread})
    items = items.iloc[measured.index].reset_index(drop=True)
    features = measured.iloc[:, card.feature_positions(FEATURE_NAMES)].to_numpy(float)
    if not card.network:
        return items, [], features
    return items, ash_frames(project, name, items, card.network.size_px, preprocessing), features
