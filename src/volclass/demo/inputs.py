"""The demo project's inputs, each folder marked as synthetic."""

import logging

import pandas as pd

from volclass.core.output import write_table
from volclass.core.synthetic import mark_synthetic
from volclass.demo.particles import write_particles
from volclass.demo.raters import simulate_ratings
from volclass.demo.volcano import write_volcano
from volclass.pipeline.folder import Project
from volclass.pipeline.records import ProposedBatches

log = logging.getLogger(__name__)


def write_inputs(project: Project, name: str) -> None:
    """Generate a volcano's catalogue and waveforms, and pictures of ash."""
    size, seed, folder = project.params.demo[name], project.params.seed, project.demo_dir / "inputs"
    write_volcano(folder / "volcano", size.events, seed)
    write_particles(folder / "ash", size.particles, seed)
    # Each part is marked too, so that a copy of it is still known for what it is.
    for part in (folder / "volcano", folder / "ash", folder):
        mark_synthetic(part)
    log.info(f"Generated {size.events} synthetic earthquakes and {size.particles} ash particles.")


def write_ratings(project: Project, name: str) -> None:
    """Simulate raters who answer the demo volcano's batches."""
    truth = pd.read_csv(project.demo_dir / "inputs/volcano/truth.csv", dtype={"event": str})
    batches = ProposedBatches.of(project, name).batches
    memberships = truth.set_index("event").drop(columns="label")
    ratings = simulate_ratings(memberships, batches, seed=project.params.seed)
    write_table(ratings, project.demo_dir / "study/ratings.csv")
    mark_synthetic(project.demo_dir / "study")
    log.info(f"Simulated {ratings['rater'].nunique()} raters of {len(batches)} events.")
