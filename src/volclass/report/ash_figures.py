"""Figures of componentry and grain size."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.dates import ConciseDateFormatter
from matplotlib.ticker import MaxNLocator, PercentFormatter

from volclass.ash.componentry import SampleShares
from volclass.core.plotting import INK, class_colours, new_figure, to_png


def shares_figure(samples: Sequence[SampleShares]) -> bytes:
    """A panel for each class and a bar for each sample; pale where it may be zero."""
    colours = class_colours(list(samples[0].shares.index))
    figure = new_figure(8, 0.9 + 0.32 * len(samples))
    panels = figure.subplots(1, len(colours), sharex=True, sharey=True, squeeze=False)[0]
    rows = np.arange(len(samples))
    for axes, (name, colour) in zip(panels, colours.items(), strict=True):
        shares = pd.DataFrame([sample.shares.loc[name] for sample in samples])
        tints = [(colour, 1 if detected else 0.35) for detected in shares["detected"]]
        axes.barh(rows, shares["share"], 0.6, color=tints)
        axes.hlines(rows, shares["low"], shares["high"], INK, linewidth=1.2)
        axes.set(title=name, xlim=(0, 1), xticks=[0, 0.5, 1], ylim=(len(rows) - 0.4, -0.6))
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    panels[0].set_yticks(rows, [sample.title[:48] for sample in samples])
    return to_png(figure)


def trend_figure(samples: Sequence[SampleShares], watch: str) -> bytes:
    """One class's share by date, with a line for each volcano and size fraction."""
    table = pd.DataFrame(
        {"date": pd.Timestamp(sample.date), **sample.shares.loc[watch]}
        | {"series": f"{sample.volcano} {sample.size_fraction}".strip()}
        for sample in samples
    )
    figure = new_figure(7, 2.8)
    axes = figure.subplots()
    for series, rows in table.groupby("series"):
        spans = [rows["share"] - rows["low"], rows["high"] - rows["share"]]
        axes.errorbar(rows["date"], rows["share"], spans, marker="o", capsize=3, label=series)
    axes.set(ylabel=f"{watch} share", ylim=(0, None))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.xaxis.set_major_formatter(ConciseDateFormatter(axes.xaxis.get_major_locator()))
    if table["series"].ne("").any():
        axes.legend()
    return to_png(figure)


def is_scaled(grains: pd.DataFrame) -> bool:
    """Whether every grain's file had a scale."""
    return "phi" in grains and bool(grains["phi"].notna().all())


def sizes_figure(grains: pd.DataFrame, classes: Sequence[str]) -> bytes:
    """Grains by size and label, in φ if there is a scale."""
    column, unit = (
        ("phi", "Diameter (φ; larger grains lie to the left)")
        if is_scaled(grains)
        else ("diameter_px", "Diameter (pixels)")
    )
    colours: Mapping[str, str] = class_colours(classes)
    figure = new_figure(7, 2.3)
    axes = figure.subplots()
    by_class = [grains.loc[grains["label"] == name, column] for name in colours]
    axes.hist(by_class, 16, stacked=True, color=list(colours.values()), label=list(colours))
    axes.set(xlabel=unit, ylabel="Grains")
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    figure.legend(loc="outside right upper")
    return to_png(figure)
