"""Figures of a catalogue: its events' places, sizes, frequency index and classes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from volclass.core.plotting import ACCENT, INK, MUTED, PALETTE, class_colours, new_figure, styled
from volclass.seismic.seismicity import DELTA_M, GutenbergRichter, binned, offsets_km
from volclass.seismic.settings import SubsetSettings

_MARGIN = 1.15
_MAX_DAILY_BARS = 400
_DAY = pd.Timedelta(days=1)


@styled()
def map_and_section(events: pd.DataFrame, stations: pd.DataFrame, subset: SubsetSettings) -> Figure:
    """Epicentres and a west-east section, in km from the centre. `measured` events are coloured."""
    figure = new_figure(8.5, 4.2)
    plan, section = figure.subplots(1, 2)
    reach_km = _MARGIN * subset.radius_km
    for measured, label, colour in [(False, "Left out", "#b9c1c9"), (True, "Measured", PALETTE[0])]:
        some = events[events["measured"] == measured]
        if len(some):
            east_km, north_km = offsets_km(some["latitude"], some["longitude"], subset.centre)
            size = 7 * 2 ** some["magnitude"].fillna(0).clip(-1, 4)
            style = {"s": size, "color": colour, "alpha": 0.65, "linewidths": 0}
            plan.scatter(east_km, north_km, label=label, **style)
            section.scatter(east_km, some["depth_km"], **style)
    _mark_stations(plan, section, stations, subset)
    plan.add_patch(Circle((0, 0), subset.radius_km, fill=False, color=MUTED, linestyle="--"))
    plan.plot(0, 0, "+", color=INK, markersize=10)
    plan.set(title="Epicentres", ylabel="km north", ylim=(-reach_km, reach_km), aspect="equal")
    section.set(title="Depth section", ylabel="Depth (km)")
    section.invert_yaxis()
    for axes in (plan, section):
        axes.set(xlabel="km east", xlim=(-reach_km, reach_km))
    figure.legend(loc="outside lower center", ncols=3)
    return figure


def _mark_stations(
    plan: Axes, section: Axes, stations: pd.DataFrame, subset: SubsetSettings
) -> None:
    east_km, north_km = offsets_km(stations["latitude"], stations["longitude"], subset.centre)
    near = stations.assign(east_km=east_km, north_km=north_km).drop_duplicates("station")
    near = near[near[["east_km", "north_km"]].abs().max(axis=1) < _MARGIN * subset.radius_km]
    plan.plot(near["east_km"], near["north_km"], "^", color=ACCENT, label="Station")
    section.plot(near["east_km"], -near["elevation_m"] / 1000, "^", color=ACCENT)
    named: list[tuple[float, float]] = []
    room_km = np.array([0.25, 0.08]) * subset.radius_km
    for code, east, north in near[["station", "east_km", "north_km"]].itertuples(index=False):
        if not any((np.abs(np.subtract(place, (east, north))) < room_km).all() for place in named):
            plan.annotate(code, (east, north), (5, 3), textcoords="offset points", fontsize=8)
            named.append((east, north))


@styled()
def gutenberg_richter_plot(magnitudes: np.ndarray, fit: GutenbergRichter | None) -> Figure:
    figure = new_figure(6, 3.3)
    axes = figure.subplots()
    bins, counts = np.unique(binned(magnitudes), return_counts=True)
    levels = bins * DELTA_M
    axes.plot(levels, counts[::-1].cumsum()[::-1], "o", markersize=4, label="At or above")
    axes.plot(levels, counts, "^", color=MUTED, markersize=4, label="In each 0.1 bin")
    if fit:
        ends = np.array([fit.mc, levels[-1]])
        label = f"b = {fit.b_value:.2f} ± {fit.b_error:.2f}"
        axes.plot(ends, fit.events * 10 ** (-fit.b_value * (ends - fit.mc)), ACCENT, label=label)
        axes.axvline(fit.mc, color=INK, linestyle=":", label=f"Mc = {fit.mc:z.1f}")
    axes.set(xlabel="Magnitude", ylabel="Events", yscale="log", ylim=(0.7, None))
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_minor_formatter("")
    axes.legend()
    return figure


@styled()
def index_histogram(values: pd.Series, groups: pd.Series, drawn: pd.Series | None = None) -> Figure:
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
    return figure


@styled()
def index_timeline(events: pd.DataFrame) -> Figure:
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
    return figure


@styled()
def daily_counts(
    measured: pd.DataFrame, classes: Sequence[str], left_out: pd.Series, uptime: pd.DataFrame
) -> Figure:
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
    return figure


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
