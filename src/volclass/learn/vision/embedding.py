"""Embeddings from an untuned backbone, here or on a cluster."""

from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from volclass.core.parallel import spread
from volclass.learn.settings import VitSettings
from volclass.learn.vision.frames import Frames
from volclass.learn.vision.network import BATCH, Network


def frozen_vectors(weights: Path, settings: VitSettings, frames: Frames) -> np.ndarray:
    batches = [frames[at : at + BATCH] for at in range(0, len(frames), BATCH)]
    # torch spreads each batch over this machine's cores by itself.
    return np.concatenate(spread(partial(_embed, weights, settings), batches, "Embedding", "one"))


def _embed(weights: Path, settings: VitSettings, frames: Frames) -> np.ndarray:
    changed_ns = (weights / "model.safetensors").stat().st_mtime_ns
    return _network(weights, settings, changed_ns).vectors(frames)


@lru_cache(maxsize=1)
def _network(weights: Path, settings: VitSettings, _changed_ns: int) -> Network:
    return Network(weights, settings)
