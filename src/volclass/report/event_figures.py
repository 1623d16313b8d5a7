"""Figures of a catalogue: its events' places, sizes, frequency index and classes."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import date2num
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from volclass.core.plotting import (
    ACCENT,
    INK,
    MUTED,
    PALETTE,
    class_colours,
    date_axis,
    new_figure,
    styled,
)
from volclass.report.wording import lasting
from volclass.seismic.seismicity import GutenbergRichter, offsets_km
from volclass.seismic.settings import SubsetSettings

_MARGIN = 1.15


@styled()
def map_and_section(events: pd.DataFrame, stations: pd.DataFrame, subset: SubsetSettings) -> Figure:
    """Epicentres and a west-east section, in km from the centre. `measured` events are coloured."""
    figure = new_figure(8.5, 4.2)
    plan, section = figure.subplots(1, 2)
    reach_km = _MARGIN * subset.radius_km
    for measured, label, colour in [(False, "Left out", "#b9c1c9"), (True, "Measured", PALETTE[0])]:
        some = events[events["measured"] == measured]
        style = {"color": colour, "alpha": 0.65, "markeredgewidth": 0}
        if len(some):
            plan.plot([], "o", label=label, markersize=4, **style)
        # Dots of one size are drawn ten times as fast as those of a scatter plot.
        for halves, own in some.groupby((2 * some["magnitude"].fillna(0).clip(-1, 4)).round()):
            east_km, north_km = offsets_km(own["latitude"], own["longitude"], subset.centre)
            size = (7 * 2 ** (halves / 2)) ** 0.5
            plan.plot(east_km, north_km, "o", markersize=size, **style)
            section.plot(east_km, own["depth_km"], "o", markersize=size, **style)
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
def gutenberg_richter_plot(counts: pd.DataFrame, fit: GutenbergRichter | None) -> Figure:
    figure = new_figure(6, 3.3)
    axes = figure.subplots()
    levels = counts["magnitude"].to_numpy()
    axes.plot(levels, counts["at_or_above"], "o", markersize=4, label="At or above")
    axes.plot(levels, counts["events"], "^", color=MUTED, markersize=4, label="In each 0.1 bin")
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
    # In greys, so that strata are not taken for the types of the same names.
    greys = [str(level) for level in np.linspace(0.8, 0.45, len(names))]
    colours = class_colours(names) if drawn is None else dict(zip(names, greys, strict=True))
    parts = [values[groups == name] for name in names]
    bins = int(np.clip(2 * np.sqrt(len(values)), 8, 50))
    axes.hist(parts, bins, stacked=True, label=names, color=[colours[name] for name in names])
    if drawn is not None and len(drawn):
        height = np.full(len(drawn), 0.03)
        place = axes.get_xaxis_transform()
        axes.plot(drawn, height, "|", color=INK, transform=place, label="In a batch")
    axes.set(xlabel="Frequency index", ylabel="Events")
    axes.locator_params(axis="y", integer=True)
    figure.legend(loc="outside right upper", title=None if drawn is None else "Batch strata")
    return figure


@styled()
def index_timeline(events: pd.DataFrame) -> Figure:
    """Each event's `frequency_index` by `time`, coloured by `station`, with a running median."""
    figure = new_figure(8.5, 3)
    axes = figure.subplots()
    # Times with a zone would be converted one by one.
    events = events.assign(time=events["time"].dt.tz_convert(None))
    for station, own in events.groupby("station"):
        axes.plot(own["time"], own["frequency_index"], ".", alpha=0.6, label=station)
    span = max(9, len(events) // 25)
    median = events["frequency_index"].rolling(span, center=True).median()
    axes.plot(events["time"], median, color=INK, label=f"Median of {span}")
    axes.set(ylabel="Frequency index")
    date_axis(axes)
    figure.legend(loc="outside right upper")
    return figure


@styled()
def counts_plot(counts: pd.DataFrame, colours: Mapping[str, str], uptime: pd.DataFrame) -> Figure:
    """`counts` has a bin's `start` and `end` and its events of each type. Below is the uptime."""
    edges = date2num([*counts["start"], counts["end"].iloc[-1]])
    stations = sorted(set(uptime["station"]))
    heights = [2.4, *[0.3 + 0.18 * len(stations)] * bool(stations)]
    figure = new_figure(8.5, sum(heights) + 0.8)
    panels = figure.subplots(len(heights), sharex=True, height_ratios=heights, squeeze=False)[:, 0]
    below = np.zeros(len(counts))
    for name, colour in colours.items():
        above = below + counts[name].to_numpy()
        panels[0].stairs(above, edges, baseline=below, fill=True, color=colour, label=name)
        below = above
    step = lasting((counts["end"] - counts["start"]).iloc[0].total_seconds())
    panels[0].set(title=f"Events per {step.removeprefix('1 ').replace('24 hours', 'day')}")
    panels[0].locator_params(axis="y", integer=True)
    if stations:
        _uptime_rows(panels[1], uptime, stations)
    panels[-1].set_xlim(edges[0], edges[-1])
    date_axis(panels[-1])
    if len(colours) > 1:
        figure.legend(loc="outside right upper")
    return figure


def _uptime_rows(axes: Axes, uptime: pd.DataFrame, stations: list[str]) -> None:
    days = pd.date_range(uptime["day"].min(), uptime["day"].max() + pd.Timedelta(days=1))
    shares = uptime.pivot(index="station", columns="day", values="uptime")
    shares = shares.reindex(index=stations, columns=days[:-1])
    rows = np.arange(len(stations) + 1) - 0.5
    mesh = axes.pcolormesh(
        date2num(days), rows, shares, cmap="RdYlBu", vmin=0, vmax=1, rasterized=True
    )
    axes.set_yticks(range(len(stations)), stations)
    by_time = uptime["measure"].eq("time").all()
    axes.set(title="Share of each day recorded" if by_time else "Share of events recorded")
    axes.figure.colorbar(mesh, cax=axes.inset_axes((1.015, 0, 0.015, 1)), ticks=[0, 1])
