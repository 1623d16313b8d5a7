"""The windows of an earthquake data set's items."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from volclass.pipeline.project import Project
from volclass.seismic.archive import Archive
from volclass.seismic.catalogue_windows import EventCuts, cut_events
from volclass.seismic.event_files import EventReader
from volclass.seismic.inventory import FOLDER_STATIONS_FILE, Inventory
from volclass.seismic.preprocessing import CURRENT, Preprocessing
from volclass.seismic.signal_to_noise import NO_EVENT
from volclass.seismic.stations import read_stations
from volclass.seismic.windows import Window, with_say

_COLUMNS = ["event", "channel", "start_s", "onset_s", "snr", "sensor"]


def set_inventory(project: Project, name: str, trained: Inventory | None = None) -> Inventory:
    """A data set's station metadata, and the channels that it names."""
    if files := project.params.labelled_waveforms.get(name):
        file = project.input_path(files.path) / FOLDER_STATIONS_FILE
        return Inventory(read_stations(file) if file.is_file() else None, files.channels, trained)
    stations = pd.read_parquet(project.set_dir(name, "catalogue") / "stations.parquet")
    if "dip" not in stations:  # As 0.2.0 left it, until the next run.
        stations = stations.assign(dip=np.nan, units="", zeros="", poles="")
    return Inventory(stations, project.params.catalogues[name].channels, trained)


def cut_catalogue(
    project: Project, name: str, archive: Archive, inventory: Inventory, steps: Preprocessing
) -> list[EventCuts]:
    params = project.params.catalogues[name]
    events = pd.read_parquet(project.set_dir(name, "catalogue") / "events.parquet")
    centre = params.subset.centre
    return cut_events(events, inventory, archive, centre, params.nearest, params.window, steps)


def stored_windows(project: Project, name: str) -> tuple[pd.DataFrame, np.ndarray]:
    """A catalogue's usable windows, each event's nearest first: their table and their samples."""
    folder = project.set_dir(name, "windows")
    attempts = pd.read_parquet(folder / "attempts.parquet")
    usable = attempts[attempts["fault"] == ""].reset_index(drop=True)
    if "snr" not in usable:  # As 0.2.0 left it, until the next run.
        usable = usable.assign(snr=NO_EVENT, sensor=usable["channel"])
    return usable, np.asarray(np.load(folder / "windows.npy", mmap_mode="r"))


def catalogue_windows(
    project: Project, name: str, items: Sequence[str] | None = None
) -> dict[str, list[Window]]:
    """The stored windows of `items`, or of all events, the nearest station's first."""
    table, samples = stored_windows(project, name)
    wanted = table if items is None else table[table["event"].isin(items)]
    windows: dict[str, list[Window]] = {item: [] for item in items or []}
    for row, event, channel, start_s, onset_s, *rest in wanted[_COLUMNS].itertuples():
        windows.setdefault(event, []).append(Window(channel, start_s, onset_s, samples[row], *rest))
    return windows


def item_windows(project: Project, name: str, items: Sequence[str]) -> dict[str, list[Window]]:
    """Each item's windows that have a say: the nearest station that recorded it well is first."""
    if params := project.params.labelled_waveforms.get(name):
        reader = EventReader(params.window, set_inventory(project, name))
        return {item: reader.cut(project.input_path(params.path) / item) for item in items}
    stored = catalogue_windows(project, name, items)
    return {item: with_say(cuts, CURRENT) for item, cuts in stored.items()}
