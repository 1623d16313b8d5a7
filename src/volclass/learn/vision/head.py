"""Logistic regression on frozen embeddings, with soft labels."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

_FEATURES_LENGTH = 0.2
_USUAL_LENGTH = 2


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
    inputs, wanted, shares = (
        torch.tensor(a, dtype=torch.float32) for a in (vectors, targets, weights)
    )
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
        unsteadiness = functional.linear(moves, head.weight).square().sum()
        ridge = penalty / 2 * head.weight.square().sum()
        total = (losses @ shares + unsteadiness + ridge) / shares.sum()
        total.backward()
        return total

    optimiser.step(cost)
    return head
