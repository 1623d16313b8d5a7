"""What people see of an earthquake data set's events.

A station colours every event that it records. If the picture came from whichever station was
clearest, labels would follow the station, so a set is shown at the same stations throughout.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from volclass.core.items import ItemViews
from volclass.core.progress import progress
from volclass.seismic.faults import Reason, UnusableError
from volclass.seismic.filters import filtered, unbroken_run
from volclass.seismic.inventory import station_of
from volclass.seismic.panels import EventPainter, StationTrace, gallery_tile, thumbnail
from volclass.seismic.recordings import Recording
from volclass.seismic.settings import WindowSettings
from volclass.seismic.windows import LONGER_SPAN, Window, cut_window

if TYPE_CHECKING:
    from volclass.datasets.events import EventDataset

_STATIONS_SHOWN = 2
_LEAST_SHARE_RECORDED = 0.4
_FILES_SAMPLED = 50


def blind_views(dataset: "EventDataset", ids: Sequence[str], full: bool) -> dict[str, ItemViews]:
    """At the set's usual station, or the clearest where that did not record the event well."""
    usual, window = list(map(station_of, usual_channels(dataset))), dataset.window
    windows = {
        item: sorted(cuts, key=lambda cut: station_of(cut.channel) not in usual[:1])
        for item, cuts in dataset.windows(ids).items()
    }
    pictures = {item: {"thumbnail": thumbnail(cuts[0], window)} for item, cuts in windows.items()}
    if full and windows:
        painter, surroundings = EventPainter(window), dataset.surroundings()
        for item in progress(_by_time(windows), "Drawing events"):
            cut, *others = windows[item]
            pictures[item]["main"] = painter.main(cut)
            pictures[item]["longer"] = painter.longer(
                *_longer(surroundings(item, cut), cut, window)
            )
            if others:
                pictures[item]["stations"] = painter.stations(windows[item])
    facts = dataset.facts(windows)
    return {item: ItemViews(pictures[item], facts.get(item, {})) for item in ids}


def analyst_views(dataset: "EventDataset", ids: Sequence[str], full: bool) -> dict[str, ItemViews]:
    """At each usual station, even where it clipped, and with all that is known of the event."""
    usual, window, windows = usual_channels(dataset), dataset.window, dataset.windows(ids)
    surroundings, facts, items = dataset.surroundings(), dataset.facts(windows), dataset.items()
    painter = EventPainter(window) if full else None
    families = items.get("family", pd.Series(dtype=str))
    sizes, views = families.value_counts(), {}

    def trace_at(channel: str, item: str) -> StationTrace:
        station = station_of(channel)
        for cut in windows[item]:
            if station_of(cut.channel) == station:
                return StationTrace(station, cut)
        unmeasured = replace(windows[item][0], channel=channel)
        return _unmeasured(surroundings(item, unmeasured), unmeasured, window)

    for item in progress(_by_time(windows), "Drawing events"):
        traces, clearest = [trace_at(channel, item) for channel in usual], windows[item][0]
        if not any(trace.cut for trace in traces):
            remark = "another station" if usual else ""
            traces = [StationTrace(station_of(clearest.channel), clearest, remark)]
        pictures = {"thumbnail": gallery_tile(traces, window)}
        if painter:
            cuts = [trace.cut for trace in traces if trace.cut]
            longer = [_longer(surroundings(item, cut), cut, window) for cut in cuts]
            pictures["main"] = painter.side_by_side([one for one in traces if one.cut], longer)
        known = _identifying_facts(item, items.loc[item], clearest, traces)
        if family := families.get(item):
            known |= {"Family": family, "Members": f"{sizes[family]:,}"}
        # That distance is to one station, and two may be shown.
        others = {k: v for k, v in facts.get(item, {}).items() if "station" not in k}
        views[item] = ItemViews(pictures, known | others)
    return views


def usual_channels(dataset: "EventDataset") -> list[str]:
    """A channel at each of the two stations that recorded most events well, if that is many."""
    items = dataset.items().index
    if dataset.measured.has("by_channel"):
        heard = dataset.measured.by_channel.filter(["weight"])
        channels = heard.index.get_level_values("channel")[heard.gt(0).all(axis=1)].tolist()
    else:
        items = items[:: len(items) // _FILES_SAMPLED + 1]
        channels = [cut.channel for cuts in dataset.windows(list(items)).values() for cut in cuts]
    counts = pd.Series(channels, dtype=str).value_counts().sort_index()
    by_station = counts.groupby(counts.index.map(station_of))
    totals = by_station.sum().nlargest(_STATIONS_SHOWN)
    # The second station is worth its place if it saves a few events from being seen at one alone.
    least = _LEAST_SHARE_RECORDED * len(items) / np.arange(1, len(totals) + 1)
    common = totals.index[np.logical_and.accumulate(totals.to_numpy() >= least)]
    return list(by_station.idxmax()[common])


def _by_time(windows: dict[str, list[Window]]) -> list[str]:
    """In this order an archive reads each of its files once."""
    return sorted(windows, key=lambda item: windows[item][0].onset_s)


def _unmeasured(recording: Recording | None, like: Window, window: WindowSettings) -> StationTrace:
    """What a station that has no say recorded in the time of the window `like`."""
    station, length_s = station_of(like.channel), len(like.samples) / window.rate_hz
    if recording is None:
        return StationTrace(station, None, Reason.NO_DATA)
    try:
        cut = cut_window(recording, like.sensor, like.start_s, length_s, like.onset_s, window)
        return StationTrace(station, cut, "not measured")
    except UnusableError as fault:
        reason = fault.reason
    first = recording.index(like.start_s)
    last = first + round(length_s * recording.rate_hz)
    recorded = recording.samples[max(first, 0) : last]
    if len(recorded) < last - first or not np.ptp(recorded) > 0:
        return StationTrace(station, None, reason)
    samples = filtered(recording, first, last, window)[: window.samples]
    return StationTrace(station, replace(like, samples=samples), reason)


def _identifying_facts(
    item: str, row: pd.Series, clearest: Window, traces: Sequence[StationTrace]
) -> dict[str, str]:
    time = row.get("time", pd.Timestamp(clearest.onset_s, unit="s"))
    facts = {
        "Id": item,
        "Time": f"{time:%Y-%m-%d %H:%M:%S}",
        "Station": ", ".join(trace.station for trace in traces if trace.cut),
    }
    if pd.notna(amplitude := row.get("amplitude")):
        digits = np.format_float_positional(amplitude, 3, fractional=False, trim="-")
        facts["Amplitude"] = f"{digits} {row['amplitude_unit']}"
    return facts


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
