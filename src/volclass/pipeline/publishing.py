"""Handing a project's models to the registry."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from volclass.core.items import Kind
from volclass.core.progress import say
from volclass.inference.card import Card
from volclass.pipeline.modelling.folders import figures_dir
from volclass.pipeline.modelling.split_summary import SplitSummary
from volclass.pipeline.project import Project
from volclass.registry.contest import Contender, best_contender
from volclass.registry.location import in_experiment
from volclass.registry.promotion import challenge
from volclass.registry.runs import Candidate, log_once
from volclass.registry.store import open_store
from volclass.registry.trials import log_comparison_once


def publish(project: Project, hashes: Mapping[Path, str]) -> tuple[dict[str, Any], dict[str, str]]:
    """Publish the model folders in `hashes`.

    Gives each champion's version, hash and card, and why any kind's best model is not one.
    """
    candidates = [
        Candidate(folder, figures_dir(project, folder), Card.load(folder), digest)
        for folder, digest in hashes.items()
    ]
    tolerance, verdicts = project.params.publish.tolerance, {}
    with open_store(project.root) as store:
        runs = {found.hash: log_once(store, found, project.root) for found in candidates}
        for name in project.params.comparison.sets:
            folder, split = project.set_dir(name, "comparison"), SplitSummary.load(project, name)
            log_comparison_once(store, project.kind(name), name, folder, split.synthetic)
        for kind in get_args(Kind):
            rivals = [found for found in candidates if found.card.kind == kind]
            if rivals and not in_experiment():
                best = rivals[best_contender([Contender.load(rival.folder) for rival in rivals])]
                is_champion, sentence = challenge(store, best, runs[best.hash], tolerance)
                if is_champion:
                    say(sentence)
                else:
                    verdicts[kind] = sentence
        champions = store.champion_records()
    if in_experiment():
        say("Logged to MLflow. An experiment promotes nothing; `dvc repro` does.")
    return champions, verdicts
