"""The report's section on a comparison of algorithms."""

from pathlib import Path
from typing import Any

import pandas as pd

from volclass.core.files import read_json
from volclass.pipeline.modelling.split_summary import SplitSummary
from volclass.pipeline.project import Project
from volclass.report.comparison import (
    NAMES,
    STRATEGIES,
    repeats_figure,
    results_figure,
    search_figure,
)
from volclass.report.page import Block, DataTable, Folded, Heading, Paragraph, Picture, Section

_SEARCH = (
    "The search saw the {searched_items:,} training rows of {items:,}, in folds split by "
    "{search_unit}, and no row of the validation or test fold. Gaps are filled, features scaled "
    "and classes oversampled by SMOTE inside each fold. A soft label counts as its top class."
)
_RESULTS = (
    "Each algorithm's best settings, fitted on the training rows, in the search's order. The 95% "
    "limits resample the test fold's items; they leave out how much another fold would differ."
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


def section(project: Project, name: str) -> Section:
    folder = project.set_dir(name, "comparison")
    summary = read_json(folder / "summary.json")
    blocks: list[Block] = [Paragraph(f"Nothing to compare yet. {summary['obstacle']}")]
    if not summary["obstacle"]:
        blocks = [*_search(folder, summary), *_repeats(folder), *_settings(folder)]
    return Section(f"Algorithms: {name}", blocks, SplitSummary.load(project, name).synthetic)


def _search(folder: Path, summary: dict[str, Any]) -> list[Block]:
    results = pd.read_csv(folder / "results.csv")
    table = pd.DataFrame(
        {
            "Algorithm": results["algorithm"].map(NAMES),
            "Strategy": results["strategy"].map(STRATEGIES),
            "Search": results["search_macro_f1"],
            "Validation": results["validation_macro_f1"],
            "Test": results["test_macro_f1"],
            **{
                f"F1 of {column.removeprefix('test_f1:')}": results[column]
                for column in results.filter(regex="^test_f1:")
            },
        }
    )
    trials = search_figure(pd.read_parquet(folder / "trials.parquet"))
    return [
        Paragraph(_SEARCH.format_map(summary)),
        Picture(trials, "Every trial, and the best so far. The best of many is optimistic."),
        Picture(results_figure(results), _RESULTS),
        Folded("Show the scores", [DataTable(table, "Macro-F1, and each class's F1 on test.")]),
    ]


def _repeats(folder: Path) -> list[Block]:
    runs = pd.read_csv(folder / "repeats.csv")

    def spread(score: str) -> list[str]:
        pairs = zip(runs[score], runs[f"sd:{score}"], strict=True)
        return ["–" if pd.isna(sd) else f"{mean:.2f}±{sd:.2f}" for mean, sd in pairs]

    table = pd.DataFrame(
        {
            "Algorithm": runs["algorithm"].map(NAMES),
            "Split by": runs["unit"],
            "Repeats": runs["repeats"],
            "Distinct splits": runs["distinct_splits"],
            "Scored rows that the search saw": runs["searched"].map("{:.0%}".format),
            "Macro-F1": spread("macro_f1"),
            **{f"F1 of {c.removeprefix('f1:')}": spread(c) for c in runs.filter(regex="^f1:")},
        }
    )
    figure = repeats_figure(pd.read_parquet(folder / "repeats.parquet"))
    return [
        Heading("Repeated splits"),
        Paragraph(_REPEATS),
        DataTable(table),
        Picture(figure, "Boxes hold the middle half of the splits, and whiskers 95% of them."),
    ]


def _settings(folder: Path) -> list[Block]:
    if not (path := folder / "xgboost.yaml").exists():
        return []
    lines = pd.DataFrame({"xgboost:": path.read_text(encoding="utf-8").splitlines()[1:]})
    place = "/".join(path.parts[-5:])
    return [
        Heading("The best XGBoost settings found"),
        Paragraph(_PASTE),
        DataTable(lines, f"Copy them from {place}."),
    ]
