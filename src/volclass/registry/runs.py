"""One MLflow run for each model."""

import subprocess
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import mlflow
import pandas as pd
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema

import volclass
from volclass.core.files import find_files
from volclass.inference.card import Card
from volclass.inference.description import describe
from volclass.registry.payload import INPUT_COLUMNS
from volclass.registry.store import Store
from volclass.registry.trials import log_trials

_PACKAGE = Path(volclass.__file__).parent
_REQUIREMENTS = {
    "every": "mlflow numpy pandas pyarrow scipy pydantic safetensors joblib tqdm beautifulsoup4",
    "ash": "opencv-python-headless pillow tifffile imagecodecs defusedxml numba",
    "seismic": "obspy pymseed defusedxml numba",
    "trees": "xgboost",
    "network": "torch transformers",
}


@dataclass(frozen=True)
class Candidate:
    """A trained model folder."""

    folder: Path
    figures: Path
    card: Card
    hash: str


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
        experiment_id=experiment, run_name=card.title, tags=tags, description=describe(card)
    ) as run:
        recorded = card.model_dump(exclude_none=True, exclude={"metrics", "features", "format"})
        mlflow.log_params(pd.json_normalize(recorded).iloc[0].to_dict())
        mlflow.log_metrics(card.metrics)
        for figure in find_files([candidate.figures], [".png", ".csv"]):
            mlflow.log_artifact(str(figure), "figures")
        log_trials(store, run.info.run_id, candidate.folder, card.synthetic)
        mlflow.set_tag("model_uri", _log_model(candidate, tags))
    return store.client.get_run(run.info.run_id)


def _log_model(candidate: Candidate, tags: Mapping[str, str]) -> str:
    card = candidate.card
    outputs = [
        ColSpec("string", "label"),
        *(ColSpec("double", name) for name in card.classes),
        ColSpec("boolean", "unfamiliar"),
        *([ColSpec("string", "warning")] if card.synthetic else []),
    ]
    parts = ["every", card.kind, "network" if card.network else "trees"]
    libraries = dict.fromkeys(name for part in parts for name in _REQUIREMENTS[part].split())
    # An example would put a user's file into every copy of the model.
    warnings.filterwarnings("ignore", ".*An input example was not provided")
    logged = mlflow.pyfunc.log_model(
        name=f"{card.kind}-{card.model}",
        python_model=str(_PACKAGE / "registry/served_model.py"),
        artifacts={"model": str(candidate.folder)},
        # The preprocessing travels with the model, as source code.
        code_paths=[str(_PACKAGE)],
        signature=ModelSignature(
            Schema([ColSpec("string", INPUT_COLUMNS[card.kind])]), Schema(outputs)
        ),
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
