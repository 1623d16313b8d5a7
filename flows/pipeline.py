"""The pipeline as a Prefect flow: one task for each stage in DVC's graph."""

import sys
from pathlib import Path

import volclass  # noqa: F401  Switches telemetry off before Prefect loads.

# isort: split
from prefect import flow, get_run_logger, task
from prefect.artifacts import create_table_artifact
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture, wait
from prefect.states import Completed, Failed, State
from prefect.task_runners import ThreadPoolTaskRunner

from volclass.core.parallel import available_cores
from volclass.pipeline.graph import reproduce_stage, stage_graph
from volclass.pipeline.project import Project
from volclass.pipeline.scores import score_table

ROOT = Path(__file__).resolve().parents[1]
DOWNLOAD_RETRIES = 3


@task(cache_policy=NO_CACHE, retry_delay_seconds=30)
def stage(name: str) -> State[None]:
    """DVC decides whether the stage is stale, so Prefect keeps no cache."""
    succeeded = reproduce_stage(ROOT, name, get_run_logger().info)
    return Completed() if succeeded else Failed(message=f"{name} failed.")


@flow(name="volclass", task_runner=ThreadPoolTaskRunner(max_workers=min(available_cores(), 4)))
def pipeline() -> State[None]:
    tasks: dict[str, PrefectFuture[State[None]]] = {}
    for name, upstream in stage_graph(ROOT).items():
        retries = DOWNLOAD_RETRIES if name.startswith("download") else 0
        named = stage.with_options(name=name, task_run_name=name, retries=retries)
        tasks[name] = named.submit(
            name, return_state=False, wait_for=[tasks[up] for up in upstream]
        )
    wait(list(tasks.values()))
    if failed := [name for name, future in tasks.items() if future.state.is_failed()]:
        return Failed(message=f"Stopped at {', '.join(failed)}.")
    create_table_artifact(score_table(Project(ROOT)).to_dict("records"), key="scores")
    return Completed()


if __name__ == "__main__":
    sys.exit(0 if pipeline(return_state=True).is_completed() else 1)
