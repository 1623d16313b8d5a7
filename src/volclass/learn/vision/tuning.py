"""Tuning the whole network."""

import math
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from volclass.core.parallel import map_items
from volclass.core.progress import progress
from volclass.learn.vision.augment import augment
from volclass.learn.vision.checkpoint import load_checkpoint, save_checkpoint
from volclass.learn.vision.frames import read_ahead
from volclass.learn.vision.hardware import native_precision, send
from volclass.learn.vision.network import Network
from volclass.learn.vision.replay import replayed

CHECKPOINT_EVERY_S = 60
_WARM_UP = 0.1
_UNPACKED_BYTES = 500_000_000
_OPTIMISERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adamw": partial(torch.optim.AdamW, weight_decay=0.01, fused=True),
    "sgd": partial(torch.optim.SGD, momentum=0.9),
    "adagrad": torch.optim.Adagrad,
}


def tune(
    network: Network,
    frames: Sequence[np.ndarray],
    targets: np.ndarray,
    draws: np.ndarray,
    seed: int,
    checkpoint: Path | None = None,
) -> None:
    """Train in place. `draws` is how often each frame is seen in an epoch, on average."""
    settings, device = network.settings, network.device
    if len(frames) * frames[0].nbytes <= _UNPACKED_BYTES:
        # Unpacking them again in each epoch nearly halves a fast GPU's speed.
        frames = map_items(frames.__getitem__, range(len(frames)), "")
    optimiser = _OPTIMISERS[settings.optimiser](_parameter_groups(network))
    scaler = torch.GradScaler(device.type, enabled=native_precision(device) == torch.float16)
    done = (
        load_checkpoint(checkpoint, network, optimiser) if checkpoint and checkpoint.exists() else 0
    )
    per_epoch = math.ceil(draws.sum() / settings.batch_size)
    steps = range(done * per_epoch, settings.epochs * per_epoch)
    # Seeded by epoch, so that a resumed training is the same as an unbroken one.
    rngs = {epoch: np.random.default_rng([seed, epoch]) for epoch in range(done, settings.epochs)}
    seeds = {epoch: rng.integers(2**62) for epoch, rng in rngs.items()}
    epochs = [_draw_rows(draws, per_epoch * settings.batch_size, rng) for rng in rngs.values()]
    batches = np.reshape(epochs, (-1, settings.batch_size))
    wanted = torch.tensor(targets, dtype=torch.float32)

    def inputs(rows: np.ndarray, batch: np.ndarray) -> list[torch.Tensor]:
        pictures = augment(network.to_pictures(batch), settings.augmentation)
        return [pictures, network.draw_survivors(len(rows)), send(wanted[rows], device)]

    def find_gradients(
        pictures: torch.Tensor, survivors: torch.Tensor, labels: torch.Tensor
    ) -> None:
        optimiser.zero_grad()
        logits = network.head(network(pictures, survivors))
        loss = functional.cross_entropy(logits, labels, label_smoothing=settings.label_smoothing)
        scaler.scale(loss).backward()

    first = np.zeros(settings.batch_size, int)
    examples = inputs(first, frames[0][None][first])
    differentiate = replayed(find_gradients, examples, network.train().buffers())
    parameters, saved_at = list(network.parameters()), time.monotonic()
    work = zip(steps, batches, read_ahead(frames, batches), strict=True)
    for step, rows, batch in progress(work, "Tuning", len(steps)):
        epoch, position = divmod(step, per_epoch)
        if position == 0:
            torch.manual_seed(seeds[epoch])
        for group in optimiser.param_groups:
            group["lr"] = group["peak"] * _schedule((step + 0.5) / steps.stop)
        differentiate(*inputs(rows, batch))
        scaler.unscale_(optimiser)
        torch.nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True)
        scaler.step(optimiser)
        scaler.update()
        overdue = time.monotonic() - saved_at >= CHECKPOINT_EVERY_S
        if checkpoint and overdue and position == per_epoch - 1:
            save_checkpoint(checkpoint, network, optimiser, epoch + 1)
            saved_at = time.monotonic()
    network.eval().zero_grad()


def _draw_rows(draws: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Systematic sampling: each row comes up within one of its fair number of times."""
    marks = (np.arange(count) + rng.random()) * draws.sum() / count
    return rng.permutation(np.searchsorted(draws.cumsum(), marks).clip(max=len(draws) - 1))


def _schedule(done: float) -> float:
    """A linear warm-up, then a linear fall to zero."""
    return min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))


def _parameter_groups(network: Network) -> list[dict[str, Any]]:
    """Each block learns `layer_decay` times as fast as the one above it."""
    settings, blocks = network.settings, network.blocks
    depth_of = {p: depth for depth, block in enumerate(blocks, 1) for p in block.parameters()}
    groups: dict[int, list[torch.nn.Parameter]] = {}
    for name, parameter in network.named_parameters():
        outside = 0 if "embed" in name else len(blocks)
        groups.setdefault(depth_of.get(parameter, outside), []).append(parameter)
    return [
        {
            "params": group,
            "peak": settings.learning_rate * settings.layer_decay ** (len(blocks) - depth),
        }
        for depth, group in groups.items()
    ]
