"""Where a catalogue's events lie, and how large they are."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Circle

from volclass.core.plotting import ACCENT, INK, MUTED, PALETTE, new_figure, to_png
from volclass.seismic.geography import offsets_km
from volclass.seismic.magnitudes import DELTA_M, GutenbergRichter, binned
from volclass.seismic.settings import SubsetSettings

_MARGIN = 1.15


def map_and_section(events: pd.DataFrame, stations: pd.DataFrame, subset: SubsetSettings) -> bytes:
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
    return to_png(figure)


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


def gutenberg_richter_plot(magnitudes: np.ndarray, fit: GutenbergRichter | None) -> bytes:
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
    return to_png(figure)
