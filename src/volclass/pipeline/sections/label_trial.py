"""The report's section on soft against hard labels."""

import pandas as pd

from volclass.core.files import read_json
from volclass.pipeline.modelling.label_trial_summary import TrialSummary, verdicts
from volclass.pipeline.project import Project
from volclass.report.label_trial import ARMS, METRICS, differences_figure
from volclass.report.page import Block, DataTable, Folded, Heading, Paragraph, Picture, Section

_METHOD = (
    "The same XGBoost was trained on soft labels, on the class with most votes, and on one "
    "rater's vote. A rater's vote is their highest slider. Of {items:,} items "
    "({distinct:,} without duplicates), with {votes_per_item:g} votes each on average, the "
    "{audited:,} that were drawn at random are scored, each by trees that never saw its fold "
    "({folds} folds, split by {grouped_by}). Every "
    "arm has its own temperature, fitted on the other folds. The 95% limits are paired and "
    "resample {units}; they leave out how much another training set would differ."
)
_UNITS = {"sample": "whole samples", "time": "whole periods", "grain": "single items"}
_REFERENCES = {
    "votes": (
        "Against the raters' votes",
        "Each vote on a held-out item counts by itself, so the reference is neither the soft "
        "label nor the majority. Raters disagree, so no model can score perfectly.",
    ),
    "truth": ("Against the truth", "The class that the generator gave each event."),
}


def section(project: Project, name: str) -> Section:
    folder = project.study_dir(name, "label_trial")
    summary = TrialSummary(**read_json(folder / "summary.json"))
    blocks: list[Block] = [Paragraph(summary.obstacle)]
    if not summary.obstacle:
        scores = pd.read_csv(folder / "scores.csv")
        blocks = [
            Paragraph(" ".join(verdicts(scores))),
            Paragraph(_METHOD.format(**summary.model_dump(), units=_UNITS[summary.resampled])),
        ]
        for reference, rows in scores.groupby("reference", sort=False):
            blocks += _against(reference, rows)
    return Section(f"Soft or hard labels: {name}", blocks, project.study_is_synthetic(name))


def _against(reference: str, scores: pd.DataFrame) -> list[Block]:
    title, explanation = _REFERENCES[reference]
    calibrated, raw = (scores[scores["calibration"] == kind] for kind in ("temperature", "none"))
    return [
        Heading(title),
        Paragraph(explanation),
        DataTable(_table(calibrated), "Lower is better, except for macro-F1."),
        Picture(differences_figure(calibrated), "Differences from soft labels, with 95% limits."),
        Folded("Show the scores before calibration", [DataTable(_table(raw))]),
    ]


def _table(scores: pd.DataFrame) -> pd.DataFrame:
    cells = [f"{row.value:.3f} ({row.low:.3f} to {row.high:.3f})" for row in scores.itertuples()]
    table = scores.assign(cell=cells).pivot(index="arm", columns="metric", values="cell")
    table = table.loc[list(ARMS), list(METRICS)].rename(index=ARMS, columns=METRICS)
    return table.reset_index(names="Trained on")
