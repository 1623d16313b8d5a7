"""Training a network on a data set's pictures."""

import shutil
from pathlib import Path

import numpy as np

from volclass.core.cache import ItemCache, cached
from volclass.core.files import content_hash, file_hash
from volclass.core.progress import say
from volclass.learn.evaluation import evaluate
from volclass.learn.examples import Examples
from volclass.learn.settings import VitSettings
from volclass.learn.vision.attention import attention_maps
from volclass.learn.vision.frames import Frames
from volclass.learn.vision.hardware import best_device, native_precision
from volclass.learn.vision.network import Network
from volclass.learn.vision.recipe import Recipe
from volclass.pipeline.fingerprint import fingerprint
from volclass.pipeline.model_folders import ATTENTION_FILE
from volclass.pipeline.project import Project
from volclass.pipeline.training import CHEAP_CROSS_VALIDATIONS, finish_model

_ATTENTION_ITEMS = 12


def train_network(
    project: Project,
    folder: Path,
    examples: Examples,
    frames: Frames,
    weights: Path,
    settings: VitSettings,
) -> None:
    device = best_device()
    say(
        f"Training {settings.backbone} on the {device.type.upper()}, in {native_precision(device)}."
    )
    keys = [content_hash(packed.tobytes()) for packed in frames.packed]
    code = fingerprint(Recipe.__module__) + file_hash(weights / "model.safetensors")
    run = code + "".join(keys) + examples.targets.to_csv() + str(project.params.seed)
    checkpoints = project.state_dir / "checkpoints" / folder.parent.name / folder.name
    recipe = Recipe(
        weights,
        settings,
        examples,
        frames,
        _frozen_vectors(project, Network(weights, settings), frames, keys, code),
        project.params.seed,
        checkpoints / content_hash(run.encode())[:16],
    )
    dear = ["cv"] if settings.cross_validate else []
    evaluation = evaluate(
        examples, recipe.fit_and_predict, dear if settings.epochs else CHEAP_CROSS_VALIDATIONS
    )
    everything = np.arange(len(frames))
    network = recipe.fit(everything)
    network.save(folder)
    vectors = recipe.vectors(network, everything)
    if network.is_transformer:
        _save_attention(network, frames, examples, folder)
    finish_model(project, folder, examples, evaluation, vectors, network=settings)
    shutil.rmtree(checkpoints, ignore_errors=True)


def _save_attention(network: Network, frames: Frames, examples: Examples, folder: Path) -> None:
    """For a few items of each class."""
    labels = examples.targets.idxmax(axis=1)
    each = max(1, _ATTENTION_ITEMS // labels.nunique())
    shown = labels.sample(frac=1, random_state=0).groupby(labels).head(each).sort_values()
    rows = shown.index.to_numpy()[:_ATTENTION_ITEMS]
    maps = attention_maps(network, frames.take(rows))
    np.savez(folder / ATTENTION_FILE, rows=rows, labels=labels.to_numpy(str)[rows], maps=maps)


def _frozen_vectors(
    project: Project, network: Network, frames: Frames, keys: list[str], code: str
) -> np.ndarray:
    settings = network.settings
    recipe = f"{code}{settings.patches}{settings.pooling}{native_precision(network.device)}"
    cache = ItemCache(project.state_dir / "cache/embeddings.sqlite", content_hash(recipe.encode()))
    wanted = keys if settings.head_first else keys[:1]
    return np.stack(cached(lambda rows: network.vectors(frames.take(rows)), wanted, cache))
