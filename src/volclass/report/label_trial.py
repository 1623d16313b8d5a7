"""The figure of a trial of soft against hard labels."""

import pandas as pd

from volclass.core.plotting import MUTED, PALETTE, new_figure, to_png

ARMS = {"soft": "Soft labels", "majority": "Majority", "one_rater": "One rater"}
METRICS = {
    "log_loss": "Cross-entropy",
    "brier": "Brier score",
    "ece": "Calibration error",
    "macro_f1": "Macro-F1",
}


def differences_figure(scores: pd.DataFrame) -> bytes:
    """Each hard arm's difference from soft labels, for one reference and calibration."""
    figure = new_figure(8, 1.8)
    panels = figure.subplots(1, len(METRICS), sharey=True)
    for axes, (metric, title) in zip(panels, METRICS.items(), strict=True):
        rows = scores[(scores["metric"] == metric) & (scores["arm"] != "soft")]
        heights = range(len(rows))
        axes.axvline(0, color=MUTED, linewidth=0.8, linestyle="--")
        axes.hlines(heights, rows["difference_low"], rows["difference_high"], PALETTE[0])
        axes.plot(rows["difference"], heights, "o", color=PALETTE[0])
        axes.set_yticks(heights, rows["arm"].map(ARMS))
        worse = "← worse than soft" if metric == "macro_f1" else "worse than soft →"
        axes.set(title=title, xlabel=worse, ylim=(len(rows) - 0.4, -0.6))
        axes.locator_params("x", nbins=3)
    return to_png(figure)
