"""A pretrained backbone with a linear head, on RGBA pictures of one size."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import nn
from torch.nn import functional
from transformers import AutoModel
from transformers.utils import logging

from volclass.core.errors import InputError
from volclass.core.files import read_json, write_json
from volclass.core.progress import progress
from volclass.learn.settings import VitSettings
from volclass.learn.vision.frames import read_ahead
from volclass.learn.vision.hardware import (
    best_device,
    inference_batches,
    mixed_precision,
    native_precision,
    send,
)

_TRANSFORMERS = ("dinov2", "vit")
_CONVOLUTIONAL = ("resnet", "convnext", "convnextv2")
_DEPTHS = 4

logging.set_verbosity_error()
logging.disable_progress_bar()


class Head(nn.Module):
    """Logits from standardised vectors."""

    centre: torch.Tensor
    spread: torch.Tensor

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))
        self.weight = nn.Parameter(torch.zeros(classes, width))
        self.bias = nn.Parameter(torch.zeros(classes))

    def forward(self, vectors: torch.Tensor) -> torch.Tensor:
        return functional.linear((vectors - self.centre) / self.spread, self.weight, self.bias)

    @torch.no_grad()
    def logits(self, vectors: np.ndarray) -> np.ndarray:
        return np.asarray(self(self.bias.new_tensor(vectors)).cpu())


class Network(nn.Module):
    backbone: Any
    head: Head
    pixel_scale_rows: torch.Tensor

    def __init__(self, weights: Path, settings: VitSettings) -> None:
        """The backbone in the folder `weights`, on the best device, with no head yet."""
        super().__init__()
        family = read_json(weights / "config.json").get("model_type")
        if family not in (known := _TRANSFORMERS + _CONVOLUTIONAL):
            raise InputError(f"vit.backbone is a {family}; it must be one of {', '.join(known)}.")
        self.settings, self.is_transformer = settings, family in _TRANSFORMERS
        no_pooler = {"add_pooling_layer": False} if family == "vit" else {}
        self.backbone = AutoModel.from_pretrained(weights, dtype=torch.float32, **no_pooler)
        preprocessor = read_json(weights / "preprocessor_config.json")
        self.pixel_scale = {key: preprocessor[key] for key in ("image_mean", "image_std")}
        rows = torch.tensor(list(self.pixel_scale.values()))
        self.register_buffer("pixel_scale_rows", rows.view(2, 3, 1, 1), persistent=False)
        self.to(best_device()).eval()

    @property
    def device(self) -> torch.device:
        return torch.device(self.backbone.device)

    @property
    def blocks(self) -> nn.ModuleList:
        return next(part for part in self.backbone.modules() if isinstance(part, nn.ModuleList))

    def to_pictures(self, frames: Sequence[np.ndarray] | np.ndarray) -> torch.Tensor:
        """RGBA frames as the tensor that the network takes."""
        return send(torch.from_numpy(np.asarray(frames)), self.device).permute(0, 3, 1, 2) / 255

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        """The embedding of each picture."""
        colour, alpha = pictures[:, :3], pictures[:, 3:]
        mean, std = self.pixel_scale_rows
        pixels = (colour - alpha * mean) / std
        with mixed_precision(self.device):
            if self.is_transformer:
                return self._pool(*self.tokens(pixels, alpha)[:2])
            return torch.Tensor.float(self.backbone(pixels).pooler_output.flatten(1))

    def tokens(
        self, pixels: torch.Tensor, alpha: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """The class token and the patches that hold most of the grain; their cover; their places.

        Every picture keeps as many, so that no result depends on the rest of its batch.
        """
        resize = (
            {"interpolate_pos_encoding": True} if self.backbone.config.model_type == "vit" else {}
        )
        tokens = self.backbone.embeddings(pixels, **resize)
        cover = functional.avg_pool2d(alpha, self.backbone.config.patch_size).flatten(1)
        count = max(1, round(self.settings.patches * cover.shape[1]))
        places = cover.argsort(dim=1, descending=True, stable=True)[:, :count]
        patches = tokens[:, 1:].take_along_dim(places[..., None], dim=1)
        return torch.cat([tokens[:, :1], patches], dim=1), cover.gather(1, places), places

    def _pool(self, tokens: torch.Tensor, cover: torch.Tensor) -> torch.Tensor:
        """Early blocks keep the colour and texture that the last has learnt to ignore."""
        shares = ((cover + 1e-6) / (cover + 1e-6).sum(dim=1, keepdim=True))[..., None]
        taps = np.linspace(0, len(self.blocks), _DEPTHS + 1).round()
        summaries = []
        for depth, block in enumerate(self.blocks, start=1):
            tokens = block(tokens)
            if depth in taps and self.settings.pooling == "depths":
                normed = self.backbone.layernorm(tokens).float()
                mean = (normed[:, 1:] * shares).sum(dim=1)
                variance = ((normed[:, 1:] - mean[:, None]) ** 2 * shares).sum(dim=1)
                summaries += [normed[:, 0], mean, (variance + 1e-6).sqrt()]
        return torch.cat(summaries or [self.backbone.layernorm(tokens[:, 0]).float()], dim=1)

    @torch.no_grad()
    def vectors(self, frames: Sequence[np.ndarray]) -> np.ndarray:
        """The embedding of each frame."""
        self.eval()
        batches = inference_batches(len(frames), self.device)
        unpacked = progress(read_ahead(frames, batches), "Embedding", len(batches))
        return torch.cat([self(self.to_pictures(batch)) for batch in unpacked]).cpu().numpy()

    def logits(self, vectors: np.ndarray) -> np.ndarray:
        return self.head.logits(vectors)

    def save(self, folder: Path) -> None:
        self.backbone.save_pretrained(folder / "network")
        write_json(self.pixel_scale, folder / "network/preprocessor_config.json")
        save_file(self.head.state_dict(), folder / "head.safetensors")

    @classmethod
    def load(cls, folder: Path, settings: VitSettings) -> "Network":
        network = cls(folder / "network", settings)
        state = load_file(folder / "head.safetensors")
        network.head = Head(*reversed(state["weight"].shape)).to(network.device)
        network.head.load_state_dict(state)
        network._fix_weights()
        return network

    def _fix_weights(self) -> None:
        """Do once what each pass would repeat. The results stay the same."""
        self.requires_grad_(False)
        for layer in self.backbone.modules():
            if isinstance(layer, nn.Linear):
                layer.to(native_precision(self.device))
        if self.is_transformer:
            embeddings, size = self.backbone.embeddings, self.settings.size_px
            patches = (size // self.backbone.config.patch_size) ** 2
            tokens = embeddings.cls_token.expand(1, 1 + patches, -1)
            places = embeddings.interpolate_pos_encoding(tokens, size, size)
            embeddings.interpolate_pos_encoding = lambda *_: places
