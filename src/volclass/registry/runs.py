"""One MLflow run for each model, and for each comparison of algorithms."""

import json
import subprocess
import time
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import mlflow
import pandas as pd
from mlflow.entities import Metric, Param
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema

from volclass.core.files import folder_hash
from volclass.core.fingerprint import PACKAGE
from volclass.datasets import listing, preprocessor_type
from volclass.learn.comparison import sd_heading
from volclass.learn.predictions import FLAGS
from volclass.models import model_family
from volclass.models.card import Card, ModelFolder
from volclass.pipeline.folder import Project
from volclass.pipeline.records import AlgorithmComparison, Split
from volclass.registry.store import Store

_REQUIREMENTS = (
    "mlflow numpy pandas pyarrow scipy pydantic safetensors joblib beautifulsoup4 platformdirs"
)


@dataclass(frozen=True)
class Candidate:
    """A trained model folder."""

    model: ModelFolder
    figures: Path
    hash: str

    @property
    def card(self) -> Card:
        return self.model.card


def log_once(store: Store, candidate: Candidate, project_root: Path) -> mlflow.entities.Run:
    """The model's run, logged now unless a finished one has the same content hash."""
    card = candidate.card
    experiment = store.experiment_id(card.kind)
    if logged := store.finished_run(experiment, "model_hash", candidate.hash):
        return logged
    tags = {
        "model_hash": candidate.hash,
        "data_hash": card.data_hash,
        "synthetic": str(card.synthetic).lower(),
        **_git_tags(project_root),
    }
    with mlflow.start_run(
        experiment_id=experiment,
        run_name=card.title,
        tags=tags,
        description=candidate.model.description,
    ) as run:
        recorded = card.model_dump(exclude={"metrics", "features", "format"})
        recorded |= recorded.pop("preprocessor") | {card.family: recorded.pop("settings")}
        mlflow.log_params(pd.json_normalize(recorded).iloc[0].to_dict())
        mlflow.log_metrics(card.metrics)
        for figure in sorted([*candidate.figures.glob("*.png"), *candidate.figures.glob("*.csv")]):
            mlflow.log_artifact(str(figure), "figures")
        if candidate.model.has("trials"):
            _log_trials(store, run.info.run_id, candidate.model.trials, card.synthetic)
        with warnings.catch_warnings():
            # An example would put a user's file into every copy of the model.
            warnings.filterwarnings("ignore", ".*An input example was not provided")
            mlflow.set_tag("model_uri", _log_model(candidate, tags))
    return store.client.get_run(run.info.run_id)


def log_comparison_once(store: Store, project: Project, name: str) -> None:
    """One run for a data set's comparison of algorithms, with its tables and trials."""
    record = AlgorithmComparison.of(project, name)
    experiment, digest = store.experiment_id(listing(project, name)[0]), folder_hash(record.folder)
    if record.summary.obstacle or store.finished_run(experiment, "comparison_hash", digest):
        return
    synthetic = Split.of(project, name).summary.synthetic
    tags = {"comparison_hash": digest, "synthetic": str(synthetic).lower()}
    title = f"comparison on {name}" + " (synthetic)" * synthetic
    run_id = store.client.create_run(experiment, tags=tags, run_name=title).info.run_id
    store.client.log_artifacts(run_id, str(record.folder))
    for row in record.results.to_dict("records"):
        for key in ("validation_macro_f1", "test_macro_f1"):
            store.client.log_metric(run_id, f"{row['algorithm']}/{row['strategy']}/{key}", row[key])
    for repeated in record.repeat_means.to_dict("records"):
        key = f"{repeated['algorithm']}/repeated_by_{repeated['unit']}/macro_f1"
        store.client.log_metric(run_id, key, repeated["macro_f1"])
        store.client.log_metric(run_id, f"{key}_sd", repeated[sd_heading("macro_f1")])
    _log_trials(store, run_id, record.trials, synthetic)
    store.client.set_terminated(run_id)


def _log_model(candidate: Candidate, tags: Mapping[str, str]) -> str:
    card = candidate.card
    outputs = [
        ColSpec("string", "label"),
        *(ColSpec("double", name) for name in card.classes),
        *(ColSpec("boolean", flag) for flag in FLAGS),
        *([ColSpec("string", "warning")] if card.synthetic else []),
        ColSpec("string", "model_version"),
    ]
    preprocessor = preprocessor_type(card.kind)
    needs = _REQUIREMENTS, preprocessor.requirements, model_family(card.family).requirements
    libraries = dict.fromkeys(" ".join(needs).split())
    logged = mlflow.pyfunc.log_model(
        name=f"{card.kind}-{card.model}",
        python_model=str(PACKAGE / "registry/served_model.py"),
        artifacts={"model": str(candidate.model.folder)},
        # The preprocessing travels with the model, as source code.
        code_paths=[str(PACKAGE)],
        signature=ModelSignature(Schema([ColSpec("string", preprocessor.column)]), Schema(outputs)),
        pip_requirements=[f"{name}=={version(name).partition('+')[0]}" for name in libraries],
        metadata={"synthetic": card.synthetic},
        tags=dict(tags),
    )
    return str(logged.model_uri)


def _git_tags(root: Path) -> dict[str, str]:
    def git(*arguments: str) -> str:
        return subprocess.run(["git", *arguments], cwd=root, capture_output=True, text=True).stdout

    commit = git("rev-parse", "--quiet", "--verify", "HEAD").strip() or "none"
    edits = git("status", "--porcelain", "--untracked-files=no", "--", ".", ":!dvc.lock")
    return {
        "mlflow.source.git.commit": commit,
        "git_commit": commit,
        "git_dirty": str(bool(edits)).lower(),
    }


def _log_trials(store: Store, parent_id: str, trials: pd.DataFrame, synthetic: bool) -> None:
    """A search's trials, as runs nested under the run that made it."""
    experiment = store.client.get_run(parent_id).info.experiment_id
    tags = {"mlflow.parentRunId": parent_id, "synthetic": str(synthetic).lower()}
    for trial in trials.itertuples():
        name = f"{trial.algorithm} {trial.trial}"
        run_id = store.client.create_run(experiment, tags=tags, run_name=name).info.run_id
        params = {"algorithm": trial.algorithm, **json.loads(trial.params)}
        # Named apart from the models' scores, which are on other items.
        score = Metric("trial_macro_f1", trial.validation_macro_f1, int(time.time() * 1000), 0)
        store.client.log_batch(run_id, [score], [Param(k, str(v)) for k, v in params.items()])
        store.client.set_terminated(run_id)
