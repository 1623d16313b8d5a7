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

    flips = draw(1, 1, 2).sign() if limits.flips else 1
    turns = _rotations(draw(math.radians(limits.turn_deg))) * flips * draw(limits.zoom, 1, 1).exp()
    placement = torch.cat([turns, draw(2 * limits.shift, 2, 1)], dim=2)
    grid = functional.affine_grid(placement, list(pictures.shape), align_corners=False)
    # Bilinear sampling would leave every training picture softer than any classified one.
    moved = functional.grid_sample(pictures, grid, mode="bicubic", align_corners=False)
    colour, alpha = moved[:, :3], moved[:, 3:].clamp(0, 1)
    colour = _blur(colour, draw(limits.blur_px).clamp(min=0.01))
    colour = colour * (draw(limits.exposure, 1, 1, 1) + draw(limits.colour_cast, 3, 1, 1)).exp()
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
    return planes.view_as(colour)
