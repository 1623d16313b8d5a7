"""An earthquake data set's spectrograms, framed for a network."""

from collections.abc import Iterable, Sequence

import pandas as pd

from volclass.inference.seismic_inputs import spectrogram_frame
from volclass.learn.vision.frames import Frames, pack_frame
from volclass.pipeline.items.event_windows import item_windows
from volclass.pipeline.project import Project
from volclass.seismic.settings import WindowSettings
from volclass.seismic.windows import Window


def framed(windows: Iterable[Sequence[Window]], window: WindowSettings, size_px: int) -> Frames:
    return Frames([pack_frame(spectrogram_frame(cuts, window, size_px)) for cuts in windows])


def event_frames(project: Project, name: str, items: pd.DataFrame, size_px: int) -> Frames:
    window = project.params.event_sets[name].window
    cuts = item_windows(project, name, list(items["item"]))
    return framed((cuts[item] for item in items["item"]), window, size_px)
