"""Training a network on a data set's pictures."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from volclass.core.cache import ItemCache, cached
from volclass.core.files import content_hash, file_hash
from volclass.core.output import write_table
from volclass.core.progress import say
from volclass.inference.card import TRIALS_FILE
from volclass.learn.evaluation import Evaluation, evaluate
from volclass.learn.examples import Examples
from volclass.learn.selection import selection_scores
from volclass.learn.settings import VitSettings
from volclass.learn.vision.attention import attention_maps
from volclass.learn.vision.embedding import frozen_vectors
from volclass.learn.vision.frames import Frames
from volclass.learn.vision.hardware import best_device, native_precision
from volclass.learn.vision.network import Network
from volclass.learn.vision.recipe import Recipe
from volclass.learn.vision.weights import tensors_file
from volclass.pipeline.fingerprint import fingerprint
from volclass.pipeline.modelling.folders import ATTENTION_FILE
from volclass.pipeline.modelling.training import CHEAP_CROSS_VALIDATIONS, finish_model
from volclass.pipeline.modelling.training_inputs import labelled_features
from volclass.pipeline.project import Project

_ATTENTION_ITEMS = 12


def train_network(
    project: Project,
    folder: Path,
    examples: Examples,
    frames: Frames,
    candidates: Mapping[VitSettings, Path],
    caveats: tuple[str, ...],
) -> None:
    """Evaluate each of the `candidates` from its weights, and refit the best on validation data."""
    name = folder.parent.name
    checkpoints = project.state_dir / "checkpoints" / name / folder.name
    recipes = [
        _recipe(project, name, examples, frames, *pair, checkpoints) for pair in candidates.items()
    ]
    evaluations = [_evaluate(recipe) for recipe in recipes]
    scores = [f1 for f1, _ in selection_scores([found.predictions for found in evaluations])]
    if len(recipes) > 1:
        trials = {
            "algorithm": [Path(settings.backbone).name for settings in candidates],
            "trial": range(len(recipes)),
            "validation_macro_f1": scores,
            "params": [
                json.dumps(s.model_dump(include=set(type(s.grid).model_fields))) for s in candidates
            ],
        }
        write_table(pd.DataFrame(trials), folder / TRIALS_FILE)
    best, everything = int(np.argmax(scores)), np.arange(len(frames))
    if recipes[best].settings.epochs:
        say("Refitting on every item.")
    network, vectors = recipes[best].fit(everything)
    network.save(folder)
    if network.is_transformer:
        _save_attention(network, frames, examples, folder)
    particulars = {"network": network.settings, "features": recipes[best].features}
    finish_model(project, folder, examples, evaluations[best], vectors, caveats, **particulars)
    shutil.rmtree(checkpoints, ignore_errors=True)


def _recipe(
    project: Project,
    name: str,
    examples: Examples,
    frames: Frames,
    settings: VitSettings,
    weights: Path,
    checkpoints: Path,
) -> Recipe:
    keys = [content_hash(packed.tobytes()) for packed in frames.packed]
    code = fingerprint(Recipe.__module__) + file_hash(tensors_file(weights))
    view = settings.model_dump_json(include={"patches", "tone", "pooling"})
    embedding = f"{code}{view}{native_precision(best_device())}"
    cache = ItemCache(
        project.state_dir / "cache/embeddings.sqlite", content_hash(embedding.encode())
    )
    wanted = keys if settings.head_first else keys[:1]
    vectors = np.stack(
        cached(lambda rows: frozen_vectors(weights, settings, frames.take(rows)), wanted, cache)
    )
    features: tuple[str, ...] = ()
    if settings.features:
        table = labelled_features(project, name, examples)
        vectors, features = np.hstack([vectors, table.to_numpy(np.float32)]), tuple(table.columns)
    seed = project.params.seed
    run = content_hash(f"{code}{keys}{examples.targets.to_csv()}{seed}".encode())[:16]
    return Recipe(weights, settings, examples, frames, vectors, seed, checkpoints / run, features)


def _evaluate(recipe: Recipe) -> Evaluation:
    settings, device = recipe.settings, best_device()
    if not settings.epochs:
        return evaluate(recipe.examples, recipe.fit_and_predict, CHEAP_CROSS_VALIDATIONS)
    precision = str(native_precision(device)).removeprefix("torch.")
    say(f"Tuning {settings.backbone} on the {device.type.upper()}, in {precision}.")
    return evaluate(recipe.examples, recipe.fit_and_predict, ["cv"] * settings.cross_validate)


def _save_attention(network: Network, frames: Frames, examples: Examples, folder: Path) -> None:
    """For a few items of each class."""
    labels = examples.targets.idxmax(axis=1)
    each = max(1, _ATTENTION_ITEMS // labels.nunique())
    shown = labels.sample(frac=1, random_state=0).groupby(labels).head(each).sort_values()
    rows = shown.index.to_numpy()[:_ATTENTION_ITEMS]
    maps = attention_maps(network, frames.take(rows))
    np.savez(folder / ATTENTION_FILE, rows=rows, labels=labels.to_numpy(str)[rows], maps=maps)
