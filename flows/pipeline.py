"""The pipeline as a Prefect flow: one task for each stage in DVC's graph."""

import sys
from pathlib import Path
from typing import Any

import volclass  # noqa: F401  Switches telemetry off before Prefect loads.

# isort: split
from prefect import flow, get_run_logger, task
from prefect.artifacts import create_table_artifact
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture, wait
from prefect.states import Completed, Failed, State
from prefect.task_runners import ThreadPoolTaskRunner

from volclass.core.parallel import available_cores
from volclass.pipeline.folder import Project
from volclass.project.children import end_with_parent
from volclass.project.graph import reproduce_stage, stage_graph, stale_stages
from volclass.report.summary import score_table

ROOT = Path(__file__).resolve().parents[1]
DOWNLOAD_RETRIES = 3


@task(cache_policy=NO_CACHE, retry_delay_seconds=30)
def stage(name: str, stale: bool, upstream_ran: list[bool]) -> State[bool]:
    """Whether DVC was asked to run it. DVC decides what is stale, so Prefect keeps no cache."""
    if not stale and not any(upstream_ran):
        return Completed(name="Unchanged", data=False)
    succeeded = reproduce_stage(ROOT, name, get_run_logger().info)
    return Completed(data=True) if succeeded else Failed(message=f"{name} failed.")


@flow(name="volclass", task_runner=ThreadPoolTaskRunner(max_workers=min(available_cores(), 4)))
def pipeline() -> State[None]:
    # Every stage depends on what `check` writes, so DVC can tell the stale ones only after it.
    checked = stage.with_options(name="check", task_run_name="check")
    if checked("check", True, [], return_state=True).is_failed():
        return Failed(message="Stopped at check.")
    stale = stale_stages(ROOT)
    tasks: dict[str, PrefectFuture[Any]] = {}
    for name, upstream in stage_graph(ROOT).items():
        if name != "check":
            retries = DOWNLOAD_RETRIES if name.startswith("download") else 0
            named: Any = stage.with_options(name=name, task_run_name=name, retries=retries)
            before = [tasks[up] for up in upstream - {"check"}]
            tasks[name] = named.submit(name, name in stale, before)
    wait(list(tasks.values()))
    if failed := [name for name, future in tasks.items() if future.state.is_failed()]:
        return Failed(message=f"Stopped at {', '.join(failed)}.")
    create_table_artifact(score_table(Project(ROOT)).to_dict("records"), key="scores")
    return Completed()


if __name__ == "__main__":
    end_with_parent()
    sys.exit(0 if pipeline(return_state=True).is_completed() else 1)
