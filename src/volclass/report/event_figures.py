"""The frequency index and the classes of a catalogue's events, and how they change with time."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num

from volclass.core.plotting import INK, MUTED, class_colours, new_figure, to_png

_MAX_DAILY_BARS = 400
_DAY = pd.Timedelta(days=1)


def index_histogram(values: pd.Series, groups: pd.Series, drawn: pd.Series | None = None) -> bytes:
    """The frequency index, stacked by `groups`, with a tick for each event `drawn` for raters."""
    figure = new_figure(6, 3)
    axes = figure.subplots()
    names = list(values.groupby(groups).median().sort_values().index)
    colours = class_colours(names)
    parts = [values[groups == name] for name in names]
    bins = int(np.clip(2 * np.sqrt(len(values)), 8, 50))
    axes.hist(parts, bins, stacked=True, label=names, color=[colours[name] for name in names])
    if drawn is not None and len(drawn):
        height = np.full(len(drawn), 0.03)
        place = axes.get_xaxis_transform()
        axes.plot(drawn, height, "|", color=INK, transform=place, label="In a batch")
    axes.set(xlabel="Frequency index", ylabel="Events")
    axes.locator_params(axis="y", integer=True)
    figure.legend(loc="outside right upper")
    return to_png(figure)


def index_timeline(events: pd.DataFrame) -> bytes:
    """Each event's `frequency_index` by `time`, coloured by `station`, with a running median."""
    figure = new_figure(8.5, 3)
    axes = figure.subplots()
    for station, own in events.groupby("station"):
        axes.plot(own["time"], own["frequency_index"], ".", alpha=0.6, label=station)
    span = max(9, len(events) // 25)
    median = events["frequency_index"].rolling(span, center=True).median()
    axes.plot(events["time"], median, color=INK, label=f"Median of {span}")
    axes.set(ylabel="Frequency index")
    _dates(axes)
    figure.legend(loc="outside right upper")
    return to_png(figure)


def daily_counts(
    measured: pd.DataFrame, classes: Sequence[str], left_out: pd.Series, uptime: pd.DataFrame
) -> bytes:
    """`measured` events by `label` and `time`, above the times `left_out` and station uptime."""
    times = pd.concat([measured["time"], left_out])
    first, last = times.min().floor("D"), times.max().floor("D")
    step_days = -(-((last - first).days + 1) // _MAX_DAILY_BARS)
    edges = date2num(pd.date_range(first, last + step_days * _DAY, freq=step_days * _DAY))
    stations = sorted(set(uptime["station"]))
    heights = [2.4, 0.8, 0.3 + 0.18 * len(stations)]
    figure = new_figure(8.5, sum(heights) + 0.9)
    counts, missing, running = figure.subplots(3, sharex=True, height_ratios=heights)
    below = np.zeros(len(edges) - 1)
    for label, colour in class_colours(classes or sorted(set(measured["label"]))).items():
        own = np.histogram(date2num(measured.loc[measured["label"] == label, "time"]), edges)[0]
        counts.stairs(below + own, edges, baseline=below, fill=True, color=colour, label=label)
        below = below + own
    counts.set(title="Events a day" if step_days == 1 else f"Events in {step_days} days")
    missing.stairs(np.histogram(date2num(left_out), edges)[0], edges, fill=True, color=MUTED)
    missing.set(title="Left out")
    for axes in (counts, missing):
        axes.locator_params(axis="y", integer=True)
    if stations:
        _uptime_rows(running, uptime, stations, edges)
    _dates(running)
    if len(measured):
        figure.legend(loc="outside right upper")
    return to_png(figure)


def _uptime_rows(axes: Axes, uptime: pd.DataFrame, stations: list[str], edges: np.ndarray) -> None:
    period = np.digitize(date2num(uptime["day"]), edges) - 1
    shares = uptime.groupby(["station", period])["uptime"].mean().unstack()
    shares = shares.reindex(index=stations, columns=range(len(edges) - 1))
    rows = np.arange(len(stations) + 1) - 0.5
    mesh = axes.pcolormesh(edges, rows, shares, cmap="RdYlBu", vmin=0, vmax=1)
    axes.set_yticks(range(len(stations)), stations)
    by_time = uptime["measure"].eq("time").all()
    axes.set(title="Station uptime" if by_time else "Share of events recorded (triggered data)")
    axes.figure.colorbar(mesh, cax=axes.inset_axes((1.015, 0, 0.015, 1)), ticks=[0, 1])


def _dates(axes: Axes) -> None:
    locator = AutoDateLocator()
    axes.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))
