"""A data set's items as a network sees them, whatever their kind."""

import pandas as pd

from volclass.learn.vision.frames import Frames
from volclass.pipeline.project import Project


def item_frames(project: Project, name: str, items: pd.DataFrame, size_px: int) -> Frames:
    if project.kind(name) == "ash":
        from volclass.pipeline.items.ash_frames import ash_frames

        return ash_frames(project, name, items, size_px)
    from volclass.pipeline.items.event_frames import event_frames

    return event_frames(project, name, items, size_px)
