"""Opening a trained model, choosing the champion, and comparing ways to train.

A `project` is a project's folder; by default, the one that holds the current folder. The examples
run in a project with an ash data set `grains`, a study `panel` of it, and two champions so far.
"""

import logging
import shutil
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from volclass.core.errors import InputError
from volclass.core.files import replacing
from volclass.datasets import check_kind
from volclass.models.card import SYNTHETIC_WARNING, Card, ModelFolder
from volclass.models.classifier import Classifier

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion

    from volclass.learn.settings import Algorithm
    from volclass.registry.store import Store

__all__ = [
    "Card", "Classifier", "compare_algorithms", "export", "label_trial", "open_classifier",
    "promote", "rollback", "search_spaces",
]  # fmt: skip

log = logging.getLogger(__name__)


def open_classifier(
    kind: str, model: str | Path | Classifier | None = None, project: str | Path | None = None
) -> Classifier:
    """Open a trained model.

    Parameters
    ----------
    kind : {"ash", "seismic"}
    model : path, str or Classifier, optional
        A model's folder, or an MLflow URI such as `models:/ash/2`. By default, the champion.
    project : path, optional

    Returns
    -------
    Classifier

    Examples
    --------
    >>> classifier = open_classifier("ash")
    >>> classifier.predict_proba(Path("grains/lithic").glob("*.png")).shape[1]
    4
    """
    if isinstance(model, Classifier):
        return _of_kind(kind, model, model.folder)
    if model is None or ":/" in str(model)[2:]:
        folder = _registered_folder(kind, str(model) if model else None, project)
    else:
        folder = (ModelFolder.within(Path(model)) or ModelFolder(Path(model))).folder
    classifier = _of_kind(kind, Classifier(folder), model)
    if classifier.card.synthetic:
        log.warning(f"Warning: {SYNTHETIC_WARNING}")
    return classifier


def export(kind: str, folder: str | Path, project: str | Path | None = None) -> Card:
    """Copy the champion to a new folder, which classifies without the project.

    Parameters
    ----------
    kind : {"ash", "seismic"}
    folder : path
        It must not exist.
    project : path, optional

    Returns
    -------
    Card

    Examples
    --------
    >>> export("ash", "to_share") == open_classifier("ash", "to_share").card
    True
    """
    if (folder := Path(folder).absolute()).exists():
        raise InputError(f"{folder} exists. Choose a new folder.")
    source = _registered_folder(kind, None, project)
    with replacing(folder) as draft:
        shutil.copytree(source, draft)
    return ModelFolder(folder).card


def promote(kind: str, version: int, project: str | Path | None = None) -> Card:
    """Make a registered version the champion, such as one that a run held.

    Parameters
    ----------
    kind : {"ash", "seismic"}
    version : int
        Its number in MLflow's registry.
    project : path, optional

    Returns
    -------
    Card

    Examples
    --------
    >>> promote("ash", 1) == open_classifier("ash").card
    True
    """
    from volclass.registry import promotion

    return _decide(kind, project, lambda store: promotion.promote(store, kind, version))


def rollback(kind: str, project: str | Path | None = None) -> Card:
    """Make the previous champion the champion again.

    Parameters
    ----------
    kind : {"ash", "seismic"}
    project : path, optional

    Returns
    -------
    Card

    Examples
    --------
    >>> rollback("ash") == open_classifier("ash", "models:/ash/1").card
    True
    """
    from volclass.registry import promotion

    return _decide(kind, project, lambda store: promotion.roll_back(store, kind))


def compare_algorithms(data_set: str, project: str | Path | None = None) -> pd.DataFrame:
    """Search and compare the algorithms in the `comparison` parameters, as that stage does.

    Parameters
    ----------
    data_set : str
        One that `dvc repro` has split.
    project : path, optional

    Returns
    -------
    pandas.DataFrame
        The scores of each `algorithm` and `strategy`, the search's best first. With too few labels
        it is empty. The stage's other tables are in `data/sets/<data_set>/comparison`.

    Examples
    --------
    >>> sorted(set(compare_algorithms("grains")["algorithm"]))
    ['decision_tree', 'paper_xgboost']
    """
    from volclass.models import algorithm_comparison
    from volclass.pipeline.folder import Project

    return algorithm_comparison.compare_algorithms(Project.find(project), data_set).results


def search_spaces() -> dict["Algorithm", dict[str, tuple[float, float] | list[str]]]:
    """The ranges and choices that `compare_algorithms` searches, by algorithm and setting.

    Examples
    --------
    >>> search_spaces()["decision_tree"]["max_depth"]
    (2, 20)
    """
    from volclass.learn.comparison.algorithms import SPACES

    return deepcopy(SPACES)


def label_trial(study: str, project: str | Path | None = None) -> pd.DataFrame:
    """Train on a study's soft labels, on its majority's and on one rater's, as that stage does.

    Parameters
    ----------
    study : str
        A name under `ratings`, which `dvc repro` has checked.
    project : path, optional

    Returns
    -------
    pandas.DataFrame
        The `value` of each `arm` and `metric`, and its `difference` from the soft labels'. With
        too few ratings it is empty.

    Examples
    --------
    >>> sorted(set(label_trial("panel")["arm"]))
    ['majority', 'one_rater', 'soft']
    """
    from volclass.models.label_trial import try_labels
    from volclass.pipeline.folder import Project

    return try_labels(Project.find(project), study).scores


def _of_kind(kind: str, classifier: Classifier, name: object) -> Classifier:
    if classifier.card.kind != kind:
        raise InputError(f"{name} is a model for {classifier.card.kind} data, not for {kind}.")
    return classifier


def _decide(
    kind: str, project: str | Path | None, move_alias: Callable[["Store"], "ModelVersion"]
) -> Card:
    from volclass.pipeline.folder import Project
    from volclass.pipeline.records import Reports
    from volclass.registry.published import rollback_notes
    from volclass.registry.screens import mark_registered_runs
    from volclass.registry.store import open_store

    check_kind(kind)
    found = Project.find(project)
    with open_store(found.root) as store:
        before, version = store.champion(kind), move_alias(store)
        mark_registered_runs(store, kind)
        reports = Reports.of(found)
        others = {key: said for key, said in reports.published("verdicts").items() if key != kind}
        reports.save(champions=store.champion_records(), verdicts=others)
        card = ModelFolder(store.folder(version)).card
    if before and before.version != version.version:
        stale = "the report and data/classified/" if found.params.catalogues else "the report"
        uses = [
            f"Version {before.version} is still used by:",
            f"  {stale}, until you run `dvc repro`",
            "  a model server that is running, until you restart it",
            "  a folder that you exported, until you run `volclass export` again",
        ]
        log.warning("\n".join([*uses, *rollback_notes(found, kind)]))
    return card


def _registered_folder(kind: str, uri: str | None, project: str | Path | None) -> Path:
    from volclass.pipeline.folder import Project
    from volclass.registry.location import shared_store, store_stamp
    from volclass.registry.published import champion_folder

    check_kind(kind)
    if uri and not uri.startswith(("models:/", "runs:/")):
        from volclass.registry.store import model_folder

        return model_folder(uri)
    try:
        found = Project(Path.cwd()) if shared_store() else Project.find(project)
    except InputError as error:
        raise InputError(f"{error} To classify without one, pass --model FOLDER.") from None
    if uri and (shared_store() or store_stamp(found.root)):
        from volclass.registry.store import model_folder, open_store

        with open_store(found.root):
            return model_folder(uri)
    if folder := champion_folder(found, kind):
        return folder
    raise InputError(
        f"There is no {kind} champion yet. `dvc repro` trains one, or says why it is held."
        + " `volclass ash componentry` counts grains that you have labelled." * (kind == "ash")
    )
