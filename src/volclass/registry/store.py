"""A project's MLflow store, which keeps working when the folder is moved."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import chdir, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import mlflow
from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from volclass.core.errors import InputError
from volclass.inference.card import CARD_FILE
from volclass.registry.location import STORE_FILE, shared_store, store_root

CHAMPION = "champion"


@dataclass(frozen=True)
class Store:
    client: MlflowClient
    is_local: bool

    def experiment_id(self, name: str) -> str:
        experiment = self.client.get_experiment_by_name(name)
        found = str(experiment.experiment_id if experiment else self.client.create_experiment(name))
        if experiment and experiment.lifecycle_stage == "deleted":
            self.client.restore_experiment(found)
        self._make_paths_relative()
        return found

    def finished_run(self, experiment_id: str, tag: str, value: str) -> Run | None:
        query = f"tags.{tag} = '{value}' and attributes.status = 'FINISHED'"
        return next(iter(self.client.search_runs([experiment_id], query)), None)

    def _make_paths_relative(self) -> None:
        """MLflow records absolute paths, and hands them down to every run and model."""
        if self.is_local:
            with closing(sqlite3.connect(STORE_FILE, timeout=60)) as database, database:
                database.execute(
                    "UPDATE experiments SET artifact_location = 'mlruns/' || experiment_id "
                    "WHERE artifact_location LIKE '%mlruns/' || experiment_id"
                )

    def versions(self, name: str) -> list[ModelVersion]:
        """The newest first."""
        found = self.client.search_model_versions(f"name = '{name}'")
        return sorted(found, key=lambda version: -int(version.version))

    def champion(self, name: str) -> ModelVersion | None:
        models = self.client.search_registered_models(f"name = '{name}'")
        number = models[0].aliases.get(CHAMPION) if models else None
        return self.client.get_model_version(name, number) if number else None

    def folder(self, version: ModelVersion) -> Path:
        return model_folder(f"models:/{version.name}/{version.version}")


@contextmanager
def open_store(project_root: Path) -> Iterator[Store]:
    """Inside the block, the current folder is the one that the store's paths start from."""
    for noisy in ("mlflow", "alembic"):
        logging.getLogger(noisy).setLevel(logging.ERROR)
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    root = store_root(project_root).resolve()
    shared = shared_store()
    with chdir(root):
        mlflow.set_tracking_uri(shared or f"sqlite:///{(root / STORE_FILE).as_posix()}")
        try:
            yield Store(MlflowClient(), is_local=shared is None)
        except MlflowException as error:
            raise InputError(f"MLflow: {error.message}") from None
        finally:
            mlflow.set_tracking_uri(shared)


def model_folder(uri: str) -> Path:
    """The volclass model within the MLflow model at `uri`, downloaded if it is not on this disk."""
    local = Path(mlflow.artifacts.download_artifacts(uri)).resolve()
    if not (cards := sorted(local.glob(f"artifacts/*/{CARD_FILE}"))):
        raise InputError(f"{uri} is not a volclass model.")
    return cards[0].parent
