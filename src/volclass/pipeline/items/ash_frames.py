"""An ash data set's grains, framed for a network."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from volclass.ash.framing import frame_grain
from volclass.ash.images import decode_grain
from volclass.ash.preprocessing import Preprocessing
from volclass.ash.sources import ImageFile
from volclass.core.cache import cached
from volclass.core.parallel import spread
from volclass.learn.vision.frames import Frames, pack_frame
from volclass.pipeline.items.ash_images import project_images
from volclass.pipeline.items.cache import item_cache
from volclass.pipeline.project import Project


def ash_frames(
    project: Project,
    name: str,
    items: pd.DataFrame,
    size_px: int,
    preprocessing: Preprocessing | None = None,
) -> Frames:
    """With the data set's own preprocessing, unless a stored model's is given."""
    images = project_images(project, name)
    preprocessing = preprocessing or project.params.ash[name].preprocessing

    def frame_rows(rows: Sequence[int]) -> list[np.ndarray]:
        files = [images[item] for item in items["item"].iloc[rows]]
        return spread(partial(_frame, preprocessing, size_px), files, "Framing")

    keys = [f"{size_px}:{content}" for content in items["content"]]
    return Frames(cached(frame_rows, keys, item_cache(project, ash_frames, preprocessing)))


def _frame(preprocessing: Preprocessing, size_px: int, image: ImageFile) -> np.ndarray:
    return pack_frame(frame_grain(decode_grain(image.read(), preprocessing), size_px))
