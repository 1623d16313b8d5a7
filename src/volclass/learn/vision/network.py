"""A pretrained backbone, which embeds RGBA pictures of one size."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from transformers import AutoModel
from transformers.utils import logging

from volclass.core.errors import InputError
from volclass.core.files import read_json, write_json
from volclass.core.progress import progress
from volclass.learn.settings import ColourNormalisation, VitSettings
from volclass.learn.vision.images import read_ahead

_DEPTHS = {"means": 6, "depths": 4, "class_token": 1}
_TRANSFORMERS = ("dinov2", "vit")
_CONVOLUTIONAL = ("resnet", "convnext", "convnextv2")
_PIXEL_SCALE = ("image_mean", "image_std")


class Network(nn.Module):
    backbone: Any
    pixel_scale: torch.Tensor

    def __init__(
        self, weights: Path, settings: VitSettings, device: torch.device | None = None
    ) -> None:
        """The backbone in the folder `weights`, by default on the best device."""
        super().__init__()
        family = read_json(weights / "config.json").get("model_type")
        if family not in (known := _TRANSFORMERS + _CONVOLUTIONAL):
            raise InputError(f"vit.backbone is a {family}; it must be one of {', '.join(known)}.")
        self.settings, self.is_transformer = settings, family in _TRANSFORMERS
        no_pooler = {"add_pooling_layer": False} if family == "vit" else {}
        with _quiet_transformers():
            self.backbone = AutoModel.from_pretrained(weights, dtype=torch.float32, **no_pooler)
        preprocessor = read_json(weights / "preprocessor_config.json")
        scale = torch.tensor([preprocessor[key] for key in _PIXEL_SCALE])
        self.register_buffer("pixel_scale", scale, persistent=False)
        self.to(device or best_device()).eval()
        self.precision = native_precision(self.device)

    @property
    def device(self) -> torch.device:
        return torch.device(self.backbone.device)

    @property
    def blocks(self) -> nn.ModuleList:
        return next(part for part in self.backbone.modules() if isinstance(part, nn.ModuleList))

    def to_pictures(self, images: Sequence[np.ndarray] | np.ndarray) -> torch.Tensor:
        """RGBA images as the tensor that the network takes."""
        pixels = send(torch.from_numpy(np.asarray(images)), self.device)
        return pixels.permute(0, 3, 1, 2).contiguous() / 255

    def forward(
        self, pictures: torch.Tensor, survivors: torch.Tensor | None = None
    ) -> torch.Tensor:
        """The embedding of each picture, or of the patches that `draw_survivors` gave it."""
        alpha, (mean, std) = pictures[:, 3:], self.pixel_scale.view(2, 3, 1, 1)
        colour = normalise_colour(pictures[:, :3], alpha, self.settings.colour_normalisation)
        pixels = (colour - alpha * mean) / std
        kind, precision = self.device.type, self.precision
        # Each weight is used once in a pass, and a CUDA graph cannot hold cached casts.
        with torch.autocast(kind, precision, precision != torch.float32, cache_enabled=False):
            if not self.is_transformer:
                return torch.Tensor.float(self.backbone(pixels).pooler_output.flatten(1))
            places, cover = self.kept_patches(alpha)
            if survivors is not None:
                places, cover = places.gather(1, survivors), cover.gather(1, survivors)
            return self._pooled(self._tokens(pixels, places), cover)

    def kept_patches(self, alpha: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The places of the patches that hold most of the grain, and how much of each it covers.

        Every picture keeps as many, so that no result depends on the rest of its batch.
        """
        cover = functional.avg_pool2d(alpha, self.backbone.config.patch_size).flatten(1)
        kept = self._kept(int(cover.shape[1]))
        # Ties go to the earlier patch. ONNX has no stable sort, but that is the rule of its TopK.
        if torch.jit.is_tracing():
            places = cover.topk(kept, dim=1).indices
        else:
            places = cover.argsort(dim=1, descending=True, stable=True)[:, :kept]
        return places, cover.gather(1, places)

    def draw_survivors(self, count: int) -> torch.Tensor:
        """For each of `count` pictures, which of its grain's patches escape `patch_dropout`."""
        patch_px = self.backbone.config.patch_size if self.is_transformer else self.settings.size_px
        kept = self._kept((self.settings.size_px // patch_px) ** 2)
        surviving = max(1, round(kept * (1 - self.settings.patch_dropout)))
        return send(torch.rand(count, kept).argsort(dim=1)[:, :surviving], self.device)

    @torch.no_grad()
    def vectors(self, images: Sequence[np.ndarray]) -> np.ndarray:
        """The embedding of each image."""
        self.eval()
        batches = inference_batches(len(images), self.device)
        unpacked = progress(read_ahead(images, batches), "Embedding", len(batches))
        return torch.cat([self(self.to_pictures(batch)) for batch in unpacked]).cpu().numpy()

    def save(self, folder: Path) -> None:
        with _quiet_transformers():
            self.backbone.save_pretrained(folder)
        scale = dict(zip(_PIXEL_SCALE, self.pixel_scale.tolist(), strict=True))
        write_json(scale, folder / "preprocessor_config.json")

    def freeze(self, precision: torch.dtype) -> None:
        """Do once what each pass would repeat, after which it cannot learn."""
        self.requires_grad_(False)
        self.precision = precision
        for layer in self.backbone.modules():
            if isinstance(layer, nn.Linear):
                layer.to(precision)
        if self.is_transformer:
            embeddings, size = self.backbone.embeddings, self.settings.size_px
            patches = (size // self.backbone.config.patch_size) ** 2
            tokens = embeddings.cls_token.expand(1, 1 + patches, -1)
            places = embeddings.interpolate_pos_encoding(tokens, size, size)
            embeddings.interpolate_pos_encoding = lambda *_: places

    def _kept(self, patches: int) -> int:
        return max(1, round(self.settings.patches * patches))

    def _tokens(self, pixels: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
        is_vit = self.backbone.config.model_type == "vit"
        resize = {"interpolate_pos_encoding": True} if is_vit else {}
        tokens = self.backbone.embeddings(pixels, **resize)
        patches = tokens[:, 1:].gather(1, places[..., None].expand(-1, -1, tokens.shape[2]))
        return torch.cat([tokens[:, :1], patches], dim=1)

    def _pooled(self, tokens: torch.Tensor, cover: torch.Tensor) -> torch.Tensor:
        """Run the blocks, and sum up the tokens at evenly spaced depths.

        Early blocks keep the colour and texture that the last has learnt to ignore. Each patch
        counts by its `cover`.
        """
        blocks, pooling = self.blocks, self.settings.pooling
        shares = ((cover + 1e-6) / (cover + 1e-6).sum(dim=1, keepdim=True))[..., None]
        taps = np.linspace(0, len(blocks), _DEPTHS[pooling] + 1).round()
        summaries = []
        for depth, block in enumerate(blocks, start=1):
            tokens = block(tokens)
            if depth not in taps:
                continue
            normed = self.backbone.layernorm(tokens).float()
            summaries.append(normed[:, 0])
            if pooling != "class_token":
                summaries.append(mean := (normed[:, 1:] * shares).sum(dim=1))
            if pooling == "depths":
                variance = ((normed[:, 1:] - mean[:, None]) ** 2 * shares).sum(dim=1)
                summaries.append((variance + 1e-6).sqrt())
        return torch.cat(summaries, dim=1)


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def native_precision(device: torch.device) -> torch.dtype:
    """Emulated bf16 is slower than fp32, so it counts only where the hardware has it."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    abilities = torch.cpu.get_capabilities() if device.type == "cpu" else {}
    native = any(abilities.get(name) for name in ("avx512_bf16", "amx_bf16"))
    return torch.bfloat16 if native else torch.float32


def inference_batches(count: int, device: torch.device) -> list[range]:
    """A larger batch spills out of a processor's cache, and a smaller one leaves a GPU idle."""
    size = 8 if device.type == "cpu" else 64
    return [range(count)[at : at + size] for at in range(0, count, size)]


def send(values: torch.Tensor, device: torch.device) -> torch.Tensor:
    """Copy to the device, without waiting for the work that is queued there."""
    if device.type == "cuda":
        return values.pin_memory().to(device, non_blocking=True)
    return values.to(device)


def normalise_colour(
    colour: torch.Tensor, alpha: torch.Tensor, settings: ColourNormalisation
) -> torch.Tensor:
    """A batch's premultiplied colour, with less of its overall cast and more of its detail.

    Most grains are dark, and a gamma below 1 brings out their texture. A cast is uniform, so
    taking part of it away and then raising the saturation favours a grain's own stains.
    """
    area = alpha.sum(dim=(2, 3), keepdim=True).clamp(min=1)
    # The offset keeps the gain finite for an empty channel.
    means = colour.sum(dim=(2, 3), keepdim=True) / area + 1e-3
    gains = (means.mean(dim=1, keepdim=True) / means) ** settings.grey_world
    lifted = (colour * gains) ** settings.gamma * alpha ** (1 - settings.gamma)
    return lifted.mean(dim=1, keepdim=True).lerp(lifted, settings.saturation)


@contextmanager
def _quiet_transformers() -> Iterator[None]:
    """No progress bar, and no report that a pretrained classifier's own head goes unused."""
    verbosity = logging.get_verbosity()
    hook = logging.set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True}))
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)
