"""One vector from a transformer's tokens."""

from typing import Any

import numpy as np
import torch

_DEPTHS = {"means": 6, "depths": 4, "class_token": 1}


def pooled(
    blocks: torch.nn.ModuleList, norm: Any, tokens: torch.Tensor, cover: torch.Tensor, pooling: str
) -> torch.Tensor:
    """Run the `blocks`, and sum up the tokens at evenly spaced depths.

    Early blocks keep the colour and texture that the last has learnt to ignore. Each patch counts
    by its `cover`.
    """
    shares = ((cover + 1e-6) / (cover + 1e-6).sum(dim=1, keepdim=True))[..., None]
    taps = np.linspace(0, len(blocks), _DEPTHS[pooling] + 1).round()
    summaries = []
    for depth, block in enumerate(blocks, start=1):
        tokens = block(tokens)
        if depth not in taps:
            continue
        normed = norm(tokens).float()
        summaries.append(normed[:, 0])
        if pooling != "class_token":
            summaries.append(mean := (normed[:, 1:] * shares).sum(dim=1))
        if pooling == "depths":
            variance = ((normed[:, 1:] - mean[:, None]) ** 2 * shares).sum(dim=1)
            summaries.append((variance + 1e-6).sqrt())
    return torch.cat(summaries, dim=1)
