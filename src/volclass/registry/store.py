"""A project's MLflow store, which keeps working when the folder is moved."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import chdir, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mlflow
from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException
from platformdirs import user_cache_path
from sqlalchemy.exc import OperationalError

from volclass.core.errors import InputError
from volclass.core.files import content_hash, replacing
from volclass.datasets import KINDS
from volclass.models.card import ModelFolder
from volclass.registry.location import STORE_FILE, shared_store, store_root

CHAMPION = "champion"
# Otherwise the UI may open on its pages for language models.
_TRAINING_VIEW = {"mlflow.experimentKind": "custom_model_development"}


@dataclass(frozen=True)
class Store:
    client: MlflowClient
    is_local: bool

    def experiment_id(self, name: str) -> str:
        if (experiment := self.client.get_experiment_by_name(name)) is None:
            found = self.client.create_experiment(name, tags=_TRAINING_VIEW)
        else:
            found = experiment.experiment_id
            if experiment.lifecycle_stage == "deleted":
                self.client.restore_experiment(found)
        self._make_paths_relative()
        return str(found)

    def finished_run(self, experiment_id: str, tag: str, value: str) -> Run | None:
        """The run with this tag. What a killed process left of one in a local store is deleted."""
        runs = self.client.search_runs([experiment_id], f"tags.{tag} = '{value}'")
        for run in runs:
            if self.is_local and run.info.status != "FINISHED":
                self.client.delete_run(run.info.run_id)
        return next((run for run in runs if run.info.status == "FINISHED"), None)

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

    def champion_records(self) -> dict[str, Any]:
        """Each champion's facts, for those who would not load MLflow."""
        return {
            kind: {
                "version": int(champion.version),
                "hash": champion.tags.get("model_hash"),
                "rolled_back": [
                    int(other.version)
                    for other in self.versions(kind)
                    if other.tags.get("rolled_back")
                ],
                "card": ModelFolder(self.folder(champion)).card.model_dump(mode="json"),
            }
            for kind in KINDS
            if (champion := self.champion(kind))
        }

    def folder(self, version: ModelVersion) -> Path:
        """A shared store's model is downloaded once, into the user's cache."""
        uri = f"models:/{version.name}/{version.version}"
        if not self.is_local:
            kept = (
                user_cache_path("volclass") / content_hash(f"{version.source}{uri}".encode())[:20]
            )
            if not kept.exists():
                with replacing(kept) as draft:
                    model_folder(uri, draft)
            uri = str(kept)
        # A version that 0.2 registered was not told its number.
        if not (model := ModelFolder(model_folder(uri))).has("version"):
            model.save(version=str(version.version))
        return model.folder

    def write_number(self, version: ModelVersion, folder_name: str) -> None:
        """Into the stored model, since MLflow tells neither a server nor a download."""
        with TemporaryDirectory() as root:
            ModelFolder(Path(root, "artifacts", folder_name)).save(version=str(version.version))
            self.client.log_model_artifacts(version.source.removeprefix("models:/"), root)


@contextmanager
def open_store(project_root: Path) -> Iterator[Store]:
    """Inside the block, the current folder is the one that the store's paths start from."""
    # They log the traceback of each error that they raise.
    for noisy in ("mlflow", "alembic"):
        logging.getLogger(noisy).setLevel(logging.CRITICAL)
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    root = store_root(project_root).resolve()
    shared = shared_store()
    with chdir(root):
        try:
            if not shared and not (root / STORE_FILE).exists():
                _create_store(root / STORE_FILE)
            mlflow.set_tracking_uri(shared or _uri(root / STORE_FILE))
            yield Store(MlflowClient(), is_local=shared is None)
        except MlflowException as error:
            raise InputError(f"MLflow: {getattr(error.__cause__, 'orig', error.message)}") from None
        except OperationalError as error:
            raise InputError(f"MLflow's store: {error.orig}") from None
        finally:
            mlflow.set_tracking_uri(shared)


def _uri(database: Path) -> str:
    return f"sqlite:///{database.as_posix()}"


def _create_store(path: Path) -> None:
    """MLflow builds its tables in many steps, and refuses for ever a store that has only some."""
    with replacing(path) as draft:
        MlflowClient(_uri(draft), _uri(draft)).search_experiments()


def model_folder(uri: str, download_to: Path | None = None) -> Path:
    """The volclass model within the MLflow model at `uri`, downloaded if it is not on this disk."""
    local = Path(mlflow.artifacts.download_artifacts(uri, dst_path=download_to)).resolve()
    if not (model := ModelFolder.within(local)):
        raise InputError(f"{uri} is not a volclass model.")
    return model.folder
