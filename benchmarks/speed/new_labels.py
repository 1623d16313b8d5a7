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


def rows(inputs):
    for events, limit_s in [(100, 15), (1000, None)]:
        project, volcano = labelled_project(inputs.scratch / f"labels-{events}", events)
        command("dvc", "repro", folder=project.root)
        write_labels(volcano, 1)
        ours = command("dvc", "repro", folder=project.root, clock=cpu_time)
        assert Reports.of(project).champions["seismic"]["version"] == 2
        yield Row(
            "New labels to champion and report, CPU time",
            f"{events:,} events",
            ours,
            limit_s=limit_s,
        )
