"""Train a pretrained network on the spectrograms of events."""

from volclass.pipeline.items.event_frames import event_frames
from volclass.pipeline.modelling.network_stage import run_network_stage
from volclass.pipeline.project import Project


def run(project: Project, name: str) -> None:
    folder = project.model_dir(name, "spectrogram")
    run_network_stage(project, folder, project.params.spectrogram.network, event_frames)
