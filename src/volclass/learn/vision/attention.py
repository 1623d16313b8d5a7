"""Where a transformer looks."""

from collections.abc import Sequence

import numpy as np
import torch

from volclass.learn.vision.network import Network


@torch.no_grad()
def attention_maps(network: Network, frames: Sequence[np.ndarray]) -> np.ndarray:
    """The class token's attention to each patch in the last block, averaged over heads."""
    caught: list[torch.Tensor] = []
    pictures = network.eval().to_pictures(frames)
    # The fused kernel never forms the weights.
    network.backbone.set_attn_implementation("eager")
    attention = network.blocks[-1].get_submodule("attention")
    with attention.register_forward_hook(lambda _, __, output: caught.append(output[1])):
        network(pictures)
    network.backbone.set_attn_implementation("sdpa")
    places = network.grain_patches(pictures[:, 3:])[0]
    side = pictures.shape[-1] // network.backbone.config.patch_size
    maps = pictures.new_zeros(len(pictures), side * side)
    maps.scatter_(1, places, caught[0][:, :, 0, 1:].float().mean(dim=1))
    return maps.view(-1, side, side).cpu().numpy()
