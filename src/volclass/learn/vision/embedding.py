"""Embeddings from an untuned backbone, here or on a cluster."""

from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from volclass.core.parallel import spread
from volclass.learn.settings import VitSettings
from volclass.learn.vision.frames import Frames
from volclass.learn.vision.hardware import best_device, inference_batches
from volclass.learn.vision.network import Network
from volclass.learn.vision.weights import tensors_file


def frozen_vectors(weights: Path, settings: VitSettings, frames: Frames) -> np.ndarray:
    batches = [frames.take(rows) for rows in inference_batches(len(frames), best_device())]
    # torch spreads each batch over this machine's cores by itself.
    return np.concatenate(spread(partial(_embed, weights, settings), batches, "Embedding", "one"))


def _embed(weights: Path, settings: VitSettings, frames: Frames) -> np.ndarray:
    changed_ns = tensors_file(weights).stat().st_mtime_ns
    return _network(weights, settings, changed_ns).vectors(frames)


@lru_cache(maxsize=1)
def _network(weights: Path, settings: VitSettings, _changed_ns: int) -> Network:
    return Network(weights, settings)
