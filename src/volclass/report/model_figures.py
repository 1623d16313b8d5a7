"""Figures of how well a model does on held-out items, and of what it goes by."""

import io
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.image import imread
from matplotlib.offsetbox import AnnotationBbox, OffsetImage

from volclass.core.plotting import (
    ACCENT,
    MUTED,
    PALETTE,
    StyledFigure,
    class_colours,
    new_figure,
    styled,
)
from volclass.learn.held_out import HeldOut

_TOP_FEATURES = 10
_MOST_CLASSES = 6
_SWARMS = 5
_LOW_TO_HIGH = LinearSegmentedColormap.from_list("", ["#1677d9", "#e0182d"]).with_extremes(
    bad=MUTED
)
_TILES_PER_ROW = 6


@styled()
def confusion_figure(table: pd.DataFrame, scores: pd.DataFrame) -> Figure:
    """`table` is by label and prediction, and `scores` has each class's `f1`, `low` and `high`."""
    classes, counts = list(table.index), table.to_numpy()
    figure = new_figure(8, max(3, 0.35 * len(classes) + 1.4))
    matrix, bars = figure.subplots(1, 2, sharey=True, width_ratios=[3, 2])
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1e-9)
    edges = np.arange(len(classes) + 1) - 0.5
    matrix.pcolormesh(edges, edges, shares, cmap="Blues", vmin=0, vmax=1)
    matrix.set_ylim(edges[-1], edges[0])
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if shares[row, column] > 0.55 else None
        matrix.text(column, row, f"{count:.0f}", ha="center", va="center", color=colour)
    matrix.set_xticks(range(len(classes)), classes, rotation=25, ha="right", rotation_mode="anchor")
    matrix.set_yticks(range(len(classes)), classes)
    matrix.set(xlabel="Predicted", ylabel="Label")
    _title(matrix, "Confusion")
    colours = class_colours(classes)
    _f1_bars(bars, scores, [colours[name] for name in classes])
    _title(bars, "F1 of each class")
    return figure


@styled()
def confidence_figure(held_out: HeldOut, bins: pd.DataFrame) -> Figure:
    truth, predicted, weights = held_out.arrays
    figure = new_figure(8, 3)
    calibration, coverage = figure.subplots(1, 2, sharey=True)
    calibration.plot([0, 1], [0, 1], color=MUTED, linewidth=0.8, linestyle="--")
    calibration.plot(bins["confidence"], bins["accuracy"], "o-", color=ACCENT, clip_on=False)
    calibration.set(xlabel="Confidence", ylabel="Share that is right", xlim=(0, 1), ylim=(0, 1))
    _title(calibration, "Reliability")
    order = np.argsort(-predicted.max(axis=1))
    right = truth[order, predicted[order].argmax(axis=1)] * weights[order]
    kept = weights[order].cumsum()
    coverage.plot(kept / kept[-1], right.cumsum() / kept, clip_on=False)
    coverage.set(xlabel="Share of items kept, surest first", xlim=(0, 1))
    _title(coverage, "Accuracy against confidence")
    return figure


@styled()
def breakdown_figure(scores: pd.DataFrame) -> Figure:
    """A panel for each way `by` which items are grouped, and a bar for each `group`."""
    ways = scores.groupby("by", sort=False)
    rows = ways.size().max()
    figure = new_figure(8, 1.2 + 0.22 * rows)
    panels = figure.subplots(1, ways.ngroups, squeeze=False)[0]
    for axes, (by, own) in zip(panels, ways, strict=True):
        _f1_bars(axes, own, [PALETTE[0]])
        axes.set_yticks(range(len(own)), own["group"] + own["items"].map(" ({})".format))
        axes.set(title=f"Macro-F1 by {by.replace('_', ' ')}", ylim=(rows - 0.4, -0.6))
    return figure


def _title(axes: Axes, text: str) -> None:
    """Told nothing, matplotlib measures every tick again in each drawing to place it."""
    axes.set_title(text, y=1)


def _f1_bars(axes: Axes, scores: pd.DataFrame, colours: Sequence[str]) -> None:
    values, intervals = scores["f1"].to_numpy(), scores[["low", "high"]].to_numpy()
    places = range(len(values))
    axes.barh(places, np.nan_to_num(values), 0.6, color=colours)
    axes.hlines(places, *intervals.T, color="black", linewidth=1)
    for place, value, end in zip(places, values, np.nan_to_num(intervals[:, 1]), strict=True):
        axes.text(end + 0.02, place, "no items" if np.isnan(value) else f"{value:.2f}", va="center")
    axes.set(xlim=(0, 1.15), xticks=np.linspace(0, 1, 6))


@styled()
def importance_figure(importance: pd.DataFrame, shap: pd.DataFrame) -> Figure:
    """Both are by feature and class."""
    figure = new_figure(8, 3.4)
    colours = class_colours(list(importance.columns))
    titles = ["Permutation importance (loss of macro-F1)", "Mean absolute SHAP value"]
    for axes, table, title in zip(figure.subplots(1, 2), [importance, shap], titles, strict=True):
        top = table.loc[table.sum(axis=1).nlargest(_TOP_FEATURES).index[::-1]] / table.shape[1]
        top.plot.barh(ax=axes, stacked=True, color=colours, legend=False, width=0.7)
        axes.set_ylabel("")
        _title(axes, title)
    figure.legend(axes.containers, importance.columns, loc="outside lower center", ncols=5)
    return figure


@styled()
def beeswarm_figure(
    features: pd.DataFrame, shap_values: np.ndarray, classes: Sequence[str]
) -> Figure:
    """Every item's SHAP values for each class's leading features."""
    shown = classes[:_MOST_CLASSES]
    figure = new_figure(8, 0.2 + 1.9 * ((len(shown) + 1) // 2))
    for at, name in enumerate(shown):
        axes = figure.add_subplot((len(shown) + 1) // 2, 2, at + 1)
        every = pd.DataFrame(shap_values[:, at], features.index, features.columns)
        effects = every[every.abs().mean().nlargest(_SWARMS).index[::-1]]
        heights = _piled(effects) + np.arange(effects.shape[1])
        ranks = features[effects.columns].rank(pct=True)
        x, y, rank = (table.to_numpy().ravel() for table in (effects, heights, ranks))
        axes.axvline(0, color=MUTED, linewidth=0.8, zorder=0)
        axes.scatter(x, y, 6, _LOW_TO_HIGH(rank), linewidths=0, rasterized=len(x) > 1000)
        axes.set_yticks(range(effects.shape[1]), effects.columns)
        axes.tick_params(labelsize=8, left=False)
        axes.locator_params(axis="x", nbins=5)
        axes.spines["left"].set_visible(False)
        _title(axes, name)
    figure.supxlabel("SHAP value. Red is a high value of the feature, and blue a low one.", size=9)
    return figure


def _piled(values: pd.DataFrame) -> pd.DataFrame:
    """How far from its row each dot lies: close values go above and below in turn."""
    bins = (values / (np.ptp(values.to_numpy()) or 1) * 80).round()
    places = bins.apply(lambda column: column.groupby(column).cumcount())
    steps = (places + 1) // 2 * (-1) ** places
    return 0.4 * steps / steps.abs().max().clip(lower=4)


@styled()
def dependence_figure(
    leading: Mapping[str, pd.DataFrame], thumbnails: Callable[[Sequence[str]], Mapping[str, bytes]]
) -> Figure:
    """For each class, a `feature`'s `shap_value` by its `value`, under items along its range."""
    shown = list(leading)[:_MOST_CLASSES]
    examples = [
        own["value"].sort_values().index[np.linspace(0, len(own) - 1, 9).astype(int)[1::2]]
        for own in (leading[name] for name in shown)
    ]
    pictures = thumbnails(sorted({item for items in examples for item in items}))
    figure = new_figure(8, 2.7 * ((len(shown) + 1) // 2))
    for at, name in enumerate(shown):
        axes = figure.add_subplot((len(shown) + 1) // 2, 2, at + 1)
        values, effects = leading[name]["value"], leading[name]["shap_value"]
        colour = class_colours(list(leading))[name]
        axes.scatter(values, effects, 8, colour, alpha=0.6, linewidths=0)
        axes.set(title=name, xlabel=leading[name]["feature"].iloc[0], ylabel="SHAP value")
        axes.locator_params(axis="x", nbins=4)
        axes.set_ylim(top=effects.max() + 0.75 * (effects.max() - effects.min()) + 1e-3)
        for place, item in zip(np.linspace(0.14, 0.86, 4), examples[at], strict=True):
            pixels = imread(io.BytesIO(pictures[item]))
            axes.add_artist(
                AnnotationBbox(
                    OffsetImage(pixels, zoom=44 / max(pixels.shape[:2])),
                    (values[item], effects[item]),
                    (place, 0.83),
                    boxcoords="axes fraction",
                    frameon=False,
                    pad=0,
                    arrowprops={"arrowstyle": "-", "color": MUTED, "linewidth": 0.5},
                )
            )
    return figure


@styled()
def tiles_figure(
    pictures: Sequence[bytes | np.ndarray], titles: Sequence[str], heat: np.ndarray | None = None
) -> Figure:
    """Titled pictures in rows, each under its map in `heat` if that is given."""
    rows = -(-len(pictures) // _TILES_PER_ROW)
    # A plain grid needs no layout engine, which would take most of the time.
    figure = StyledFigure((8, 1.7 * rows))
    figure.subplots_adjust(0.005, 0.01, 0.995, 1 - 0.22 / rows, 0.06, 0.3)
    for at, (picture, title) in enumerate(zip(pictures, titles, strict=True)):
        axes = figure.add_subplot(rows, _TILES_PER_ROW, at + 1)
        image = axes.imshow(imread(io.BytesIO(picture)) if isinstance(picture, bytes) else picture)
        if heat is not None:
            strength = np.sqrt(heat[at] / heat[at].max())
            extent = image.get_extent()
            axes.imshow(
                strength, "inferno", alpha=0.75 * strength, extent=extent, interpolation="bilinear"
            )
        axes.set_title(title, fontsize=7.5, y=1)
        axes.set_axis_off()
    return figure
