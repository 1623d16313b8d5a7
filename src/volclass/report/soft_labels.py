"""Figures of soft labels. Each takes a table with one column of probabilities per class."""

import math

import numpy as np
import pandas as pd

from volclass.core.plotting import INK, class_colours, new_figure, to_png

_MOST_BATCHES_NAMED = 12
_MOST_HISTOGRAMS = 20


def label_heatmap(
    probabilities: pd.DataFrame, batches: pd.Series, sorted_like: pd.DataFrame | None = None
) -> bytes:
    """A column per event, sorted by top class: within its batch, if there are few batches."""
    values = probabilities.to_numpy()
    codes, names = pd.factorize(batches)
    by_batch = 1 < len(names) <= _MOST_BATCHES_NAMED
    keys = values if sorted_like is None else sorted_like.to_numpy()
    order = np.lexsort([-keys.max(axis=1), keys.argmax(axis=1), codes * by_batch])
    figure = new_figure(7.4, min(1.1 + 0.24 * values.shape[1], 12))
    axes = figure.subplots()
    image = axes.imshow(
        values[order].T, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest"
    )
    axes.set_yticks(range(values.shape[1]), list(probabilities))
    axes.locator_params(axis="x", integer=True)
    sorting = f", sorted by top class{' in each batch' * by_batch}" * (sorted_like is None)
    axes.set_xlabel(f"{len(values):,} events{sorting}")
    if by_batch:
        sizes = np.bincount(codes)
        edges = sizes.cumsum() - 0.5
        axes.set_xticks(edges - sizes / 2, [name[:10] for name in names])
        axes.vlines(edges[:-1], 0, 1, color=INK, lw=0.8, transform=axes.get_xaxis_transform())
    axes.tick_params(length=0)
    axes.spines[:].set_visible(True)
    figure.colorbar(image, label="Probability", pad=0.015, aspect=3 * values.shape[1] ** 0.8)
    return to_png(figure)


def label_histograms(probabilities: pd.DataFrame) -> bytes:
    """One for each of the likeliest classes, on a log scale if the events are many."""
    shown = probabilities.columns.isin(probabilities.mean().nlargest(_MOST_HISTOGRAMS).index)
    names = probabilities.columns[shown]
    rows = math.ceil(len(names) / 5)
    figure = new_figure(7.4, 0.5 + 1.4 * rows)
    grid = figure.subplots(rows, math.ceil(len(names) / rows), sharey=True, squeeze=False)
    colours = class_colours(list(probabilities))
    for axes, name in zip(grid.flat, names, strict=False):
        counts, edges = np.histogram(probabilities[name], 10, (0, 1))
        axes.stairs(counts, edges, fill=True, color=colours[name])
        axes.set(title=name[:20], xlim=(0, 1), xticks=[0, 0.5, 1], xticklabels=["0", "0.5", "1"])
    if len(probabilities) > 200:
        grid[0, 0].set(yscale="log", ylim=(0.7, len(probabilities)))
        grid[0, 0].yaxis.set_major_formatter("{x:,.0f}")
        grid[0, 0].minorticks_off()
    for axes in grid.flat[len(names) :]:
        axes.set_visible(False)
    figure.supxlabel("Probability", size=9)
    figure.supylabel("Events", size=9)
    return to_png(figure)
