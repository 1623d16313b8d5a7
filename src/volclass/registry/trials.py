"""A search's trials, as runs nested under the run that made it."""

import json
import time
from pathlib import Path

import pandas as pd
from mlflow.entities import Metric, Param

from volclass.core.files import folder_hash
from volclass.inference.card import TRIALS_FILE
from volclass.registry.store import Store


def log_trials(store: Store, parent_id: str, folder: Path, synthetic: bool) -> None:
    """Log the trials in `folder`, if it has any."""
    if not (folder / TRIALS_FILE).exists():
        return
    experiment = store.client.get_run(parent_id).info.experiment_id
    tags = {"mlflow.parentRunId": parent_id, "synthetic": str(synthetic).lower()}
    for trial in pd.read_parquet(folder / TRIALS_FILE).itertuples():
        name = f"{trial.algorithm} {trial.trial}"
        run_id = store.client.create_run(experiment, tags=tags, run_name=name).info.run_id
        params = {"algorithm": trial.algorithm, **json.loads(trial.params)}
        # Named apart from the models' scores, which are on other items.
        score = Metric("trial_macro_f1", trial.validation_macro_f1, int(time.time() * 1000), 0)
        store.client.log_batch(run_id, [score], [Param(k, str(v)) for k, v in params.items()])
        store.client.set_terminated(run_id)


def log_comparison_once(store: Store, kind: str, name: str, folder: Path, synthetic: bool) -> None:
    """One run for a data set's comparison of algorithms, with its tables and trials."""
    experiment, digest = store.experiment_id(kind), folder_hash(folder)
    if store.finished_run(experiment, "comparison_hash", digest):
        return
    tags = {"comparison_hash": digest, "synthetic": str(synthetic).lower()}
    title = f"comparison on {name}" + " (synthetic)" * synthetic
    run_id = store.client.create_run(experiment, tags=tags, run_name=title).info.run_id
    store.client.log_artifacts(run_id, str(folder))
    for row in pd.read_csv(folder / "results.csv").itertuples():
        for score in ("validation_macro_f1", "test_macro_f1"):
            store.client.log_metric(
                run_id, f"{row.algorithm}/{row.strategy}/{score}", getattr(row, score)
            )
    if (folder / "repeats.csv").exists():
        for repeated in pd.read_csv(folder / "repeats.csv").to_dict("records"):
            key = f"{repeated['algorithm']}/repeated_by_{repeated['unit']}/macro_f1"
            store.client.log_metric(run_id, key, repeated["macro_f1"])
            store.client.log_metric(run_id, f"{key}_sd", repeated["sd:macro_f1"])
    log_trials(store, run_id, folder, synthetic)
    store.client.set_terminated(run_id)
