"""The windows of an earthquake data set's items."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from volclass.pipeline.project import Project
from volclass.seismic.event_files import cut_event, read_event_bytes
from volclass.seismic.windows import Window


def stored_windows(project: Project, name: str) -> tuple[pd.DataFrame, np.ndarray]:
    """A catalogue's usable windows, each event's nearest first: their table and their samples."""
    folder = project.set_dir(name, "windows")
    attempts = pd.read_parquet(folder / "attempts.parquet")
    usable = attempts[attempts["fault"] == ""].reset_index(drop=True)
    return usable, np.load(folder / "windows.npy", mmap_mode="r")


def item_windows(project: Project, name: str, items: Sequence[str]) -> dict[str, list[Window]]:
    """Each item's windows, the nearest station's first."""
    if params := project.params.labelled_waveforms.get(name):
        folder = project.input_path(params.path)
        return {item: cut_event(read_event_bytes(folder / item), params.window) for item in items}
    table, samples = stored_windows(project, name)
    windows: dict[str, list[Window]] = {item: [] for item in items}
    wanted = table.loc[table["event"].isin(windows), ["event", "channel", "start_s", "onset_s"]]
    for row, event, channel, start_s, onset_s in wanted.itertuples():
        windows[event].append(Window(channel, start_s, onset_s, samples[row]))
    return windows
