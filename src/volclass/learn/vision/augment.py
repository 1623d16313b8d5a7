"""Random changes that leave a grain's class as it was."""

import math

import torch
from torch.nn import functional

from volclass.learn.settings import Augmentation
from volclass.learn.vision.hardware import send

_BLUR_RADIUS_PX = 3


def augment(pictures: torch.Tensor, limits: Augmentation) -> torch.Tensor:
    """Change each of a batch of RGBA pictures (0 to 1, premultiplied), on its device."""

    def draw(limit: float, *shape: int) -> torch.Tensor:
        # Drawn on the CPU, so that one seed gives one training on any device.
        return send((torch.rand(len(pictures), *shape) * 2 - 1) * limit, pictures.device)

    if limits.flips:
        pictures = pictures.where(draw(1, 1, 1, 1) < 0, pictures.flip(2))
        pictures = pictures.where(draw(1, 1, 1, 1) < 0, pictures.flip(3))
    if limits.quarter_turns:
        for turns in (1, 2):
            pictures = pictures.where(draw(1, 1, 1, 1) < 0, pictures.rot90(turns, (2, 3)))
    if limits.turn_deg or limits.zoom or limits.shift:
        linear = _rotations(draw(math.radians(limits.turn_deg))) * draw(limits.zoom, 1, 1).exp()
        placement = torch.cat([linear, draw(2 * limits.shift, 2, 1)], dim=2)
        grid = functional.affine_grid(placement, list(pictures.shape), align_corners=False)
        # Bilinear sampling would leave every training picture softer than any classified one.
        pictures = functional.grid_sample(pictures, grid, mode="bicubic", align_corners=False)
    colour, alpha = pictures[:, :3], pictures[:, 3:].clamp(0, 1)
    if limits.blur_px:
        colour = _blur(colour, draw(limits.blur_px).clamp(min=0.01))
    colour = colour * (draw(limits.exposure, 1, 1, 1) + draw(limits.colour_cast, 3, 1, 1)).exp()
    if limits.noise:
        grain = send(torch.randn(colour.shape[1:]), colour.device)
        colour = colour + grain * draw(limits.noise, 1, 1, 1).clamp(min=0)
    return torch.cat([colour.clamp(min=0).minimum(alpha), alpha], dim=1)


def _rotations(angles: torch.Tensor) -> torch.Tensor:
    cos, sin = angles.cos(), angles.sin()
    return torch.stack([cos, -sin, sin, cos], dim=1).view(-1, 2, 2)


def _blur(colour: torch.Tensor, sigmas_px: torch.Tensor) -> torch.Tensor:
    offsets = torch.arange(-_BLUR_RADIUS_PX, _BLUR_RADIUS_PX + 1, device=colour.device)
    kernels = (-0.5 * (offsets / sigmas_px[:, None]) ** 2).softmax(dim=1).repeat_interleave(3, 0)
    planes = colour.flatten(0, 1)[None]
    for kernel in (kernels[:, None, None, :], kernels[:, None, :, None]):
        planes = functional.conv2d(planes, kernel, padding="same", groups=len(kernels))
    return planes.view(colour.shape)
