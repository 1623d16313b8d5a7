"""Tune a pretrained network on the pictures of grains."""

from volclass.pipeline.items.ash_frames import ash_frames
from volclass.pipeline.modelling.network_stage import run_network_stage
from volclass.pipeline.project import Project


def run(project: Project, name: str) -> None:
    run_network_stage(project, project.model_dir(name, "vit"), project.params.vit, ash_frames)
