"""Figures of raters' agreement."""

import numpy as np
import pandas as pd

from volclass.core.plotting import MUTED, class_colours, new_figure, to_png
from volclass.labels.reliability import EXCELLENT, GOOD, MODERATE, spearman_brown

_BANDS = {"poor": 0, "moderate": MODERATE, "good": GOOD, "excellent": EXCELLENT}


def spearman_brown_curves(singles: pd.Series, raters_now: float) -> bytes:
    """The ICC(2,k) that each class would reach with k raters, given its ICC(2,1)."""
    figure = new_figure(7, 3.3)
    axes = figure.subplots()
    raters = np.arange(1, max(20, int(1.5 * raters_now)) + 1)
    colours = class_colours(list(singles.index))
    defined = singles.dropna().sort_values(ascending=False)
    lines = []
    for name, single in defined.items():
        lines += axes.plot(raters, spearman_brown(single, raters), color=colours[name])
        axes.plot(raters_now, spearman_brown(single, raters_now), "o", color=colours[name], ms=4)
    for word, floor in _BANDS.items():
        axes.axhline(floor, color=MUTED, lw=0.5, ls=":")
        axes.text(raters[-1] * 1.01, floor + 0.012, word, color=MUTED, size=8)
    axes.set(xlim=(1, raters[-1] * 1.12), ylim=(0, 1.02))
    axes.set(xlabel="Raters per event, k", ylabel="ICC(2,k)")
    axes.locator_params(axis="x", integer=True)
    figure.legend(lines[:15], list(defined.index[:15]), loc="outside right upper")
    return to_png(figure)
