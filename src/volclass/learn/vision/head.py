"""Logistic regression on frozen embeddings, with soft labels."""

import numpy as np
import torch
from torch.nn import functional

from volclass.learn.vision.network import Head

_FEATURES_LENGTH = 0.2


def fit_head(
    vectors: np.ndarray, targets: np.ndarray, weights: np.ndarray, penalty: float, features: int = 0
) -> Head:
    """Minimise the weighted cross-entropy plus a ridge `penalty`, for rows of about unit length.

    The last `features` columns are measurements, each in a unit of its own.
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
    optimiser = torch.optim.LBFGS(head.parameters(), max_iter=100, line_search_fn="strong_wolfe")

    def cost() -> torch.Tensor:
        optimiser.zero_grad()
        logits = functional.linear(standard, head.weight, head.bias)
        losses = functional.cross_entropy(logits, wanted, reduction="none")
        total = (losses @ shares + penalty / 2 * head.weight.square().sum()) / shares.sum()
        total.backward()
        return total

    optimiser.step(cost)
    return head
