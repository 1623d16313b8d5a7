"""Pictures and facts of earthquakes, for raters and for the report."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from volclass.core.items import ItemViews
from volclass.core.progress import progress
from volclass.pipeline.items.event_windows import item_windows, set_inventory, stored_windows
from volclass.pipeline.project import Project
from volclass.report.event_panel import EventPainter, thumbnail
from volclass.seismic.archive import Archive
from volclass.seismic.event_files import EventReader
from volclass.seismic.filters import filtered, unbroken_run
from volclass.seismic.preprocessing import CURRENT
from volclass.seismic.recordings import Recording
from volclass.seismic.settings import WindowSettings
from volclass.seismic.windows import LONGER_SPAN, Window

_FACTS = {
    "magnitude": ("Magnitude", "{:z.1f}"),
    "depth_km": ("Depth", "{:z.1f} km"),
    "distance_km": ("Distance to the summit", "{:.1f} km"),
    "station_km": ("Distance to the station", "{:.1f} km"),
}


def event_views(
    project: Project, name: str, items: Sequence[str], full: bool = True
) -> dict[str, ItemViews]:
    """The views of each item; without `full`, only its thumbnail and facts."""
    params = project.params
    window = (params.catalogues.get(name) or params.labelled_waveforms[name]).window
    windows = item_windows(project, name, items)
    pictures = {item: {"thumbnail": thumbnail(cuts[0], window)} for item, cuts in windows.items()}
    if full and windows:
        painter, surroundings = EventPainter(window), _surroundings(project, name, window)
        in_order = sorted(windows, key=lambda item: windows[item][0].onset_s)
        for item in progress(in_order, "Drawing events"):
            cut, *others = windows[item]
            pictures[item]["main"] = painter.main(cut)
            pictures[item]["longer"] = painter.longer(
                *_longer(surroundings(item, cut), cut, window)
            )
            if others:
                pictures[item]["stations"] = painter.stations(windows[item])
    facts = _facts(project, name, windows) if name in params.catalogues else {}
    return {item: ItemViews(pictures[item], facts.get(item, {})) for item in items}


def _surroundings(
    project: Project, name: str, window: WindowSettings
) -> Callable[[str, Window], Recording | None]:
    """A function that reads the recording from which a window was cut."""
    inventory = set_inventory(project, name)
    if files := project.params.labelled_waveforms.get(name):
        folder, reader = project.input_path(files.path), EventReader(window, inventory)
        return lambda item, cut: next(
            r for r in reader.read(folder / item)[0] if r.channel == cut.channel
        )
    archive = Archive(project.input_path(project.params.catalogues[name].waveforms))
    start_s, end_s = (share * window.length_s for share in LONGER_SPAN)

    def read(_: str, cut: Window) -> Recording | None:
        recording = archive.read(cut.channel, cut.onset_s + start_s, cut.onset_s + end_s)
        sensor = inventory.sensor_at(cut.channel, cut.onset_s)
        return recording and sensor.to_velocity(recording, CURRENT)

    return read


def _longer(
    recording: Recording | None, cut: Window, window: WindowSettings
) -> tuple[np.ndarray, np.ndarray]:
    """Times from the onset, and samples as far as the nearest gaps."""
    start_s, samples = cut.start_s, cut.samples
    if recording:
        first, last = unbroken_run(recording.samples, recording.index(cut.onset_s))
        if last - first > recording.rate_hz * window.length_s / 2:
            start_s = recording.start_s + first / recording.rate_hz
            samples = filtered(recording, first, last, window)
    times_s = start_s - cut.onset_s + np.arange(len(samples)) / window.rate_hz
    shown = np.digitize(times_s / window.length_s, LONGER_SPAN) == 1
    return times_s[shown], samples[shown]


def _facts(
    project: Project, name: str, windows: dict[str, list[Window]]
) -> dict[str, dict[str, str]]:
    items = list(windows)
    events = pd.read_parquet(project.set_dir(name, "catalogue") / "events.parquet")
    events = events.set_index("event").loc[items]
    station_km = stored_windows(project, name)[0].set_index(["event", "channel"])["distance_km"]
    events["station_km"] = [station_km[item, cuts[0].channel] for item, cuts in windows.items()]
    events["station_km"] = events["station_km"].where(events["latitude"].notna())
    return {
        item: {
            title: form.format(event[column])
            for column, (title, form) in _FACTS.items()
            if pd.notna(event[column])
        }
        for item, event in zip(items, events.to_dict("records"), strict=True)
    }
