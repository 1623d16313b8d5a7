"""Logistic regression on embeddings, penalised for what differs between samples or orientations."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from scipy.linalg import helmert
from torch import nn
from torch.nn import functional

from volclass.learn.settings import Augmentation

_FEATURES_LENGTH = 0.2
_USUAL_LENGTH = 2
_MOST_REORIENTED = 1000
"""Pictures enough to show how orientations differ, however many there are to train on."""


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
    def logits(self, vectors: np.ndarray, logit_norm_scaling: float = 0) -> np.ndarray:
        """`logit_norm_scaling` draws each row's length towards a usual one. No label changes.

        A linear head is surest of what lies far from its training items, as a new sample does.
        """
        logits = self(self.bias.new_tensor(vectors)).cpu()
        length = (logits - logits.mean(dim=1, keepdim=True)).norm(dim=1, keepdim=True)
        return np.asarray(logits * (_USUAL_LENGTH / length.clamp(min=1e-3)) ** logit_norm_scaling)


def fit_head(
    vectors: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    penalty: float,
    features: int = 0,
    nuisances: np.ndarray | None = None,
) -> Head:
    """Minimise the weighted cross-entropy plus a ridge `penalty`, for rows of about unit length.

    The last `features` columns are measurements, each in a unit of its own. Each row of
    `nuisances` is a change of a vector that should not matter, and costs its logits' square.
    """
    inputs, wanted, shares = (torch.tensor(a).float() for a in (vectors, targets, weights))
    head = Head(inputs.shape[1], wanted.shape[1])
    head.centre, spread = inputs.mean(dim=0), inputs.std(dim=0, correction=0)
    embedded, measured = spread.split([len(spread) - features, features])
    head.spread = torch.cat(
        [
            (embedded + 0.05 * embedded.mean() + 1e-6) * len(embedded) ** 0.5,
            measured.where(measured > 1e-6, torch.inf) * features**0.5 / _FEATURES_LENGTH,
        ]
    )
    standard = (inputs - head.centre) / head.spread
    moves = torch.tensor(vectors[:0] if nuisances is None else nuisances).float() / head.spread
    optimiser = torch.optim.LBFGS(head.parameters(), max_iter=100, line_search_fn="strong_wolfe")

    def cost() -> torch.Tensor:
        optimiser.zero_grad()
        logits = functional.linear(standard, head.weight, head.bias)
        losses = functional.cross_entropy(logits, wanted, reduction="none")
        nuisance = functional.linear(moves, head.weight).square().sum()
        ridge = penalty / 2 * head.weight.square().sum()
        total = (losses @ shares + nuisance + ridge) / shares.sum()
        total.backward()
        return total

    optimiser.step(cost)
    return head


def sample_effects(vectors: np.ndarray, masses: np.ndarray, samples: pd.Series) -> np.ndarray:
    """A row for each class in each sample: how far its mean lies from the whole class's mean.

    `masses` is each item's weight in each class. A row is scaled by the root of its weight, so
    along any direction the squares add up to the between-sample sum of squares.
    """
    members, effects = samples.groupby(samples.to_numpy()).indices.values(), []
    for mass in masses.T[masses.any(axis=0)]:
        centre = mass @ vectors / mass.sum()
        for rows in members:
            if weight := mass[rows].sum():
                effects.append((mass[rows] @ vectors[rows] / weight - centre) * weight**0.5)
    return np.array(effects)


@dataclass(frozen=True)
class Orientation:
    flipped: bool = False
    quarter_turns: int = 0

    def of(self, pictures: torch.Tensor) -> torch.Tensor:
        mirrored = pictures.flip(2) if self.flipped else pictures
        # A turn by nothing would copy every batch that is classified.
        turned = mirrored.rot90(self.quarter_turns, (2, 3)) if self.quarter_turns else mirrored
        return turned.contiguous()


UPRIGHT = Orientation()


def allowed_orientations(augmentation: Augmentation) -> list[Orientation]:
    """Those that augmentation can give, `UPRIGHT` first. Two flips make a half turn."""
    step = 1 if augmentation.quarter_turns else 2 if augmentation.flips else 4
    sides = (False, True) if augmentation.flips else (False,)
    return [Orientation(flipped, turns) for flipped in sides for turns in range(0, 4, step)]


def orientation_effects(
    upright: np.ndarray,
    weights: np.ndarray,
    embed: Callable[[np.ndarray, Orientation], np.ndarray],
    augmentation: Augmentation,
    seed: int,
) -> np.ndarray:
    """Rows whose squares add up, along any direction, to the squared change between two views.

    That is averaged over pairs of them, and summed over pictures by their `weights`. `upright` has
    the pictures' embeddings, and `embed` gives those of some of its rows in another orientation.
    """
    _, *others = allowed_orientations(augmentation)
    if not others:
        return upright[:0]
    rows = np.sort(np.random.default_rng(seed).permutation(len(upright))[:_MOST_REORIENTED])
    views = np.stack([upright[rows], *(embed(rows, orientation) for orientation in others)])
    views *= np.sqrt(weights[rows, None])
    contrasts = helmert(len(views)) * (2 / len(others) * len(upright) / len(rows)) ** 0.5
    return np.concatenate(np.tensordot(contrasts.astype(views.dtype), views, axes=1))
