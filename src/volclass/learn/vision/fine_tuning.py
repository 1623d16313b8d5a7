"""Fine-tuning the whole network, with augmentation and checkpoints."""

import logging
import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import nn
from torch.nn import functional

from volclass.core.files import replacing
from volclass.core.parallel import map_items
from volclass.core.progress import progress
from volclass.learn.settings import Augmentation
from volclass.learn.vision.images import read_ahead
from volclass.learn.vision.linear_probe import Head
from volclass.learn.vision.network import Network, send

log = logging.getLogger(__name__)

_BLUR_RADIUS_PX = 3
_Work = Callable[..., None]
_CHECKPOINT_EVERY_S = 60
_WARM_UP = 0.1
_UNPACKED_BYTES = 500_000_000
_OPTIMISERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adamw": partial(torch.optim.AdamW, weight_decay=0.01, fused=True),
    "sgd": partial(torch.optim.SGD, momentum=0.9),
    "adagrad": torch.optim.Adagrad,
}


class _LearningHead(nn.Module):
    centre: torch.Tensor
    spread: torch.Tensor

    def __init__(self, head: Head) -> None:
        super().__init__()
        centre, spread, weight, bias = (torch.tensor(a).float() for a in astuple(head))
        self.register_buffer("centre", centre)
        self.register_buffer("spread", spread)
        self.weight, self.bias = nn.Parameter(weight), nn.Parameter(bias)

    def forward(self, vectors: torch.Tensor) -> torch.Tensor:
        return functional.linear((vectors - self.centre) / self.spread, self.weight, self.bias)


def fine_tune(
    network: Network,
    first_head: Head,
    images: Sequence[np.ndarray],
    targets: np.ndarray,
    draws: np.ndarray,
    seed: int,
    checkpoint: Path | None = None,
) -> tuple[Head, dict[int, float]]:
    """Train the network in place, and give its head and the mean loss in each epoch that it ran.

    `draws` is how often each image is seen in an epoch, on average.
    """
    settings, device = network.settings, network.device
    # As a part of the network, it is trained and checkpointed with the rest.
    network.head = head = _LearningHead(first_head).to(device)
    if len(images) * images[0].nbytes <= _UNPACKED_BYTES:
        # Unpacking them again in each epoch nearly halves a fast GPU's speed.
        images = map_items(images.__getitem__, range(len(images)), "")
    optimiser = _OPTIMISERS[settings.optimiser](_parameter_groups(network))
    scaler = torch.GradScaler(device.type, enabled=network.precision == torch.float16)
    precision = str(network.precision).removeprefix("torch.")
    log.info(f"Fine-tuning on the {device.type.upper()}, in {precision}.")
    done = _load_checkpoint(checkpoint, network, optimiser) if checkpoint else 0
    per_epoch = math.ceil(draws.sum() / settings.batch_size)
    steps = range(done * per_epoch, settings.passes * per_epoch)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda taken: _rate_factor((steps.start + taken + 0.5) / steps.stop)
    )
    # Seeded by epoch, so that a resumed training is the same as an unbroken one.
    rngs = {epoch: np.random.default_rng([seed, epoch]) for epoch in range(done, settings.passes)}
    seeds = {epoch: rng.integers(2**62) for epoch, rng in rngs.items()}
    epochs = [_draw_rows(draws, per_epoch * settings.batch_size, rng) for rng in rngs.values()]
    batches = np.reshape(epochs, (-1, settings.batch_size))
    wanted = torch.tensor(targets, dtype=torch.float32)
    summed_loss, losses = torch.zeros((), device=device), {}

    def inputs(rows: np.ndarray, batch: np.ndarray) -> list[torch.Tensor]:
        pictures = augment(network.to_pictures(batch), settings.augmentation)
        return [pictures, network.draw_survivors(len(rows)), send(wanted[rows], device)]

    def find_gradients(pictures: torch.Tensor, patches: torch.Tensor, labels: torch.Tensor) -> None:
        optimiser.zero_grad()
        logits = head(network(pictures, patches))
        loss = functional.cross_entropy(logits, labels, label_smoothing=settings.label_smoothing)
        scaler.scale(loss).backward()
        summed_loss.add_(loss.detach())

    first = np.zeros(settings.batch_size, int)
    examples = inputs(first, images[0][None][first])
    differentiate = _replayed(find_gradients, examples, network.train().buffers())
    parameters, saved_at = list(network.parameters()), time.monotonic()
    work = zip(steps, batches, read_ahead(images, batches), strict=True)
    for step, rows, batch in progress(work, "Fine-tuning", len(steps)):
        epoch, position = divmod(step, per_epoch)
        if position == 0:
            torch.manual_seed(seeds[epoch])
            summed_loss.zero_()
        differentiate(*inputs(rows, batch))
        scaler.unscale_(optimiser)
        torch.nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True)
        scaler.step(optimiser)
        scaler.update()
        schedule.step()
        if position < per_epoch - 1:
            continue
        losses[epoch + 1] = float(summed_loss) / per_epoch
        if checkpoint and time.monotonic() - saved_at >= _CHECKPOINT_EVERY_S:
            _save_checkpoint(checkpoint, network, optimiser, epoch + 1)
            saved_at = time.monotonic()
    network.eval().zero_grad()
    return Head(**{name: part.cpu().numpy() for name, part in head.state_dict().items()}), losses


def augment(pictures: torch.Tensor, largest: Augmentation) -> torch.Tensor:
    """Change each of a batch of RGBA pictures (0 to 1, premultiplied), on its device."""

    def draw(limit: float, *shape: int) -> torch.Tensor:
        # Drawn on the CPU, so that one seed gives one training on any device.
        return send((torch.rand(len(pictures), *shape) * 2 - 1) * limit, pictures.device)

    if largest.flips:
        pictures = pictures.where(draw(1, 1, 1, 1) < 0, pictures.flip(2))
        pictures = pictures.where(draw(1, 1, 1, 1) < 0, pictures.flip(3))
    if largest.quarter_turns:
        for turns in (1, 2):
            pictures = pictures.where(draw(1, 1, 1, 1) < 0, pictures.rot90(turns, (2, 3)))
    if largest.turn_deg or largest.shift:
        angles = draw(math.radians(largest.turn_deg))
        rotations = torch.stack([angles.cos(), -angles.sin(), angles.sin(), angles.cos()], dim=1)
        placement = torch.cat([rotations.view(-1, 2, 2), draw(2 * largest.shift, 2, 1)], dim=2)
        grid = functional.affine_grid(placement, list(pictures.shape), align_corners=False)
        # Bilinear sampling would leave every training picture softer than any classified one.
        pictures = functional.grid_sample(pictures, grid, mode="bicubic", align_corners=False)
    colour, alpha = pictures[:, :3], pictures[:, 3:].clamp(0, 1)
    if largest.blur_px:
        colour = _blur(colour, draw(largest.blur_px).clamp(min=0.01))
    colour = colour * (draw(largest.exposure, 1, 1, 1) + draw(largest.colour_cast, 3, 1, 1)).exp()
    if largest.noise:
        noise = send(torch.randn(colour.shape[1:]), colour.device)
        colour = colour + noise * draw(largest.noise, 1, 1, 1).clamp(min=0)
    return torch.cat([colour.clamp(min=0).minimum(alpha), alpha], dim=1)


def _blur(colour: torch.Tensor, sigmas_px: torch.Tensor) -> torch.Tensor:
    offsets = torch.arange(-_BLUR_RADIUS_PX, _BLUR_RADIUS_PX + 1, device=colour.device)
    kernels = (-0.5 * (offsets / sigmas_px[:, None]) ** 2).softmax(dim=1).repeat_interleave(3, 0)
    planes = colour.flatten(0, 1)[None]
    for kernel in (kernels[:, None, None, :], kernels[:, None, :, None]):
        planes = functional.conv2d(planes, kernel, padding="same", groups=len(kernels))
    return planes.view(colour.shape)


def _save_checkpoint(
    path: Path, network: torch.nn.Module, optimiser: torch.optim.Optimizer, epochs_done: int
) -> None:
    tensors = {f"network/{name}": value for name, value in network.state_dict().items()}
    for index, state in optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser/{index}/{name}": value for name, value in state.items()}
    with replacing(path) as draft:
        contiguous = {name: value.contiguous() for name, value in tensors.items()}
        save_file(contiguous | {"epochs": torch.tensor(epochs_done)}, draft)


def _load_checkpoint(path: Path, network: torch.nn.Module, optimiser: torch.optim.Optimizer) -> int:
    """Restore both, and give the number of epochs that are done."""
    if not path.exists():
        return 0
    tensors = load_file(path)
    network.load_state_dict({name: tensors[f"network/{name}"] for name in network.state_dict()})
    state: dict[int, dict[str, torch.Tensor]] = {}
    for key in filter(lambda key: key.startswith("optimiser/"), tensors):
        _, index, name = key.split("/")
        state.setdefault(int(index), {})[name] = tensors[key]
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return int(tensors["epochs"])


def _replayed(work: _Work, examples: list[torch.Tensor], state: Iterable[torch.Tensor]) -> _Work:
    """`work`, for tensors shaped like the `examples`. On CUDA it is recorded once and replayed.

    Recording needs a rehearsal, whose effect on the `state` is undone.
    """
    if not examples[0].is_cuda:
        return work
    before = [(tensor, tensor.clone()) for tensor in state]
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream), torch.autograd.set_multithreading_enabled(False):
        work(*examples)
        with torch.cuda.graph(graph, stream=stream):
            work(*examples)
    for tensor, value in before:
        tensor.copy_(value)

    def replay(*inputs: torch.Tensor) -> None:
        for example, values in zip(examples, inputs, strict=True):
            example.copy_(values)
        graph.replay()

    return replay


def _draw_rows(draws: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Systematic sampling: each row comes up within one of its fair number of times."""
    marks = (np.arange(count) + rng.random()) * draws.sum() / count
    return rng.permutation(np.searchsorted(draws.cumsum(), marks).clip(max=len(draws) - 1))


def _rate_factor(done: float) -> float:
    """Linear warm-up and decay. transformers' schedule would waste the first step at rate 0."""
    return min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))


def _parameter_groups(network: Network) -> list[dict[str, Any]]:
    """Each block learns `layer_decay` times as fast as the one above it."""
    settings, blocks = network.settings, network.blocks
    depth_of = {p: depth for depth, block in enumerate(blocks, 1) for p in block.parameters()}
    groups: dict[int, list[torch.nn.Parameter]] = {}
    for name, parameter in network.named_parameters():
        outside = 0 if "embed" in name else len(blocks)
        groups.setdefault(depth_of.get(parameter, outside), []).append(parameter)
    rate, decay, top = settings.learning_rate, settings.layer_decay, len(blocks)
    return [{"params": part, "lr": rate * decay ** (top - depth)} for depth, part in groups.items()]
