"""The report's sections on the comparison of algorithms, and on soft against hard labels."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from volclass.core.plotting import MUTED, PALETTE, new_figure, styled
from volclass.learn.comparison import f1_heading, held_out_f1_heading, sd_heading
from volclass.models.label_trial import verdicts
from volclass.pipeline.folder import Project
from volclass.pipeline.records import AlgorithmComparison, LabelTrial, Split
from volclass.report.page import (
    Block,
    DataTable,
    Folded,
    Heading,
    Paragraph,
    Plot,
    Section,
)

_SEARCH = (
    "The search saw the {searched_items:,} training rows of {items:,}, in folds split by "
    "{search_unit}, and no row of the validation or test fold. Gaps are filled, features scaled "
    "and classes oversampled by SMOTE inside each fold. A soft label counts as its top class."
)
_RESULTS = (
    "Each algorithm's best settings, fitted on the training rows, in the search's order. The 95% "
    "intervals resample the test fold's items; they leave out how much another fold would differ."
)
_REPEATS = (
    "Each split holds out a fifth of its units, drawn from all the rows. So the tuned XGBoost is "
    "scored partly on rows that chose its settings, which flatters it; the paper's settings were "
    "chosen on none of them. ± is the standard deviation between splits, which share most of "
    "their rows: it says how far one split can mislead, and is no error of the mean. A few "
    "samples may lack a class, so scores split by sample run below one pooled over all samples."
)
_PASTE = (
    "To train with these settings, put them in place of the xgboost section of params.yaml. That "
    "stage weights classes instead of oversampling them, so its scores will differ a little. Go "
    "by its validation and test scores then, since its cross-validation includes searched rows."
)
_NAMES = {
    "decision_tree": "Decision tree",
    "nearest_neighbours": "k-nearest neighbours",
    "random_forest": "Random forest",
    "gradient_boosting": "Gradient boosting",
    "xgboost": "XGBoost",
    "paper_xgboost": "XGBoost, paper's settings",
}
_STRATEGIES = {"multiclass": "Multiclass", "one_vs_one": "One-vs-one", "one_vs_rest": "One-vs-rest"}
_METHOD = (
    "The same XGBoost was trained on soft labels, on the class with most votes, and on one "
    "rater's vote. A rater's vote is their highest slider. Of {items:,} items "
    "({distinct:,} without duplicates), with {votes_per_item:g} votes each on average, the "
    "{audited:,} that were drawn at random are scored, each by trees that never saw its fold "
    "({folds} folds, split by {grouped_by}). Every "
    "model has its own temperature, fitted on the other folds. The 95% intervals are paired and "
    "resample {units}; they leave out how much another training set would differ."
)
_UNITS = {"sample": "whole samples", "time": "whole periods", "item": "single items"}
_REFERENCES = {
    "votes": (
        "Against the raters' votes",
        "Each vote on a held-out item counts by itself, so the reference is neither the soft "
        "label nor the majority. Raters disagree, so no model can score perfectly.",
    ),
    "truth": ("Against the truth", "The class that the generator gave each event."),
}
_ARMS = {"soft": "Soft labels", "majority": "Majority", "one_rater": "One rater"}
_METRICS = {
    "log_loss": "Cross-entropy",
    "brier": "Brier score",
    "ece": "Calibration error",
    "macro_f1": "Macro-F1",
}


def comparison_section(project: Project, name: str) -> Section:
    record = AlgorithmComparison.of(project, name)
    blocks: list[Block] = [Paragraph(f"Nothing to compare yet. {record.summary.obstacle}")]
    if not record.summary.obstacle:
        blocks = [*_search(record), *_repeats(record), *_settings(record)]
    return Section(f"Algorithms: {name}", blocks, Split.of(project, name).summary.synthetic)


def label_trial_section(project: Project, name: str) -> Section:
    record = LabelTrial.of(project, name)
    summary = record.summary
    blocks: list[Block] = [Paragraph(summary.obstacle)]
    if not summary.obstacle:
        scores = record.scores
        blocks = [
            Paragraph(" ".join(verdicts(scores))),
            Paragraph(_METHOD.format(**summary.model_dump(), units=_UNITS[summary.resampled])),
        ]
        for reference, rows in scores.groupby("reference", sort=False):
            blocks += _against(reference, rows)
    return Section(f"Soft or hard labels: {name}", blocks, project.study_is_synthetic(name))


def _search(record: AlgorithmComparison) -> list[Block]:
    results, classes = record.results, record.summary.classes
    table = pd.DataFrame(
        {
            "Algorithm": results["algorithm"].map(_NAMES),
            "Strategy": results["strategy"].map(_STRATEGIES),
            "Search": results["search_macro_f1"],
            "Validation": results["validation_macro_f1"],
            "Test": results["test_macro_f1"],
            **{f"F1 of {name}": results[held_out_f1_heading(name)] for name in classes},
        }
    )
    caption = "Every trial, and the best so far. The best of many is optimistic."
    return [
        Paragraph(_SEARCH.format_map(record.summary.model_dump())),
        Plot("comparison_search", _search_figure(record.trials), caption, record.trials),
        Plot("comparison_scores", _results_figure(results), _RESULTS, results),
        Folded("Show the scores", [DataTable(table, "Macro-F1, and each class's F1 on test.")]),
    ]


def _repeats(record: AlgorithmComparison) -> list[Block]:
    runs = record.repeat_means.astype({"repeats": int, "distinct_splits": int})

    def spread(score: str) -> list[str]:
        pairs = zip(runs[score], runs[sd_heading(score)], strict=True)
        return ["–" if pd.isna(sd) else f"{mean:.2f}±{sd:.2f}" for mean, sd in pairs]

    table = pd.DataFrame(
        {
            "Algorithm": runs["algorithm"].map(_NAMES),
            "Split by": runs["unit"],
            "Repeats": runs["repeats"],
            "Distinct splits": runs["distinct_splits"],
            "Scored rows that the search saw": runs["searched"].map("{:.0%}".format),
            "Macro-F1": spread("macro_f1"),
            **{f"F1 of {name}": spread(f1_heading(name)) for name in record.summary.classes},
        }
    )
    figure = _repeats_figure(record.repeats, record.summary.classes)
    caption = "Boxes hold the middle half of the splits, and whiskers 95% of them."
    plot = Plot("comparison_repeats", figure, caption, record.repeats)
    return [
        Heading("Repeated splits"),
        Paragraph(_REPEATS),
        DataTable(table, name="comparison_repeat_means"),
        plot,
    ]


def _settings(record: AlgorithmComparison) -> list[Block]:
    if not record.has("best_xgboost"):
        return []
    lines = pd.DataFrame({"xgboost:": record.best_xgboost.splitlines()[1:]})
    place = "/".join(record.path("best_xgboost").parts[-5:])
    return [
        Heading("The best XGBoost settings found"),
        Paragraph(_PASTE),
        DataTable(lines, f"Copy them from {place}."),
    ]


@styled()
def _search_figure(trials: pd.DataFrame) -> Figure:
    """A panel for each algorithm, since their best scores often coincide."""
    algorithms = trials.groupby("algorithm", sort=False)
    figure = new_figure(8, 2.6)
    panels = figure.subplots(1, algorithms.ngroups, sharey=True, squeeze=False)[0]
    for axes, (name, rows) in zip(panels, algorithms, strict=True):
        colour = PALETTE[list(_NAMES).index(name)]
        numbers, scores = rows["trial"] + 1, rows["validation_macro_f1"]
        axes.plot(numbers, scores, ".", color=colour, alpha=0.4)
        axes.step(numbers, scores.cummax(), where="post", color=colour)
        axes.set(title=_NAMES[name], xlabel="Trial")
        axes.locator_params("x", integer=True, nbins=4)
    panels[0].set_ylabel("Macro-F1 in the search's folds")
    return figure


@styled()
def _results_figure(results: pd.DataFrame) -> Figure:
    names = results["algorithm"].unique()
    figure = new_figure(8, 1 + 0.42 * len(names))
    axes = figure.subplots()
    for place, (strategy, title) in enumerate(_STRATEGIES.items()):
        rows = results[results["strategy"] == strategy]
        heights, colour = np.arange(len(rows)) + 0.22 * (place - 1), PALETTE[place]
        axes.hlines(heights, rows["test_low"], rows["test_high"], colour, linewidth=1)
        axes.plot(rows["test_macro_f1"], heights, "o", color=colour, label=title, clip_on=False)
    axes.set_yticks(range(len(names)), [_NAMES[name] for name in names])
    axes.set(xlabel="Macro-F1 on the test fold", xlim=(0, 1), ylim=(len(names) - 0.5, -0.5))
    figure.legend(loc="outside right center")
    return figure


@styled()
def _repeats_figure(repeats: pd.DataFrame, classes: tuple[str, ...]) -> Figure:
    """The spread of each F1, in a panel for each algorithm and a colour for each unit."""
    scores = ["macro_f1", *map(f1_heading, classes)]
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
        axes.set(title=_NAMES[name], xlabel="F1", xlim=(-0.02, 1.02))
    panels[0].set_yticks(range(len(scores)), ["Macro-F1", *classes])
    panels[0].invert_yaxis()
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


def _against(reference: str, scores: pd.DataFrame) -> list[Block]:
    title, explanation = _REFERENCES[reference]
    calibrated, raw = (scores[scores["calibration"] == kind] for kind in ("temperature", "none"))
    caption = "Differences from soft labels, with 95% confidence intervals."
    return [
        Heading(title),
        Paragraph(explanation),
        DataTable(_table(calibrated), "Lower is better, except for macro-F1."),
        Plot(f"label_trial_{reference}", _differences_figure(calibrated), caption, calibrated),
        Folded("Show the scores before calibration", [DataTable(_table(raw))]),
    ]


def _table(scores: pd.DataFrame) -> pd.DataFrame:
    cells = [f"{row.value:.3f} ({row.low:.3f} to {row.high:.3f})" for row in scores.itertuples()]
    table = scores.assign(cell=cells).pivot(index="arm", columns="metric", values="cell")
    table = table.loc[list(_ARMS), list(_METRICS)].rename(index=_ARMS, columns=_METRICS)
    return table.reset_index(names="Trained on")


@styled()
def _differences_figure(scores: pd.DataFrame) -> Figure:
    """Each kind of hard label's difference from soft labels, for one reference and calibration."""
    figure = new_figure(8, 1.8)
    panels = figure.subplots(1, len(_METRICS), sharey=True)
    for axes, (metric, title) in zip(panels, _METRICS.items(), strict=True):
        rows = scores[(scores["metric"] == metric) & (scores["arm"] != "soft")]
        heights = range(len(rows))
        axes.axvline(0, color=MUTED, linewidth=0.8, linestyle="--")
        axes.hlines(heights, rows["difference_low"], rows["difference_high"], PALETTE[0])
        axes.plot(rows["difference"], heights, "o", color=PALETTE[0])
        axes.set_yticks(heights, rows["arm"].map(_ARMS))
        worse = "← worse than soft" if metric == "macro_f1" else "worse than soft →"
        axes.set(title=title, xlabel=worse, ylim=(len(rows) - 0.4, -0.6))
        axes.locator_params("x", nbins=3)
    return figure
