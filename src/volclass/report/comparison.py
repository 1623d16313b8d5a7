"""Figures of a comparison of algorithms."""

import numpy as np
import pandas as pd

from volclass.core.plotting import PALETTE, new_figure, to_png

NAMES = {
    "decision_tree": "Decision tree",
    "nearest_neighbours": "k-nearest neighbours",
    "random_forest": "Random forest",
    "gradient_boosting": "Gradient boosting",
    "xgboost": "XGBoost",
    "paper_xgboost": "XGBoost, paper's settings",
}
STRATEGIES = {"multiclass": "Multiclass", "one_vs_one": "One-vs-one", "one_vs_rest": "One-vs-rest"}


def search_figure(trials: pd.DataFrame) -> bytes:
    figure = new_figure(8, 3)
    axes = figure.subplots()
    for name, rows in trials.groupby("algorithm"):
        colour = PALETTE[list(NAMES).index(name)]
        numbers, scores = rows["trial"] + 1, rows["validation_macro_f1"]
        axes.plot(numbers, scores, ".", color=colour, alpha=0.4)
        axes.step(numbers, scores.cummax(), where="post", color=colour, label=NAMES[name])
    axes.set(xlabel="Trial", ylabel="Macro-F1 in the search's folds")
    axes.locator_params("x", integer=True)
    figure.legend(loc="outside right center")
    return to_png(figure)


def results_figure(results: pd.DataFrame) -> bytes:
    names = results["algorithm"].unique()
    figure = new_figure(8, 1 + 0.42 * len(names))
    axes = figure.subplots()
    for place, (strategy, title) in enumerate(STRATEGIES.items()):
        rows = results[results["strategy"] == strategy]
        heights, colour = np.arange(len(rows)) + 0.22 * (place - 1), PALETTE[place]
        axes.hlines(heights, rows["test_low"], rows["test_high"], colour, linewidth=1)
        axes.plot(rows["test_macro_f1"], heights, "o", color=colour, label=title, clip_on=False)
    axes.set_yticks(range(len(names)), [NAMES[name] for name in names])
    axes.set(xlabel="Macro-F1 on the test fold", xlim=(0, 1), ylim=(len(names) - 0.5, -0.5))
    figure.legend(loc="outside right center")
    return to_png(figure)


def repeats_figure(repeats: pd.DataFrame) -> bytes:
    """The spread of each F1, in a panel for each algorithm and a colour for each unit."""
    scores = repeats.filter(regex="^(macro_f1|f1:)").columns
    algorithms, units = repeats.groupby("algorithm", sort=False), list(repeats["unit"].unique())
    figure = new_figure(8, 1.4 + 0.45 * len(scores))
    panels = figure.subplots(1, algorithms.ngroups, sharey=True, squeeze=False)[0]
    for axes, (name, rows) in zip(panels, algorithms, strict=True):
        for place, unit in enumerate(units):
            axes.boxplot(
                [rows.loc[rows["unit"] == unit, score].dropna() for score in scores],
                positions=np.arange(len(scores)) + 0.34 * (place - (len(units) - 1) / 2),
                widths=0.26,
                whis=(2.5, 97.5),
                orientation="horizontal",
                showfliers=False,
                patch_artist=True,
                manage_ticks=False,
                boxprops={"facecolor": PALETTE[place], "linewidth": 0},
                whiskerprops={"color": PALETTE[place]},
                capprops={"color": PALETTE[place]},
                medianprops={"color": "white"},
                label=f"Split by {unit}",
            )
        axes.set(title=NAMES[name], xlabel="F1", xlim=(-0.02, 1.02))
    titles = ["Macro-F1", *(score.removeprefix("f1:") for score in scores[1:])]
    panels[0].set_yticks(range(len(scores)), titles)
    panels[0].invert_yaxis()
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return to_png(figure)
