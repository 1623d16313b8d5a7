"""An ash data set's grains, framed for a network."""

import numpy as np
import pandas as pd

from volclass.ash.framing import frame_grain
from volclass.ash.images import decode_grain
from volclass.core.cache import cached
from volclass.core.parallel import map_items
from volclass.learn.vision.frames import Frames, pack_frame
from volclass.pipeline.ash_images import project_images
from volclass.pipeline.item_cache import item_cache
from volclass.pipeline.project import Project


def ash_frames(project: Project, name: str, items: pd.DataFrame, size_px: int) -> Frames:
    images = project_images(project, name)

    def frame(row: int) -> np.ndarray:
        grain = decode_grain(images[items["item"].iloc[row]].read())
        return pack_frame(frame_grain(grain, size_px))

    keys = [f"{size_px}:{content}" for content in items["content"]]
    cache = item_cache(project, ash_frames)
    return Frames(cached(lambda rows: map_items(frame, rows, "Framing"), keys, cache))
