"""Logging a project's models to MLflow, and promoting the best.

DVC can restore a model without running its stage, so this always runs. A receipt lets it return
at once, without importing MLflow, when neither the models nor the store have changed.
"""

import logging
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from volclass.core.files import files_state, folder_hash, read_json, write_json
from volclass.datasets import KINDS
from volclass.models import trained_models
from volclass.models.card import ModelFolder
from volclass.pipeline.folder import Project
from volclass.pipeline.records import AlgorithmComparison, Figures, Reports
from volclass.registry.location import in_experiment, shared_store, store_stamp
from volclass.registry.published import champion_folder

if TYPE_CHECKING:
    from mlflow.entities import Run

    from volclass.registry.runs import Candidate
    from volclass.registry.store import Store

log = logging.getLogger(__name__)

_RECEIPT = "published.json"
_NOTHING: dict[str, Any] = {"results": {"champions": {}, "verdicts": {}}}


def publish_models(project: Project) -> None:
    models = trained_models(project)
    compared = [AlgorithmComparison.of(project, name) for name in project.params.comparison.sets]
    contents = files_state(record.folder for record in [*models, *compared])
    path = project.state_dir / _RECEIPT

    def state() -> list[object]:
        code = (project.state_dir / "code/publish").read_text()
        return [contents, project.params.publish.tolerance, store_stamp(project.root), code]

    receipt = read_json(path) if path.exists() else {}
    elsewhere = shared_store() or in_experiment()
    if elsewhere or receipt.get("state") != state():
        hashes = {model: _content_hash(model) for model in models}
        is_needed = hashes or store_stamp(project.root) or shared_store()
        receipt = _publish(project, hashes) if is_needed else _NOTHING
        write_json(receipt | {"state": None if elsewhere else state()}, path)
    Reports.of(project).save(**receipt["results"])
    for verdict in receipt["results"]["verdicts"].values():
        log.warning(verdict)


def _content_hash(model: ModelFolder) -> str:
    """A model that is trained again, with the same result, is the same model."""
    return folder_hash(model.folder, but=ModelFolder.timing.name)


def published_links(project: Project) -> dict[str, dict[str, str]]:
    """By kind, the pages of MLflow's UI that show the last run, without the server's address."""
    path = project.state_dir / _RECEIPT
    return dict(read_json(path).get("links", {})) if path.exists() else {}


def _publish(project: Project, hashes: Mapping[ModelFolder, str]) -> dict[str, Any]:
    from volclass.registry.runs import log_comparison_once, log_once
    from volclass.registry.screens import mark_registered_runs, page_links, save_runs_view
    from volclass.registry.store import open_store

    verdicts, links = {}, {}
    with open_store(project.root) as store:
        for name in project.params.comparison.sets:
            log_comparison_once(store, project, name)
        for kind in KINDS:
            if not (rivals := _ranked(project, hashes, kind)):
                continue
            runs = [log_once(store, rival, project.root) for rival in rivals]
            for rival, run in zip(rivals, runs, strict=True):
                _mark_selection(store, rival, run, rivals[0])
            if not in_experiment() and (why_not := _challenge(project, store, rivals[0], runs[0])):
                verdicts[kind] = why_not
            mark_registered_runs(store, kind)
            save_runs_view(store, kind)
            links[kind] = page_links(store, kind, runs)
        champions = store.champion_records()
    # So that the first `classify` need not load MLflow.
    for kind in champions:
        champion_folder(project, kind)
    if in_experiment():
        log.info("Logged to MLflow. An experiment promotes nothing; `dvc repro` does.")
    return {"results": {"champions": champions, "verdicts": verdicts}, "links": links}


def _ranked(project: Project, hashes: Mapping[ModelFolder, str], kind: str) -> list["Candidate"]:
    """A kind's models, the best first."""
    from volclass.registry.challenge import Contender, ranking
    from volclass.registry.runs import Candidate

    if not (models := [model for model in hashes if model.card.kind == kind]):
        return []
    scores, rivals = ranking([Contender.load(model.folder) for model in models]), []
    for at in dict.fromkeys([*scores, *range(len(models))]):
        card = models[at].card
        figures = Figures.of(project, card.data_set).of_model(card.model)
        rivals.append(Candidate(models[at], figures.folder, hashes[models[at]], scores.get(at)))
    if len(scores) > 1:
        each = ", ".join(f"{models[at].card.model} {f1:.3f}" for at, f1 in scores.items())
        leading = rivals[0].card.data_set
        log.info(f"{leading}: macro-F1 on the folds that choose the model is {each}.")
    return rivals


def _mark_selection(store: "Store", rival: "Candidate", run: "Run", best: "Candidate") -> None:
    from volclass.registry.screens import mark_run, verdict_tags

    if rival.selection_f1 is None:
        verdict = f"not a candidate: the champion is chosen on {best.card.data_set}"
    elif rival is not best:
        verdict = (
            f"not chosen: macro-F1 is {rival.selection_f1:.3f} against {best.card.model}'s "
            f"{best.selection_f1:.3f} on the folds that choose the model"
        )
    else:
        verdict = "best of an experiment, which promotes nothing" if in_experiment() else "best"
    # A registered run has the registry's verdict, and an experiment overrules no other.
    is_settled = "registered" in run.data.tags or (in_experiment() and "verdict" in run.data.tags)
    mark_run(store, run, {} if is_settled else verdict_tags(run, verdict), rival.selection_metrics)


def _challenge(project: Project, store: "Store", best: "Candidate", run: "Run") -> str:
    """Why the best model is not the champion, or nothing if it now is."""
    from volclass.registry.promotion import challenge

    is_champion, sentence = challenge(store, best, run, project.params.publish.tolerance)
    if is_champion:
        log.info(sentence)
    return "" if is_champion else sentence
