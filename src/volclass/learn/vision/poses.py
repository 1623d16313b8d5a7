"""What a picture's pose does to its embedding. Even a flip moves it far."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from scipy.linalg import helmert

from volclass.learn.settings import Augmentation

MOST_POSED = 1000
"""Pictures enough to show how poses differ, however many there are to train on."""


@dataclass(frozen=True)
class Pose:
    flipped: bool = False
    quarter_turns: int = 0

    def of(self, pictures: torch.Tensor) -> torch.Tensor:
        mirrored = pictures.flip(2) if self.flipped else pictures
        # A turn by nothing would copy every batch that is classified.
        turned = mirrored.rot90(self.quarter_turns, (2, 3)) if self.quarter_turns else mirrored
        return turned.contiguous()


UPRIGHT = Pose()


def allowed_poses(limits: Augmentation) -> list[Pose]:
    """Those that augmentation can give, `UPRIGHT` first. Two flips make a half turn."""
    step = 1 if limits.quarter_turns else 2 if limits.flips else 4
    sides = (False, True) if limits.flips else (False,)
    return [Pose(flipped, turns) for flipped in sides for turns in range(0, 4, step)]


def pose_effects(
    upright: np.ndarray,
    weights: np.ndarray,
    embed: Callable[[np.ndarray, Pose], np.ndarray],
    limits: Augmentation,
    seed: int,
) -> np.ndarray:
    """Rows whose squares add up, along any direction, to the squared change between two poses.

    That is averaged over pairs of poses, and summed over pictures by their `weights`. `upright` has
    the pictures' embeddings, and `embed` gives those of some of its rows in another pose.
    """
    _, *others = allowed_poses(limits)
    if not others:
        return upright[:0]
    rows = np.sort(np.random.default_rng(seed).permutation(len(upright))[:MOST_POSED])
    posed = np.stack([upright[rows], *(embed(rows, pose) for pose in others)])
    posed *= np.sqrt(weights[rows, None])
    contrasts = helmert(len(posed)) * (2 / len(others) * len(upright) / len(rows)) ** 0.5
    return np.concatenate(np.tensordot(contrasts.astype(posed.dtype), posed, axes=1))
