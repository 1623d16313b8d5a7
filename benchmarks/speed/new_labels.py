"""An analyst's loop: label more of a catalogue's events, and wait for the champion and report."""

import pandas as pd

from benchmarks.speed.measure import Row, command, cpu_time
from volclass.api.project import init
from volclass.core.output import write_table
from volclass.demo.volcano import SUMMIT, write_volcano
from volclass.pipeline.editing import set_params
from volclass.pipeline.records import Reports

FIRST_SHARE = 0.8


def write_labels(folder, share):
    truth = pd.read_csv(folder / "truth.csv").sample(frac=1, random_state=0)
    labels = truth.head(round(share * len(truth)))[["event", "label"]]
    write_table(labels.assign(rater="analyst"), folder / "labels.csv")


def labelled_project(folder, events):
    write_volcano(inputs := folder / "volcano", events, 2027)
    write_labels(inputs, FIRST_SHARE)
    files = {name: inputs / f"{name}.csv" for name in ("catalogue", "stations")}
    files |= {"waveforms": inputs / "waveforms", "ratings": inputs / "labels.csv"}
    project = init(folder / "project", **files, centre=SUMMIT, detect=False)
    # A challenger that chance puts behind would spare the run its classifying.
    set_params(project.root, {("publish", "tolerance"): 1})
    return project, inputs


def after_more_labels(folder, events):
    project, volcano = labelled_project(folder, events)
    command("dvc", "repro", folder=project.root)
    write_labels(volcano, 1)
    timing = command("dvc", "repro", folder=project.root, clock=cpu_time)
    assert Reports.of(project).champions["seismic"]["version"] == 2
    return timing


def rows(inputs):
    # Runs differ by more than the distance to the target, so the smaller size takes a median.
    for events, runs, limit_s in [(100, 5, 15), (1000, 1, None)]:
        folders = (inputs.scratch / f"labels-{events}-{run}" for run in range(runs))
        timings = [after_more_labels(folder, events) for folder in folders]
        yield Row(
            "New labels to champion and report, CPU time",
            f"{events:,} events",
            sorted(timings, key=lambda timing: timing.seconds)[runs // 2],
            limit_s=limit_s,
        )
