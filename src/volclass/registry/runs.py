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
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param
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
    selection_f1: float | None = None
    """Its macro-F1 on the folds that choose the model, if it may become the champion."""

    @property
    def card(self) -> Card:
        return self.model.card

    @property
    def selection_metrics(self) -> dict[str, float]:
        f1 = self.selection_f1
        return {} if f1 is None else {"selection_macro_f1": round(f1, 6)}


def log_once(store: Store, candidate: Candidate, project_root: Path) -> mlflow.entities.Run:
    """The model's run, logged now unless a finished one has the same content hash."""
    card, model, client = candidate.card, candidate.model, store.client
    experiment = store.experiment_id(card.kind)
    if logged := store.finished_run(experiment, "model_hash", candidate.hash):
        return logged
    tags = {
        "model_hash": candidate.hash,
        "data_hash": card.data_hash,
        "synthetic": str(card.synthetic).lower(),
        **_git_tags(project_root),
    }
    # The run is logged after the training, and takes its times from that.
    timing = model.timing if model.has("timing") else {"started": time.time(), "seconds": 0}
    start_ms = int(1000 * timing["started"])
    own_tags = {"champion": "false", "version": card.fingerprint, "fingerprint": card.fingerprint}
    run_id = client.create_run(experiment, start_ms, tags | own_tags, card.title).info.run_id
    with mlflow.start_run(run_id, description=model.description):
        mlflow.log_params(_params(card))
        # A comparison of runs opens on a plot of the metric that was logged first.
        mlflow.log_metrics(candidate.selection_metrics | card.metrics)
        client.log_inputs(run_id, [_data_set(card)])
        if model.has("curves"):
            client.log_batch(run_id, _curve_points(model.curves, start_ms))
        # A comparison of runs lists no file that is in a folder.
        for figure in sorted([*candidate.figures.glob("*.png"), *candidate.figures.glob("*.csv")]):
            mlflow.log_artifact(str(figure))
        if model.has("trials"):
            _log_trials(store, run_id, model.trials, card.synthetic)
        with warnings.catch_warnings():
            # An example would put a user's file into every copy of the model.
            warnings.filterwarnings("ignore", ".*An input example was not provided")
            mlflow.set_tag("model_uri", _log_model(candidate, tags))
    client.set_terminated(run_id, end_time=start_ms + int(1000 * timing["seconds"]))
    return client.get_run(run_id)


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


def requirements(libraries: str) -> list[str]:
    """Pinned, with those that every model needs. A build's suffix, like +cpu, is not on PyPI."""
    names = dict.fromkeys(f"{_REQUIREMENTS} {libraries}".split())
    return [f"{name}=={version(name).partition('+')[0]}" for name in names]


def _params(card: Card) -> dict[str, object]:
    """Its description has the rest. A class's name may hold what a key must not."""
    recorded = card.model_dump(exclude={"metrics", "features", "format", "groups", "caveats"})
    recorded["class_items"] = ", ".join(f"{name} {n}" for name, n in card.class_items.items())
    settings = recorded.pop("settings")
    # An average's members line up with the same models on their own.
    members = settings.pop("members", {})
    recorded |= {member["family"]: member["settings"] for member in members.values()}
    recorded |= recorded.pop("preprocessor") | {card.family: settings}
    return dict(pd.json_normalize(recorded).iloc[0])


def _data_set(card: Card) -> DatasetInput:
    source = json.dumps({"uri": Split.place.format(card.data_set)})
    profile = json.dumps({"num_rows": card.items, "classes": card.class_items})
    dataset = Dataset(card.data_set, card.data_hash[:8], "local", source, profile=profile)
    return DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])


def _curve_points(curves: pd.DataFrame, time_ms: int) -> list[Metric]:
    points = curves.melt("step").dropna().itertuples(index=False)
    return [Metric(f"training/{name}", value, time_ms, int(step)) for step, name, value in points]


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
    libraries = f"{preprocessor.requirements} {model_family(card.family).libraries(card.settings)}"
    logged = mlflow.pyfunc.log_model(
        name=f"{card.kind}-{card.model}",
        python_model=str(PACKAGE / "registry/served_model.py"),
        artifacts={"model": str(candidate.model.folder)},
        # The preprocessing travels with the model, as source code.
        code_paths=[str(PACKAGE)],
        signature=ModelSignature(Schema([ColSpec("string", preprocessor.column)]), Schema(outputs)),
        pip_requirements=requirements(libraries),
        metadata={"synthetic": card.synthetic},
        tags=dict(tags),
    )
    return str(logged.model_uri)


def _git_tags(root: Path) -> dict[str, str]:
    def git(*arguments: str) -> str:
        return subprocess.run(["git", *arguments], cwd=root, capture_output=True, text=True).stdout

    commit = git("rev-parse", "--quiet", "--verify", "HEAD").strip() or "none"
    edits = git(
        "--no-optional-locks",
        "status",
        "--porcelain",
        "--untracked-files=no",
        "--",
        ".",
        ":!dvc.lock",
    )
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
