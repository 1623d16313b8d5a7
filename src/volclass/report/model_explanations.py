"""Figures of what a model goes by."""

import io
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.image import imread
from matplotlib.offsetbox import AnnotationBbox, OffsetImage

from volclass.core.plotting import MUTED, class_colours, new_figure, to_png

_TOP_FEATURES = 10
_MOST_CLASSES = 6
_TILES_PER_ROW = 6


def importance_figure(falls: pd.DataFrame, contributions: np.ndarray) -> bytes:
    """`falls` is by feature and class; `contributions` by item, class and feature."""
    shap = pd.DataFrame(np.abs(contributions).mean(axis=0).T, falls.index, falls.columns)
    figure = new_figure(8, 3.4)
    colours = class_colours(list(falls.columns))
    titles = ["Fall in macro-F1 when shuffled", "Mean absolute SHAP value"]
    for axes, table, title in zip(figure.subplots(1, 2), [falls, shap], titles, strict=True):
        top = table.loc[table.sum(axis=1).nlargest(_TOP_FEATURES).index[::-1]] / table.shape[1]
        top.plot.barh(ax=axes, stacked=True, color=colours, legend=False, width=0.7)
        axes.set(title=title, ylabel="")
    figure.legend(axes.containers, falls.columns, loc="outside lower center", ncols=5)
    return to_png(figure)


def beeswarm_figure(
    features: pd.DataFrame, contributions: np.ndarray, classes: Sequence[str]
) -> bytes:
    """Every item's SHAP values for each class's leading features."""
    import shap

    shown = classes[:_MOST_CLASSES]
    figure = new_figure(8, 1.9 * ((len(shown) + 1) // 2))
    np.random.seed(0)  # noqa: NPY002  shap jitters its dots with the global generator.
    for at, name in enumerate(shown):
        axes = figure.add_subplot((len(shown) + 1) // 2, 2, at + 1)
        values = shap.Explanation(
            contributions[:, at], data=features.to_numpy(), feature_names=list(features)
        )
        shap.plots.beeswarm(
            values,
            5,
            ax=axes,
            s=6,
            color_bar=False,
            plot_size=None,
            show=False,
            group_remaining_features=False,
        )
        axes.tick_params(labelsize=8, pad=0)
        axes.set(title=name, xlabel="")
    return to_png(figure)


def dependence_figure(
    features: pd.DataFrame,
    contributions: np.ndarray,
    classes: Sequence[str],
    thumbnails: Callable[[Sequence[str]], Mapping[str, bytes]],
) -> bytes:
    """For each class, its leading feature's SHAP values, under items from along its range."""
    shown = list(classes[:_MOST_CLASSES])
    leading = np.abs(contributions).mean(axis=0).argmax(axis=1)
    examples = [
        features.iloc[:, leading[at]]
        .sort_values()
        .index[np.linspace(0, len(features) - 1, 9).astype(int)[1::2]]
        for at in range(len(shown))
    ]
    pictures = thumbnails(sorted({item for items in examples for item in items}))
    figure = new_figure(8, 2.7 * ((len(shown) + 1) // 2))
    for at, name in enumerate(shown):
        axes = figure.add_subplot((len(shown) + 1) // 2, 2, at + 1)
        values, pushes = features.iloc[:, leading[at]], contributions[:, at, leading[at]]
        axes.scatter(values, pushes, 8, class_colours(classes)[name], alpha=0.6, linewidths=0)
        axes.set(title=name, xlabel=values.name, ylabel="SHAP value")
        axes.locator_params(axis="x", nbins=4)
        axes.set_ylim(top=pushes.max() + 0.75 * np.ptp(pushes) + 1e-3)
        for place, item in zip(np.linspace(0.14, 0.86, 4), examples[at], strict=True):
            pixels = imread(io.BytesIO(pictures[item]))
            axes.add_artist(
                AnnotationBbox(
                    OffsetImage(pixels, zoom=44 / max(pixels.shape[:2])),
                    (values[item], pushes[features.index.get_loc(item)]),
                    (place, 0.83),
                    boxcoords="axes fraction",
                    frameon=False,
                    pad=0,
                    arrowprops={"arrowstyle": "-", "color": MUTED, "linewidth": 0.5},
                )
            )
    return to_png(figure)


def tiles_figure(
    pictures: Sequence[bytes | np.ndarray], titles: Sequence[str], heat: np.ndarray | None = None
) -> bytes:
    """Titled pictures in rows, each under its map in `heat` if that is given."""
    rows = -(-len(pictures) // _TILES_PER_ROW)
    # A plain grid needs no layout engine, which would take most of the time.
    figure = Figure((8, 1.7 * rows))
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
    return to_png(figure)
