"""Simulated answers to the demo volcano's batches."""

import pandas as pd

from volclass.core.output import write_table
from volclass.core.progress import say
from volclass.core.synthetic import mark_synthetic
from volclass.demo.raters import simulate_ratings
from volclass.pipeline.project import Project


def run(project: Project, name: str) -> None:
    truth = pd.read_csv(project.demo_dir / "inputs/volcano/truth.csv", dtype={"event": str})
    batches = pd.read_csv(project.set_dir(name, "batches") / "batches.csv", dtype=str)
    memberships = truth.set_index("event").drop(columns="label")
    ratings = simulate_ratings(memberships, batches, seed=project.params.seed)
    write_table(ratings, project.demo_dir / "study/ratings.csv")
    mark_synthetic(project.demo_dir / "study")
    say(f"Simulated {ratings['rater'].nunique()} raters of {len(batches)} events.")
