"""An earthquake data set's spectrograms, framed for a network."""

import pandas as pd

from volclass.inference.seismic_inputs import spectrogram_frame
from volclass.learn.vision.frames import Frames, pack_frame
from volclass.pipeline.items.event_windows import item_windows
from volclass.pipeline.project import Project


def event_frames(project: Project, name: str, items: pd.DataFrame, size_px: int) -> Frames:
    window = project.params.event_sets[name].window
    cuts = item_windows(project, name, list(items["item"]))
    return Frames(
        [pack_frame(spectrogram_frame(cuts[item], window, size_px)) for item in items["item"]]
    )
