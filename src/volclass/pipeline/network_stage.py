"""The start of a network's stage: find out cheaply whether there is anything to train."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from volclass.learn.examples import Examples
from volclass.learn.settings import VitSettings
from volclass.learn.vision.frames import Frames
from volclass.learn.vision.weights import MissingWeights, local_weights
from volclass.pipeline.model_folders import skip_model
from volclass.pipeline.project import Project
from volclass.pipeline.split_summary import SplitSummary

FrameLoader = Callable[[Project, str, pd.DataFrame, int], Frames]


def run_network_stage(
    project: Project, folder: Path, settings: VitSettings, load_frames: FrameLoader
) -> None:
    name = folder.parent.name
    if obstacle := SplitSummary.load(project, name).obstacle:
        return skip_model(folder, obstacle)
    try:
        weights = local_weights(settings.backbone, project.root)
    except MissingWeights as missing:
        return skip_model(folder, str(missing))

    from volclass.pipeline.network_training import train_network

    examples = Examples.load(project.set_dir(name, "split"))
    frames = load_frames(project, name, examples.items, settings.size_px)
    return train_network(project, folder, examples, frames, weights, settings)
