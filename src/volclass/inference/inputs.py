"""What a model takes of an item."""

from typing import NamedTuple

import numpy as np


class Input(NamedTuple):
    """A network takes the frame and trees the features; a head on frozen weights may take both."""

    frame: np.ndarray | None = None
    features: np.ndarray | None = None
