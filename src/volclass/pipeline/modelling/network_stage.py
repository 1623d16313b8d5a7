"""The start of a network's stage: find out cheaply whether there is anything to train."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from volclass.core.output import write_table
from volclass.core.progress import say
from volclass.learn.examples import Examples
from volclass.learn.settings import VitSettings
from volclass.learn.vision.frames import Frames
from volclass.learn.vision.weights import MissingWeights, local_weights
from volclass.pipeline.modelling.folders import skip_model
from volclass.pipeline.modelling.split_summary import SplitSummary
from volclass.pipeline.project import Project

_SEEN_FILE = "seen.parquet"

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

    examples, seen = Examples.load(project.set_dir(name, "split")), _seen_by(candidates.values())
    # A network that is tuned further cannot be scored on what it has already learnt.
    known = examples.items["content"].isin(seen).groupby(examples.items["grain"]).transform("any")
    examples = replace(examples, truth=examples.truth.mul(~known, axis=0))
    if not {"validation", "test"} <= set(examples.items["role"][examples.truth.any(axis=1)]):
        return skip_model(folder, f"{settings.backbone} was trained on the held-out items.")

    from volclass.pipeline.modelling.network_training import train_network

    frames = load_frames(project, name, examples.items, settings.size_px)
    train_network(project, folder, examples, frames, candidates)
    learnt = pd.DataFrame({"content": sorted({*seen, *examples.items["content"]})})
    return write_table(learnt, folder / "network" / _SEEN_FILE)


def _seen_by(weights: Iterable[Path]) -> set[str]:
    files = [folder / _SEEN_FILE for folder in weights if (folder / _SEEN_FILE).exists()]
    return {content for file in files for content in pd.read_parquet(file)["content"]}
