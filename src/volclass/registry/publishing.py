"""Logging a project's models to MLflow, and promoting the best.

DVC can restore a model without running its stage, so this always runs. A receipt lets it return
at once, without importing MLflow, when neither the models nor the store have changed.
"""

import logging
from collections.abc import Mapping
from typing import Any

from volclass.core.files import folder_hash, read_json, write_json
from volclass.datasets import KINDS
from volclass.models import trained_models
from volclass.models.card import ModelFolder
from volclass.pipeline.folder import Project
from volclass.pipeline.records import AlgorithmComparison, Figures, Reports
from volclass.registry.location import STORE_FILE, in_experiment, shared_store

log = logging.getLogger(__name__)


def publish_models(project: Project) -> None:
    hashes = {model: _content_hash(model) for model in trained_models(project)}
    compared = [AlgorithmComparison.of(project, name) for name in project.params.comparison.sets]
    contents = [*hashes.values(), *(folder_hash(record.folder) for record in compared)]
    store, path = project.root / STORE_FILE, project.state_dir / "published.json"

    def state() -> list[object]:
        status = [store.stat().st_size, store.stat().st_mtime_ns] if store.exists() else []
        code = (project.state_dir / "code/publish").read_text()
        return [contents, project.params.publish.tolerance, status, code]

    receipt = read_json(path) if path.exists() else {}
    elsewhere = shared_store() or in_experiment()
    if elsewhere or receipt.get("state") != state():
        is_needed = hashes or store.exists() or shared_store()
        results = _publish(project, hashes) if is_needed else {"champions": {}, "verdicts": {}}
        write_json(receipt := {"state": None if elsewhere else state(), "results": results}, path)
    Reports.of(project).save(**receipt["results"])
    for verdict in receipt["results"]["verdicts"].values():
        log.warning(verdict)


def _content_hash(model: ModelFolder) -> str:
    """A model that is trained again, with the same result, is the same model."""
    return folder_hash(model.folder, but=ModelFolder.timing.name)


def _publish(project: Project, hashes: Mapping[ModelFolder, str]) -> dict[str, Any]:
    from volclass.registry.challenge import Contender, best_contender
    from volclass.registry.promotion import challenge
    from volclass.registry.runs import Candidate, log_comparison_once, log_once
    from volclass.registry.store import open_store

    candidates = []
    for model, digest in hashes.items():
        figures = Figures.of(project, model.card.data_set).of_model(model.card.model)
        candidates.append(Candidate(model, figures.folder, digest))
    tolerance, verdicts = project.params.publish.tolerance, {}
    with open_store(project.root) as store:
        runs = {found.hash: log_once(store, found, project.root) for found in candidates}
        for name in project.params.comparison.sets:
            log_comparison_once(store, project, name)
        for kind in KINDS:
            rivals = [found for found in candidates if found.card.kind == kind]
            if rivals and not in_experiment():
                best = rivals[best_contender([Contender.load(r.model.folder) for r in rivals])]
                is_champion, sentence = challenge(store, best, runs[best.hash], tolerance)
                if is_champion:
                    log.info(sentence)
                else:
                    verdicts[kind] = sentence
        champions = store.champion_records()
    if in_experiment():
        log.info("Logged to MLflow. An experiment promotes nothing; `dvc repro` does.")
    return {"champions": champions, "verdicts": verdicts}
