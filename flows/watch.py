"""A scheduled deployment that classifies what is new, and retrains when there are new labels."""

import json
import logging
import sys
from datetime import UTC, datetime, timedelta
from typing import Any

import volclass  # noqa: F401  Switches telemetry off before Prefect loads.

# isort: split
from pipeline import ROOT, pipeline
from prefect import flow, get_client, get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.filters import DeploymentFilter, FlowFilter, FlowRunFilter
from prefect.schedules import Interval
from prefect.states import Completed, Crashed, Failed, State

from volclass.api import arrivals, survey
from volclass.pipeline.folder import Project
from volclass.project.children import end_with_parent
from volclass.survey.surveys import begun_surveys


@task(cache_policy=NO_CACHE)
def classify_arrivals(scans: str, events: str, um_per_px: float | None) -> None:
    counts = arrivals.classify_arrivals(ROOT / scans, ROOT / events, ROOT, um_per_px)
    get_run_logger().info("Classified %(ash)d new scans and %(seismic)d new event files.", counts)


@task(cache_policy=NO_CACHE)
def export_answers() -> None:
    if begun_surveys(Project(ROOT)):
        filled = survey.export(project=ROOT)
        get_run_logger().info("Exported the surveys' answers:\n%s", filled.to_string(index=False))


@task(cache_policy=NO_CACHE)
def record_catalogues() -> None:
    get_run_logger().info("Recorded %d new catalogue events.", arrivals.record_catalogues(ROOT))


@flow(name="volclass-watch")
def watch(scans: str, events: str, um_per_px: float | None = None) -> State[None]:
    """No step waits for another to succeed: a bad rating must not keep a scan from its label."""
    # Prefect collects the messages of an extra logger, but leaves it at the level WARNING.
    logging.getLogger("volclass").setLevel(logging.INFO)
    states: list[Any] = [
        # First, since retraining can take a quarter of an hour.
        classify_arrivals(scans, events, um_per_px, return_state=True),
        export_answers(return_state=True),
        trained := pipeline(return_state=True),
    ]
    if trained.is_completed():
        states.append(record_catalogues(return_state=True))
    states.append(classify_arrivals(scans, events, um_per_px, return_state=True))
    if failed := [state.message or "" for state in states if not state.is_completed()]:
        return Failed(message=" ".join(failed))
    return Completed()


def close_abandoned_runs() -> None:
    """A watcher that was killed leaves a run under way, and a backlog with its own settings."""
    unfinished: dict[str, Any] = {"state": {"type": {"any_": ["SCHEDULED", "PENDING", "RUNNING"]}}}
    with get_client(sync_client=True) as client:
        while runs := client.read_flow_runs(
            flow_filter=FlowFilter.model_validate({"name": {"any_": [watch.name]}}),
            deployment_filter=DeploymentFilter.model_validate({"name": {"any_": [ROOT.name]}}),
            flow_run_filter=FlowRunFilter.model_validate(unfinished),
        ):
            within = unfinished | {"parent_flow_run_id": {"any_": [run.id for run in runs]}}
            runs += client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(within))
            for run in runs:
                if run.state and run.state.is_scheduled():
                    client.delete_flow_run(run.id)
                else:
                    state: State[None] = Crashed(message="The watcher was stopped.")
                    client.set_flow_run_state(run.id, state, force=True)


if __name__ == "__main__":
    end_with_parent()
    close_abandoned_runs()
    every_s, parameters = float(sys.argv[1]), json.loads(sys.argv[2])
    # The scheduler needs a moment to see a new deployment, and skips what is past by then.
    schedule = Interval(every_s, anchor_date=datetime.now(UTC) + timedelta(seconds=20))
    watch.serve(ROOT.name, schedule=schedule, limit=1, parameters=parameters)
