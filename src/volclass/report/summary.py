"""A project's scores side by side, and what a run prints when it ends."""

import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from volclass.datasets import KINDS
from volclass.models import model_folders, trained_models
from volclass.pipeline.folder import Project
from volclass.pipeline.input_params import NOT_GIVEN
from volclass.pipeline.records import Agreement, Reports
from volclass.registry.location import shared_store
from volclass.registry.published import published_champions, rollback_notes
from volclass.registry.publishing import published_links

# Every run ends with the summary, and one with nothing to do need not wait for pandas.
if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

_HEADINGS = {
    "validation": "Validation",
    "test": "Test",
    "cv": "All folds",
    "grain_cv": "Mixed folds",
}
_NARROW = "On a laptop, zoom out to 67% for a comparison to list its figures under Artifacts."
_FIRST_PORT = 5001
_CLASSIFYING = {
    "ash": "volclass ash classify PICTURES -o grains.csv --page grains.html",
    "seismic": "volclass seismic classify FILES -o events.csv",
}


def score_table(project: Project) -> "pd.DataFrame":
    """Macro-F1 with its interval, for today's models and for any champion from an earlier run."""
    import pandas as pd

    return pd.DataFrame(_score_rows(project))


def _score_rows(project: Project) -> list[dict[str, str]]:
    cards = [model.card for model in trained_models(project)]
    champions = list(published_champions(project).values())
    numbers = {card.kind: f"{card.kind}, version {card.version}" for card in champions}
    return [
        {
            "Model": card.title + ("" if card in cards else ", from an earlier run"),
            **{heading: card.score(split) for split, heading in _HEADINGS.items()},
            "Champion": numbers[card.kind] if card in champions else "",
        }
        for card in cards + [card for card in champions if card not in cards]
    ]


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
    """The scores, where the results are, and what to do next."""
    parts = []
    if rows := _score_rows(project):
        table = _aligned([list(rows[0]), *(list(row.values()) for row in rows)])
        parts.append(f"Macro-F1 on held-out items, with 95% confidence intervals:\n\n{table}")
    parts += Reports.of(project).published("verdicts").values()
    for name in project.params.data_sets:
        for model in model_folders(project, name):
            if model.has("skipped"):
                parts.append(f"No {model.folder.name} model on {name}. {model.skipped}")
    parts += [note for kind in KINDS for note in rollback_notes(project, kind)]
    report = f"Report: {Reports.of(project).path('page').as_uri()}"
    return "\n\n".join([*parts, *_mlflow_steps(project), report, _next_step(project)])


def show_summary(project: Project) -> None:
    log.info(f"\n{summary(project)}")


def _mlflow_steps(project: Project) -> Iterator[str]:
    if not (links := published_links(project)):
        return
    if (server := urlsplit(shared_store() or "")).scheme.startswith("http"):
        start = "In MLflow:"
        address = server._replace(netloc=server.netloc.rpartition("@")[2]).geturl().rstrip("/")
    else:
        start = f"Run `MLFLOW_DISABLE_TELEMETRY=true mlflow ui` in {project.root}, and open:"
        address = "http://127.0.0.1:5000"
    pages = [[f"{k} {page}", f"{address}/{link}"] for k in links for page, link in links[k].items()]
    yield f"{start}\n{_aligned(pages)}\n{_NARROW}"
    if champions := published_champions(project):
        yield "To serve a champion, in the same way:" + "".join(
            f"\n  mlflow models serve -m models:/{kind}@champion --env-manager local -p {port} "
            "--timeout 900"
            for port, kind in enumerate(KINDS, _FIRST_PORT)
            if kind in champions
        )


def _next_step(project: Project) -> str:
    champions = published_champions(project)
    if project.params.demo:
        return "Next: these data are synthetic. `volclass init --help` says how to use your own."
    if commands := [f"`{_CLASSIFYING[kind]}`" for kind in champions if kind in _CLASSIFYING]:
        return f"Next: read the report, and classify new files with {' or '.join(commands)}."
    bare = [entry.waveforms == NOT_GIVEN for entry in project.params.catalogues.values()]
    if len(project.params.data_sets) > sum(bare) and not champions:
        return (
            "Next: label some items with `volclass survey serve --quick`, then run "
            "`volclass survey export` and `dvc repro`."
        )
    return "Next: read the report."


def _aligned(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
