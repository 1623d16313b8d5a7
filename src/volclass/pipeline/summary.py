"""What a run prints when it ends."""

from volclass.pipeline.champion import published_champions
from volclass.pipeline.modelling.folders import SKIPPED_FILE, model_folders
from volclass.pipeline.project import Project
from volclass.pipeline.scores import score_table

_PORTS = {"ash": 5001, "seismic": 5002}


def summary(project: Project) -> str:
    """The scores, and how to open the report, the MLflow UI and the servers."""
    lines = []
    if not (scores := score_table(project)).empty:
        lines += [
            "Macro-F1 on held-out items, with 95% limits:",
            "",
            *_aligned(scores.T.reset_index().T.to_numpy().tolist()),
            "",
        ]
    for verdict in project.verdicts().values():
        lines += [verdict, ""]
    for name in project.params.data_sets:
        for folder in model_folders(project, name):
            if (folder / SKIPPED_FILE).exists():
                reason = (folder / SKIPPED_FILE).read_text(encoding="utf-8")
                lines += [f"No {folder.name} model on {name}. {reason}", ""]
    lines.append(f"Report:  {project.report_file.as_uri()}")
    if champions := published_champions(project):
        lines += ["", f"In {project.root}, with volclass's environment active:"]
        lines += [
            "  export MLFLOW_DISABLE_TELEMETRY=true",
            "  mlflow ui    # http://127.0.0.1:5000",
        ]
        lines += [
            f"  mlflow models serve -m models:/{kind}@champion --env-manager local -p {port}"
            for kind, port in _PORTS.items()
            if kind in champions
        ]
    return "\n".join(lines)


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
