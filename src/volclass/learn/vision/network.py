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
from volclass.learn.vision.head import Head
from volclass.learn.vision.pooling import pooled
from volclass.learn.vision.poses import UPRIGHT, Pose
from volclass.learn.vision.tone import normalise_colour

_TRANSFORMERS = ("dinov2", "vit")
_CONVOLUTIONAL = ("resnet", "convnext", "convnextv2")
_PIXEL_SCALE = ("image_mean", "image_std")

logging.set_verbosity_error()
logging.disable_progress_bar()


class Network(nn.Module):
    backbone: Any
    head: Head
    pixel_scale: torch.Tensor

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
        scale = torch.tensor([preprocessor[key] for key in _PIXEL_SCALE])
        self.register_buffer("pixel_scale", scale, persistent=False)
        self.to(best_device()).eval()

    @property
    def device(self) -> torch.device:
        return torch.device(self.backbone.device)

    @property
    def blocks(self) -> nn.ModuleList:
        return next(part for part in self.backbone.modules() if isinstance(part, nn.ModuleList))

    def to_pictures(self, frames: Sequence[np.ndarray] | np.ndarray) -> torch.Tensor:
        """RGBA frames as the tensor that the network takes."""
        pixels = send(torch.from_numpy(np.asarray(frames)), self.device)
        return pixels.permute(0, 3, 1, 2).contiguous() / 255

    def forward(
        self, pictures: torch.Tensor, survivors: torch.Tensor | None = None
    ) -> torch.Tensor:
        """The embedding of each picture, or of the patches that `draw_survivors` gave it."""
        alpha, (mean, std) = pictures[:, 3:], self.pixel_scale.view(2, 3, 1, 1)
        pixels = (
            normalise_colour(pictures[:, :3], alpha, self.settings.colour_normalisation)
            - alpha * mean
        ) / std
        with mixed_precision(self.device):
            if not self.is_transformer:
                return torch.Tensor.float(self.backbone(pixels).pooler_output.flatten(1))
            places, cover = self.grain_patches(alpha)
            if survivors is not None:
                places, cover = places.gather(1, survivors), cover.gather(1, survivors)
            tokens = self._tokens(pixels, places)
            return pooled(
                self.blocks, self.backbone.layernorm, tokens, cover, self.settings.pooling
            )

    def grain_patches(self, alpha: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The places of the patches that hold most of the grain, and how much of each it covers.

        Every picture keeps as many, so that no result depends on the rest of its batch.
        """
        cover = functional.avg_pool2d(alpha, self.backbone.config.patch_size).flatten(1)
        places = cover.argsort(dim=1, descending=True, stable=True)[:, : self._kept(cover.shape[1])]
        return places, cover.gather(1, places)

    def draw_survivors(self, count: int) -> torch.Tensor:
        """For each of `count` pictures, which of its grain's patches escape `patch_dropout`."""
        side = (
            self.settings.size_px // self.backbone.config.patch_size if self.is_transformer else 1
        )
        kept = self._kept(side**2)
        lucky = max(1, round(kept * (1 - self.settings.patch_dropout)))
        return send(torch.rand(count, kept).argsort(dim=1)[:, :lucky], self.device)

    def _kept(self, patches: int) -> int:
        return max(1, round(self.settings.patches * patches))

    def _tokens(self, pixels: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
        resize = (
            {"interpolate_pos_encoding": True} if self.backbone.config.model_type == "vit" else {}
        )
        tokens = self.backbone.embeddings(pixels, **resize)
        patches = tokens[:, 1:].take_along_dim(places[..., None], dim=1)
        return torch.cat([tokens[:, :1], patches], dim=1)

    @torch.no_grad()
    def vectors(self, frames: Sequence[np.ndarray], pose: Pose = UPRIGHT) -> np.ndarray:
        """The embedding of each frame."""
        self.eval()
        batches = inference_batches(len(frames), self.device)
        unpacked = progress(read_ahead(frames, batches), "Embedding", len(batches))
        pictures = (pose.of(self.to_pictures(batch)) for batch in unpacked)
        return torch.cat([self(batch) for batch in pictures]).cpu().numpy()

    def logits(self, vectors: np.ndarray) -> np.ndarray:
        return self.head.logits(vectors, self.settings.logit_norm_scaling)

    def save(self, folder: Path) -> None:
        self.backbone.save_pretrained(folder / "network")
        scale = dict(zip(_PIXEL_SCALE, self.pixel_scale.tolist(), strict=True))
        write_json(scale, folder / "network/preprocessor_config.json")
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
