"""The start of a network's stage: find out cheaply whether there is anything to train."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from volclass.core.output import write_table
from volclass.core.progress import say
from volclass.learn.settings import VitSettings
from volclass.learn.vision.frames import Frames
from volclass.learn.vision.weights import MissingWeights, local_weights
from volclass.pipeline.modelling.folders import skip_model
from volclass.pipeline.modelling.label_sources import load_examples
from volclass.pipeline.modelling.seen import SEEN_FILE, identities, scored_on_new, seen_by
from volclass.pipeline.modelling.split_summary import SplitSummary
from volclass.pipeline.project import Project

FrameLoader = Callable[[Project, str, pd.DataFrame, int], Frames]


def run_network_stage(
    project: Project, folder: Path, settings: VitSettings, load_frames: FrameLoader
) -> None:
    name = folder.parent.name
    if obstacle := SplitSummary.load(project, name).obstacle:
        return skip_model(folder, obstacle)
    candidates, missing = {}, []
    for candidate in settings.candidates():
        try:
            candidates[candidate] = local_weights(candidate.backbone, project.root)
        except MissingWeights as error:
            missing.append(str(error))
    if not candidates:
        return skip_model(folder, missing[0])
    for message in missing:
        say(f"One trial is left out. {message}")

    examples, seen = load_examples(project.set_dir(name, "split")), seen_by(candidates.values())
    named = identities(examples.items.assign(grain=examples.items["named_grain"]))
    if not (fresh := scored_on_new(examples, named, seen)):
        return skip_model(folder, f"{settings.backbone} was trained on the held-out items.")

    from volclass.pipeline.modelling.network_training import train_network

    examples, caveats = fresh
    frames = load_frames(project, name, examples.items, settings.size_px)
    train_network(project, folder, examples, frames, candidates, caveats)
    return write_table(pd.concat([seen, named]).drop_duplicates(), folder / "network" / SEEN_FILE)
