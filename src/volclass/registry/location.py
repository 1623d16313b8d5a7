"""Where a project's MLflow store is. Importing this does not import MLflow."""

import os
from pathlib import Path

STORE_FILE = "mlflow.db"


def shared_store() -> str | None:
    """The team's tracking server, if the environment names one."""
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def in_experiment() -> bool:
    """Whether `dvc exp run` started this process."""
    return "DVC_EXP_BASELINE_REV" in os.environ


def store_root(project_root: Path) -> Path:
    """A queued experiment runs in a copy that is thrown away, so it logs to the original."""
    return Path(os.environ["DVC_ROOT"]) if in_experiment() else project_root


def store_stamp(root: Path) -> list[int]:
    """It changes whenever the local store does, and is empty if there is none."""
    store = root / STORE_FILE
    return [(status := store.stat()).st_size, status.st_mtime_ns] if store.exists() else []
