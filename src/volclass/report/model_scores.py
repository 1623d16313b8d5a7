"""Figures of how well a model does on held-out items."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from volclass.core.plotting import ACCENT, MUTED, PALETTE, class_colours, new_figure, to_png
from volclass.learn.bootstrap import limits, resampled_class_f1, resampled_f1
from volclass.learn.held_out import clusters, unpack
from volclass.learn.metrics import class_f1, confusion, macro_f1, reliability

_BREAKDOWNS = ("sample", "volcano", "eruptive_style")
_MOST_BARS = 30


def confusion_figure(predictions: pd.DataFrame, classes: Sequence[str], seed: int) -> bytes:
    counts = confusion(*(arrays := unpack(predictions, classes)))
    figure = new_figure(8, max(3, 0.35 * len(classes) + 1.4))
    matrix, bars = figure.subplots(1, 2, sharey=True, width_ratios=[3, 2])
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1e-9)
    matrix.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if shares[row, column] > 0.55 else None
        matrix.text(column, row, f"{count:.0f}", ha="center", va="center", color=colour)
    matrix.set_xticks(range(len(classes)), classes, rotation=25, ha="right", rotation_mode="anchor")
    matrix.set_yticks(range(len(classes)), classes)
    matrix.set(xlabel="Predicted", ylabel="Label", title="Confusion")
    colours = class_colours(classes)
    spreads = limits(resampled_class_f1(*arrays, clusters(predictions), seed)).T
    _f1_bars(bars, class_f1(counts), spreads, [colours[name] for name in classes])
    bars.set_title("F1 of each class")
    return to_png(figure)


def confidence_figure(predictions: pd.DataFrame, classes: Sequence[str]) -> bytes:
    truth, predicted, weights = unpack(predictions, classes)
    figure = new_figure(8, 3)
    calibration, coverage = figure.subplots(1, 2, sharey=True)
    bins = reliability(truth, predicted, weights)
    calibration.plot([0, 1], [0, 1], color=MUTED, linewidth=0.8, linestyle="--")
    calibration.plot(bins["confidence"], bins["accuracy"], "o-", color=ACCENT, clip_on=False)
    calibration.set(xlabel="Confidence", ylabel="Share that is right", xlim=(0, 1), ylim=(0, 1))
    calibration.set_title("Reliability")
    order = np.argsort(-predicted.max(axis=1))
    right = truth[order, predicted[order].argmax(axis=1)] * weights[order]
    kept = weights[order].cumsum()
    coverage.plot(kept / kept[-1], right.cumsum() / kept, clip_on=False)
    coverage.set(xlabel="Share of items kept, surest first", xlim=(0, 1))
    coverage.set_title("Accuracy against confidence")
    return to_png(figure)


def breakdown_figure(predictions: pd.DataFrame, classes: Sequence[str], seed: int) -> bytes | None:
    """Macro-F1 within each sample, volcano and eruptive style, where there are several."""
    columns = [c for c in _BREAKDOWNS if c in predictions and predictions[c].nunique() > 1]
    if not columns:
        return None
    rows = min(_MOST_BARS, max(predictions[column].nunique() for column in columns))
    figure = new_figure(8, 1.2 + 0.22 * rows)
    for axes, column in zip(
        figure.subplots(1, len(columns), squeeze=False)[0], columns, strict=True
    ):
        largest = predictions[column].value_counts().index[:_MOST_BARS].sort_values()
        parts = [predictions[predictions[column] == name] for name in largest]
        values = [macro_f1(*unpack(part, classes)) for part in parts]
        spreads = [limits(resampled_f1(*unpack(p, classes), clusters(p), seed)) for p in parts]
        _f1_bars(axes, np.array(values), np.array(spreads), [PALETTE[0]])
        names = [
            f"{name or 'unknown'} ({len(part)})" for name, part in zip(largest, parts, strict=True)
        ]
        axes.set_yticks(range(len(parts)), names)
        axes.set(title=f"Macro-F1 by {column.replace('_', ' ')}", ylim=(rows - 0.4, -0.6))
    return to_png(figure)


def _f1_bars(axes: Axes, values: np.ndarray, spreads: np.ndarray, colours: Sequence[str]) -> None:
    places = range(len(values))
    axes.barh(places, np.nan_to_num(values), 0.6, color=colours)
    axes.hlines(places, *spreads.T, color="black", linewidth=1)
    for place, value, end in zip(places, values, np.nan_to_num(spreads[:, 1]), strict=True):
        axes.text(end + 0.02, place, "no items" if np.isnan(value) else f"{value:.2f}", va="center")
    axes.set(xlim=(0, 1.15), xticks=np.linspace(0, 1, 6))
