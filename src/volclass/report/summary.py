"""A project's scores side by side, and what a run prints when it ends."""

import pandas as pd

from volclass.datasets import KINDS
from volclass.models import model_folders, trained_models
from volclass.pipeline.folder import Project
from volclass.pipeline.records import Agreement, Reports
from volclass.registry.champions import published_champions

_HEADINGS = {
    "validation": "Validation",
    "test": "Test",
    "cv": "All folds",
    "grain_cv": "Mixed folds",
}
_FIRST_PORT = 5001


def score_table(project: Project) -> pd.DataFrame:
    """Macro-F1 with its interval, for today's models and for any champion from an earlier run."""
    cards = [model.card for model in trained_models(project)]
    champions = list(published_champions(project).values())
    return pd.DataFrame(
        {
            "Model": card.title + ("" if card in cards else ", from an earlier run"),
            **{heading: card.score(split) for split, heading in _HEADINGS.items()},
            "Champion": card.kind if card in champions else "",
        }
        for card in cards + [card for card in champions if card not in cards]
    )


def dvc_metrics(project: Project) -> dict[str, dict[str, object]]:
    """The few figures that fit in the one row of `dvc metrics show`; MLflow has them all."""
    metrics: dict[str, dict[str, object]] = {}
    for card in (model.card for model in trained_models(project)):
        scores = {split: card.metrics[f"{split}_macro_f1"] for split in ("validation", "test")}
        entry = metrics.setdefault(card.data_set, {"synthetic": card.synthetic})
        entry[card.model] = {f"{split}_f1": round(value, 3) for split, value in scores.items()}
    for name in project.params.ratings:
        icc = Agreement.of(project, name).table
        means = (
            icc.filter(["icc_single", "icc_average", "krippendorff_alpha"]).mean().dropna().round(3)
        )
        entry = metrics.setdefault(name, {"synthetic": project.study_is_synthetic(name)})
        entry |= {"batches": int(icc["batch"].nunique()), **means.to_dict()}
    return metrics or {"models": {"trained": 0}}


def summary(project: Project) -> str:
    """The scores, and how to open the report, the MLflow UI and the servers."""
    lines = []
    if not (scores := score_table(project)).empty:
        lines += [
            "Macro-F1 on held-out items, with 95% confidence intervals:",
            "",
            *_aligned(scores.T.reset_index().T.to_numpy().tolist()),
            "",
        ]
    for verdict in Reports.of(project).published("verdicts").values():
        lines += [verdict, ""]
    for name in project.params.data_sets:
        for model in model_folders(project, name):
            if model.has("skipped"):
                lines += [f"No {model.folder.name} model on {name}. {model.skipped}", ""]
    lines.append(f"Report:  {Reports.of(project).path('page').as_uri()}")
    if champions := published_champions(project):
        lines += ["", f"In {project.root}, with volclass's environment active:"]
        lines += [
            "  export MLFLOW_DISABLE_TELEMETRY=true",
            "  mlflow ui    # http://127.0.0.1:5000",
        ]
        lines += [
            f"  mlflow models serve -m models:/{kind}@champion --env-manager local -p {port}"
            for port, kind in enumerate(KINDS, _FIRST_PORT)
            if kind in champions
        ]
    return "\n".join(lines)


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
