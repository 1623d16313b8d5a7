"""Generate the demo's inputs."""

from volclass.core.progress import say
from volclass.core.synthetic import mark_synthetic
from volclass.demo.particles import write_particles
from volclass.demo.volcano import write_volcano
from volclass.pipeline.project import Project


def run(project: Project, name: str) -> None:
    size, seed, folder = project.params.demo[name], project.params.seed, project.demo_dir / "inputs"
    write_volcano(folder / "volcano", size.events, seed)
    write_particles(folder / "ash", size.particles, seed)
    # Each part is marked too, so that a copy of it is still known for what it is.
    for part in (folder / "volcano", folder / "ash", folder):
        mark_synthetic(part)
    say(f"Generated {size.events} synthetic earthquakes and {size.particles} ash particles.")
