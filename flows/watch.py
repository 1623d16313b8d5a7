"""A scheduled deployment that classifies what is new, and retrains when there are new labels."""

import logging
import sys
from datetime import UTC, datetime, timedelta
from typing import Any

import volclass  # noqa: F401  Switches telemetry off before Prefect loads.

# isort: split
from pipeline import ROOT, pipeline
from prefect import flow, get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.schedules import Interval
from prefect.states import Completed, Failed, State

from volclass.api import arrivals, survey
from volclass.pipeline.folder import Project
from volclass.survey.surveys import begun_surveys


@task(cache_policy=NO_CACHE)
def classify_arrivals(scans: str, events: str) -> None:
    counts = arrivals.classify_arrivals(ROOT / scans, ROOT / events, ROOT)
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
def watch(scans: str, events: str) -> State[None]:
    """No step waits for another to succeed: a bad rating must not keep a scan from its label."""
    # Prefect collects the messages of an extra logger, but leaves it at the level WARNING.
    logging.getLogger("volclass").setLevel(logging.INFO)
    states: list[Any] = [
        # First, since retraining can take a quarter of an hour.
        classify_arrivals(scans, events, return_state=True),
        export_answers(return_state=True),
        trained := pipeline(return_state=True),
    ]
    if trained.is_completed():
        states.append(record_catalogues(return_state=True))
    states.append(classify_arrivals(scans, events, return_state=True))
    if failed := [state.message or "" for state in states if not state.is_completed()]:
        return Failed(message=" ".join(failed))
    return Completed()


if __name__ == "__main__":
    every_s, scans, events = sys.argv[1:]
    parameters = {"scans": scans, "events": events}
    # The scheduler needs a moment to see a new deployment, and skips what is past by then.
    schedule = Interval(float(every_s), anchor_date=datetime.now(UTC) + timedelta(seconds=20))
    watch.serve(ROOT.name, schedule=schedule, limit=1, parameters=parameters)
