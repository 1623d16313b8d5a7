"""Handing a project's models to the registry."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from volclass.core.files import content_hash
from volclass.core.items import Kind
from volclass.core.progress import say
from volclass.inference.card import Card
from volclass.pipeline.fingerprint import fingerprint
from volclass.pipeline.modelling.folders import figures_dir
from volclass.pipeline.modelling.split_summary import SplitSummary
from volclass.pipeline.project import Project
from volclass.registry.contest import best_on_validation
from volclass.registry.location import in_experiment
from volclass.registry.promotion import challenge
from volclass.registry.runs import Candidate, log_once
from volclass.registry.store import open_store
from volclass.registry.trials import log_comparison_once


def publish(project: Project, hashes: Mapping[Path, str]) -> dict[str, Any]:
    """Publish the model folders in `hashes`, and give each champion's version, hash and card."""
    candidates = [_candidate(project, folder, digest) for folder, digest in hashes.items()]
    with open_store(project.root) as store:
        runs = {found.hash: log_once(store, found, project.root) for found in candidates}
        for name in project.params.comparison.sets:
            folder, split = project.set_dir(name, "comparison"), SplitSummary.load(project, name)
            log_comparison_once(store, project.kind(name), name, folder, split.synthetic)
        for kind in get_args(Kind):
            rivals = [found for found in candidates if found.card.kind == kind]
            if rivals and not in_experiment():
                card = best_on_validation([rival.card for rival in rivals])
                best = next(rival for rival in rivals if rival.card is card)
                say(challenge(store, best, runs[best.hash], project.params.publish.tolerance))
        champions = store.champion_records()
    if in_experiment():
        say("Logged to MLflow. An experiment promotes nothing; `dvc repro` does.")
    return champions


def _candidate(project: Project, folder: Path, digest: str) -> Candidate:
    card = Card.load(folder)
    files = fingerprint(f"volclass.inference.{card.kind}_inputs").splitlines()
    measuring = "".join(line for line in files if f"  {card.kind}/" in line)
    return Candidate(
        folder, figures_dir(project, folder), card, digest, content_hash(measuring.encode())
    )
